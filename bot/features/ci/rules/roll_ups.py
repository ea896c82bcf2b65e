"""A roll-up job only reports how the jobs that it needs ended, so its failure is theirs."""

from collections.abc import Mapping, Sequence

from bot.features.ci.rules.known_jobs import KnownJob
from bot.model.ci import Failure, Outcome

_BAD = (Outcome.FAILED, Outcome.CANCELLED)


def with_roll_ups_excused(failures: Mapping[str, Failure], known: Sequence[KnownJob]) -> dict[str, Failure]:
    """A roll-up is excused when a job that it needs failed, and every such failure is excused."""
    result = dict(failures)
    roll_ups = [one for one in known if one.job.key in failures and one.is_roll_up]
    for roll_up in roll_ups:
        causes = [one for one in _needed(roll_up, known) if one.job.outcome in _BAD and one not in roll_ups]
        found = [failures.get(one.job.key, Failure()) for one in causes]
        if found and all(failure.excused for failure in found) and not failures[roll_up.job.key].excused:
            result[roll_up.job.key] = Failure(found[0].kind, "", causes[0].job.url, "follows a job that it needs")
    return result


def _needed(roll_up: KnownJob, known: Sequence[KnownJob]) -> list[KnownJob]:
    """Directly or through others. A job without a definition may be any of them, so it is included."""
    same_run = [one for one in known if one.job.run == roll_up.job.run and one is not roll_up]
    wanted: frozenset[str] = frozenset()
    more = roll_up.needs
    while not more <= wanted:
        wanted |= more
        more = frozenset(need for one in same_run if _has_id(one, wanted) for need in one.needs)
    return [one for one in same_run if _has_id(one, wanted) or not one.leg_ids]


def _has_id(known: KnownJob, ids: frozenset[str]) -> bool:
    return any(not ids.isdisjoint(path) for path in known.leg_ids)
