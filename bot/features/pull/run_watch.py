"""Which pull requests wait for which workflow runs. A dispatched run names no pull request."""

from typing import ClassVar

from bot.features.pull.visit import Visit
from bot.model.record import Record, run_scope
from bot.model.work import Work, WorkKind
from bot.services import Services
from bot.store.ledger import Ledger

# Those who look for a run that they cannot name yet.
_SEARCHERS = run_scope("any")


async def follow(visit: Visit, run_id: int) -> None:
    """Call this before reading the run, so that it cannot end unnoticed in between."""

    async def store() -> None:
        await (await visit.open_ledger(run_scope(run_id))).put(Follower(), str(visit.pull.number))

    await visit.once(("follow", run_id), store)


async def is_followed(visit: Visit, run_id: int) -> bool:
    return bool((await visit.open_ledger(run_scope(run_id))).all(Follower))


async def await_any_run(visit: Visit) -> None:
    """Be woken once, by the next run of the repository that ends."""
    await (await visit.open_ledger(_SEARCHERS)).put(Follower(), str(visit.pull.number))


async def wake_run(services: Services, work: Work) -> None:
    followers = await Ledger.open(services.store, work.repository_id, run_scope(work.key))
    searchers = await Ledger.open(services.store, work.repository_id, _SEARCHERS)
    for number in followers.all(Follower).keys() | searchers.all(Follower).keys():
        await searchers.delete(Follower, number)
        await services.store.schedule(Work(WorkKind.PULL, work.installation_id, work.repository_id, number))


class Follower(Record, frozen=True, kw_only=True):
    """A pull request that waits for a run. Stored under the run, keyed by the pull request's number."""

    KIND: ClassVar[str] = "follower"
