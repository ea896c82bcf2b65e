"""Stores a landing request, and wakes the branch's job that carries it out."""

import contextlib
import secrets

from bot.features.labels.writes import remove_named_label
from bot.features.landing.labels import MERGING, has_label, last_added
from bot.features.landing.rules.records import BranchQueueEntry, LandingRequest, Progress, StackWatch
from bot.features.pull.replies import say_once
from bot.features.pull.visit import Visit
from bot.github.errors import Forbidden, NotFound, Unprocessable
from bot.github.merging import dequeue
from bot.github.pulls import read_pull
from bot.github.stacks import read_stack
from bot.model.record import branch_scope, pull_scope
from bot.model.work import Work, WorkKind
from bot.store.ledger import Ledger


def active_requests(ledger: Ledger) -> list[LandingRequest]:
    ended = {key for key, progress in ledger.all(Progress).items() if progress.ended}
    return [request for key, request in ledger.all(LandingRequest).items() if key not in ended]


def awaits_landing(ledger: Ledger) -> bool:
    """Whether a request of this pull request, or of one above it in its stack, may be waiting."""
    return bool(active_requests(ledger) or ledger.all(StackWatch))


async def submit(visit: Visit, request: LandingRequest) -> None:
    await visit.ledger.add(request, request.key)
    for pin in request.pins[:-1]:
        await (await visit.open_ledger(pull_scope(pin.number))).add(request.watch, request.key)
    await wake_branch(visit, request.key, request.watch)


async def follow_landing(visit: Visit) -> None:
    """Wakes the branch's job for each active request, which may be waiting for the event that just came."""
    active = active_requests(visit.ledger)
    watches = {request.key: request.watch for request in active}
    for key, watch in (visit.ledger.all(StackWatch) | watches).items():
        await wake_branch(visit, key, watch)
    if not any(request.verb == "merge" for request in active):
        await _clear_orphaned_label(visit)


async def wake_branch(visit: Visit, key: str, watch: StackWatch) -> None:
    entry = BranchQueueEntry(number=watch.number, at=watch.at, stamp=secrets.token_hex(8))
    await (await visit.open_ledger(branch_scope(watch.branch))).put(entry, key)
    await visit.services.store.schedule(Work.of(WorkKind.BRANCH, visit.repository, watch.branch))


async def _clear_orphaned_label(visit: Visit) -> None:
    """Removes our `merging` label if its request was lost with the database. Another bot's label stays."""
    added = last_added(visit, MERGING)
    if not has_label(visit.pull, MERGING) or not added or not visit.app.is_self(added.actor):
        return
    pull = await read_pull(visit.client, visit.repository, visit.pull.number)
    if pull is None or not has_label(pull, MERGING):
        return
    stack = await read_stack(visit.client, visit.repository, pull) if pull.stack else None
    for member in stack.up_to(pull.number) if stack else (pull,):
        # Nothing would check its conditions while it is queued. GitHub refuses the call if it is not queued.
        with contextlib.suppress(Forbidden, NotFound, Unprocessable):
            await dequeue(visit.client, member)
    advice = f" Comment {visit.quote_command('merge')} to start again." if pull.open else ""
    text = f"I have lost track of the merge that was in progress here, so I removed `{MERGING.name}`.{advice}"
    await say_once(visit, f"orphaned label {added.id}", text)
    await remove_named_label(visit, MERGING.name)
