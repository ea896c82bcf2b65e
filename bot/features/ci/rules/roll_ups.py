"""A roll-up job only reports how the jobs that it needs ended, so its failure is theirs."""

from collections.abc import Mapping, Sequence

from bot.features.ci.rules.known_jobs import KnownJob, jobs_needed_by
from bot.model.ci import Failure, Outcome

_BAD = (Outcome.FAILED, Outcome.CANCELLED)


def with_roll_ups_excused(failures: Mapping[str, Failure], known: Sequence[KnownJob]) -> dict[str, Failure]:
    """A roll-up is excused when a job that it needs failed, and every such failure is excused."""
    result = dict(failures)
    roll_ups = [one for one in known if one.job.key in failures and one.is_roll_up]
    for roll_up in roll_ups:
        causes = [one for one in jobs_needed_by(roll_up, known) if one.job.outcome in _BAD and one not in roll_ups]
        found = [failures.get(one.job.key, Failure()) for one in causes]
        if found and all(failure.excused for failure in found) and not failures[roll_up.job.key].excused:
            result[roll_up.job.key] = Failure(found[0].kind, "", causes[0].job.url, "follows a job that it needs")
    return result
