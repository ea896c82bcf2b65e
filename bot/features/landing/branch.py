"""Carries out a branch's landing requests in order, one at a time. Each request ends with exactly one outcome."""

import contextlib
from collections.abc import Awaitable, Callable

from bot import markdown as md
from bot.features.labels.writes import remove_named_label
from bot.features.landing.by_api import ASYNC_SECONDS
from bot.features.landing.labels import MERGING
from bot.features.landing.merging import abandon_merge, advance_merge
from bot.features.landing.picking import advance_cherry_pick
from bot.features.landing.rebasing import advance_rebase
from bot.features.landing.requests import active_requests
from bot.features.landing.reverting import advance_revert
from bot.features.landing.rules import notices
from bot.features.landing.rules.blocker import Blocked, Blocker
from bot.features.landing.rules.records import (
    BranchQueueEntry,
    BranchQueueVisit,
    LandingRequest,
    LandingVerb,
    Progress,
    StackWatch,
)
from bot.features.landing.task import AGAIN, FinalReply, LandingTask, NextStep, Wait, missing_permission
from bot.features.pull.replies import say_once
from bot.features.pull.visit import HeadMoved, Visit, open_visit
from bot.git.confined import LimitExceeded
from bot.git.run import GitError
from bot.github.errors import Forbidden, GitHubError, InstallationGone, NotFound, RateLimited
from bot.github.pacing import Urgency, writing_as
from bot.logs import get_logger
from bot.model.record import branch_scope, pull_scope
from bot.model.work import Repository, Work
from bot.services import Services
from bot.store.database import StoreUnavailable
from bot.store.ledger import Ledger

log = get_logger(__name__)

MAX_ERRORS = 6
FIRST_BACKOFF_SECONDS = 10
UNREACHABLE_SECONDS = 60
# A pull request that is still missing this long after the request has been deleted.
GONE_SECONDS = 8 * 24 * 3600
DRY_RUN_SECONDS = 3600
# A request that needs more steps than this pauses, so that the branch's other requests get a turn.
MAX_STEPS = 30
_ADVANCE: dict[LandingVerb, Callable[[LandingTask], Awaitable[NextStep]]] = {
    "merge": advance_merge,
    "rebase": advance_rebase,
    "revert": advance_revert,
    "cherry-pick": advance_cherry_pick,
}
_NOT_OURS_TO_HANDLE = (RateLimited, InstallationGone, StoreUnavailable)


async def land(services: Services, work: Work) -> float | None:
    repository = await services.store.repository(work.repository_id)
    if repository is None:
        return None
    ledger = await Ledger.open(services.store, repository.id, branch_scope(work.key))
    holding = {key for key, looked in ledger.all(BranchQueueVisit).items() if looked.exclusive}
    entries = sorted(ledger.all(BranchQueueEntry).items(), key=lambda row: (row[0] not in holding, row[1].at, row[0]))
    for key, entry in entries:
        looked = ledger.get(BranchQueueVisit, key)
        if looked is None or looked.stamp != entry.stamp or looked.due <= services.clock.now():
            looked = await _look(services, repository, ledger, key, entry)
        if looked and looked.exclusive:
            return looked.due
    return min((looked.due for looked in ledger.all(BranchQueueVisit).values()), default=None)


async def _look(
    services: Services, repository: Repository, ledger: Ledger, key: str, entry: BranchQueueEntry
) -> BranchQueueVisit | None:
    try:
        with writing_as(Urgency.LANDING):
            wait = await _carry_out(services, repository, key, entry.number)
    except _NOT_OURS_TO_HANDLE:
        raise
    except GitHubError as error:
        # The bot cannot reach this pull request, so it can report the failure only in the log.
        log.warning("landing cannot reach its pull request", number=entry.number, error=str(error))
        wait = Wait(services.clock.now() + UNREACHABLE_SECONDS, await _is_in_doubt(services, repository, key, entry))
    if wait is None:
        await ledger.delete(BranchQueueVisit, key)
        await ledger.delete(BranchQueueEntry, key)
        return None
    looked = BranchQueueVisit(stamp=entry.stamp, due=wait.until, exclusive=wait.exclusive)
    await ledger.put(looked, key)
    return looked


async def _is_in_doubt(services: Services, repository: Repository, key: str, entry: BranchQueueEntry) -> bool:
    """Whether a merge call may still take effect. This expires, so an unreachable request cannot block its branch."""
    progress = (await Ledger.open(services.store, repository.id, pull_scope(entry.number))).get(Progress, key)
    call = progress.call if progress and not progress.outcome else None
    return call is not None and call.merge_in_doubt and services.clock.now() < call.at + ASYNC_SECONDS


async def _carry_out(services: Services, repository: Repository, key: str, number: int) -> Wait | None:
    """Advances one request. Returns how long to wait, or None once the request has ended."""
    ledger = await Ledger.open(services.store, repository.id, pull_scope(number))
    request = ledger.get(LandingRequest, key)
    if request is None:
        return None
    progress = ledger.get(Progress, key) or Progress(pins=request.pins)
    visit = None if progress.ended else await _visit(services, repository, request)
    async with contextlib.AsyncExitStack() as resources:
        wait = await _steps(LandingTask(request, progress, visit, resources)) if visit else None
    if wait is None:
        for pin in request.pins[:-1]:
            await (await Ledger.open(services.store, repository.id, pull_scope(pin.number))).delete(StackWatch, key)
    return wait


async def _visit(services: Services, repository: Repository, request: LandingRequest) -> Visit | None:
    """GitHub also answers 404 in an outage, which must not drop the request."""
    visit = await open_visit(services, repository, request.number)
    if visit is None and services.clock.now() < request.at + GONE_SECONDS:
        raise NotFound(404, "GitHub does not show the pull request")
    return visit


async def _steps(task: LandingTask) -> Wait | None:
    for _ in range(MAX_STEPS):
        if task.visit.config.dry_run:
            # The client would refuse its writes, so the request waits until the dry run is turned off.
            return Wait(task.visit.now + DRY_RUN_SECONDS)
        task.used_git = False
        step = FinalReply(task.progress.outcome) if task.progress.outcome else await _step(task)
        if isinstance(step, FinalReply):
            await _end(task, step)
            return None
        if step is not AGAIN:
            return step
        visit = await _visit(task.visit.services, task.visit.repository, task.request)
        if visit is None:
            return None
        task.visit = visit
    return Wait(task.visit.now + FIRST_BACKOFF_SECONDS)


async def _step(task: LandingTask) -> NextStep:
    try:
        step = await _ADVANCE[task.request.verb](task)
    except HeadMoved:
        return AGAIN
    except _NOT_OURS_TO_HANDLE:
        raise
    except Exception as error:
        return await _after_error(task, error)
    if step is not AGAIN:
        await task.save(errors=0)
    return step


async def _after_error(task: LandingTask, error: Exception) -> NextStep:
    blocker, lasting = _explain(error, task.again)
    if not isinstance(error, Blocked | GitHubError | GitError):
        log.error("landing failed", number=task.request.number, exc_info=error)
    if not lasting and task.progress.errors + 1 < MAX_ERRORS:
        await task.save(errors=task.progress.errors + 1)
        delay = FIRST_BACKOFF_SECONDS * 2 ** (task.progress.errors - 1)
        return Wait(task.visit.now + delay, exclusive=task.merge_in_doubt)
    if task.request.verb == "merge":
        return await abandon_merge(task, blocker)
    if task.progress.call:
        return FinalReply(notices.unknown(task.request, task.progress, task.again))
    return task.failure(blocker)


def _explain(error: Exception, again: str) -> tuple[Blocker, bool]:
    """Returns the blocker to report for an error, and whether a retry would be useless."""
    if isinstance(error, Blocked):
        return error.blocker, True
    if isinstance(error, Forbidden) and error.needs:
        return missing_permission(md.one_line(error.needs).replace("=", ": ").replace("`", "")).blocker, True
    if isinstance(error, LimitExceeded):
        return Blocker(f"I had to stop: {md.text(str(error))}.", "Do it by hand."), True
    if isinstance(error, GitHubError | GitError):
        who = "GitHub answered" if isinstance(error, GitHubError) else "git said"
        lasting = isinstance(error, GitHubError) and error.status in (403, 422)
        return Blocker(f"{who} {md.code(str(error), 400)}.", f"Comment {again} to try again."), lasting
    return Blocker("I hit an internal error, which is in the server's log.", f"Comment {again} to try again."), False


async def _end(task: LandingTask, outcome: FinalReply) -> None:
    visit, request = task.visit, task.request
    await task.save(outcome=outcome.text)
    try:
        await say_once(visit, f"{request.key} outcome", outcome.text)
    except (Forbidden, NotFound) as error:
        log.warning("landing may not comment", number=request.number, error=str(error))
    others = [other.key for other in active_requests(visit.ledger) if other.key != request.key]
    still_merging = any(progress.started for key, progress in visit.ledger.all(Progress).items() if key in others)
    if request.verb == "merge" and not still_merging:
        # An archived repository refuses these writes for good, so a retry would never end.
        with contextlib.suppress(Forbidden):
            await remove_named_label(visit, MERGING.name)
    await task.save(ended=True)
