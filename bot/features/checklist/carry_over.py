"""What proof of an earlier commit is worth now: it carries over a change to documents alone, and else is stale."""

import asyncio
from dataclasses import replace

from bot import markdown
from bot.features.checklist.confirmations import is_confirmed, untrusted_edit
from bot.features.checklist.rules.carry_over import (
    as_proved,
    carried_over,
    differ_in_documents_alone,
    gone_stale,
    has_expired,
    kept_after_expiry,
    question,
)
from bot.features.checklist.rules.items import Item, ItemState, Status
from bot.features.checklist.rules.records import Proved
from bot.features.checklist.rules.workflow_edits import EDITED_WORKFLOW
from bot.features.pull.visit import Visit, cache_of
from bot.github.errors import NotFound, Unprocessable
from bot.memo import Memo
from bot.model.change import Change
from bot.model.ci import CiState


class TreeComparisons(Memo[bool]):
    def __init__(self) -> None:
        super().__init__(2000)


async def with_carried_proof(
    visit: Visit, change: Change, ci: CiState, item: Item, status: Status, previous_run: Status | None
) -> Status:
    """`previous_run` is how a run stands that was started for an earlier commit."""
    pull = visit.pull
    if status.state is ItemState.PASSED:
        if status.built_only and not status.has_failure and (tested := await _earlier_hand_test(visit, item)):
            return carried_over(tested)
        await visit.ledger.put(as_proved(item, status, pull.head_sha, pull.base_ref), item.id)
        return status
    if previous_run and (running := await _catch_up(visit, change, item, previous_run)):
        return running
    proved = visit.ledger.get(Proved, item.id)
    if proved is None or (proved.by_hand and not visit.config.commands.tested):
        return status
    same_question = (proved.base, proved.question) == (pull.base_ref, question(item))
    if same_question and proved.commit == pull.head_sha:
        if has_expired(item, proved, status, ci, visit.now - visit.heads.pushed_at):
            return kept_after_expiry(proved)
        # This very commit's evidence no longer passes, as after a re-run.
        await visit.ledger.delete(Proved, item.id)
        return status
    if same_question and await only_documents_changed(visit, item, proved.commit, proved.scripts_among_documents):
        if not status.is_held_by_failure:
            return carried_over(proved)
        # The same code has now failed, so the old pass must not return with the next push.
        await visit.ledger.delete(Proved, item.id)
    return gone_stale(status, proved, pull.base_ref)


async def _earlier_hand_test(visit: Visit, item: Item) -> Proved | None:
    """A test by hand that still holds, which a mere build of the same code must not replace."""
    pull, proved = visit.pull, visit.ledger.get(Proved, item.id)
    if proved is None or not (proved.by_hand and visit.config.commands.tested) or proved.commit == pull.head_sha:
        return None
    same_question = (proved.base, proved.question) == (pull.base_ref, question(item))
    return proved if same_question and await only_documents_changed(visit, item, proved.commit) else None


async def _catch_up(visit: Visit, change: Change, item: Item, previous_run: Status) -> Status | None:
    """A run can outlast a push. This records how it ended, or gives its status while it still runs for this code."""
    if previous_run.commit is None:
        return None
    proved = visit.ledger.get(Proved, item.id)
    if previous_run.state is ItemState.PASSED:
        confirmed = is_confirmed(visit, item, previous_run.commit, EDITED_WORKFLOW)
        if confirmed or not await untrusted_edit(visit, change, previous_run.workflows):
            await visit.ledger.put(as_proved(item, previous_run, previous_run.commit, visit.pull.base_ref), item.id)
    elif (
        proved
        and proved.commit == previous_run.commit
        and previous_run.state is ItemState.FAILED
        and (proved.by_hand or proved.url == previous_run.url)
    ):
        await visit.ledger.delete(Proved, item.id)
    elif previous_run.state is ItemState.RUNNING and await only_documents_changed(visit, item, previous_run.commit):
        return replace(
            previous_run,
            note=f"{previous_run.note} on {markdown.commit(previous_run.commit)}, which differs only in documents",
        )
    return None


async def only_documents_changed(visit: Visit, item: Item, commit: str, scripts: tuple[str, ...] = ()) -> bool:
    """Whole trees are compared: the compare endpoint shows only one side's changes, and at most 300 files."""
    head, watched = visit.pull.head_sha, frozenset((*item.paths, *scripts))

    async def compare() -> bool:
        try:
            before, after = await asyncio.gather(visit.source.tree(commit), visit.source.tree(head))
        except (NotFound, Unprocessable):
            return False
        return differ_in_documents_alone(before, after, watched)

    return await cache_of(visit.services, TreeComparisons).get((visit.repository.id, commit, head, watched), compare)
