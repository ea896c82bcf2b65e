"""A roll-up job only reports how the jobs that it needs ended, so its failure is theirs."""

from collections.abc import Mapping, Sequence

from bot.features.ci.rules.findings import LogFindings
from bot.features.ci.rules.known_jobs import KnownJob, jobs_needed_by
from bot.model.ci import Failure, Outcome

_BAD = (Outcome.FAILED, Outcome.CANCELLED)


def with_roll_ups_excused(
    failures: Mapping[str, Failure], known: Sequence[KnownJob], logs: Mapping[str, LogFindings | None]
) -> dict[str, Failure]:
    """A roll-up is excused when a job that it needs failed, and every such failure is excused."""
    result = dict(failures)
    roll_ups = [one for one in known if one.is_roll_up and _has_no_fault_of_its_own(logs.get(one.job.key))]
    for roll_up in roll_ups:
        causes = [one for one in jobs_needed_by(roll_up, known) if one.job.outcome in _BAD and one not in roll_ups]
        found = [failures.get(one.job.key, Failure()) for one in causes]
        # A job without a definition can only count against it, as it may not be among those needed.
        cause = next((one.job for one in causes if one.leg_ids), None)
        if cause and all(failure.excused for failure in found) and not failures[roll_up.job.key].excused:
            result[roll_up.job.key] = Failure(failures[cause.key].kind, "", cause.url, "follows a job that it needs")
    return result


def _has_no_fault_of_its_own(log: LogFindings | None) -> bool:
    """A job called "quality gate" may check something too, in a script that could not be read."""
    return log is not None and log.whole and not (log.missing or log.specific or log.crashes)
