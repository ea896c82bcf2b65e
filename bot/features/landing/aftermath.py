"""Labels, closes and tidies up after a landing. Every write here is safe to repeat."""

import contextlib

from bot.features.labels.creation import refusal_notice
from bot.features.labels.writes import remove_named_label
from bot.features.landing.labels import MERGING, REVERTED, put_label
from bot.features.landing.pins import Members
from bot.features.landing.rules import notices
from bot.features.landing.task import FinalReply, LandingTask
from bot.features.pull.replies import say_once, was_said
from bot.features.pull.visit import Visit
from bot.github.errors import Forbidden
from bot.github.landing import close_pull, list_pulls
from bot.github.refs import delete_ref, read_ref
from bot.model.landed import MERGED
from bot.model.stack import ghstack_prefix


async def finish_landed(task: LandingTask, members: Members) -> None:
    request = task.request
    for number, landing in task.progress.landed.items():
        visit, key = members[number], f"{request.key} landed"
        if not landing.ours or was_said(visit, key):
            continue
        if request.stack == "ghstack":
            await _close_as_merged(visit)
        if number != request.number:
            note = f"It landed with #{request.number}."
            await say_once(visit, key, notices.merged(visit.pull, request.branch, landing, note))
    if request.number in task.progress.landed and task.visit.config.merge.delete_branch:
        for number, landing in task.progress.landed.items():
            if landing.ours:
                await _delete_branches(members[number])


def merged_outcome(task: LandingTask, trouble: str = "") -> FinalReply:
    request, landed, pull = task.request, task.progress.landed, task.visit.pull
    lower = [number for number, landing in landed.items() if number != request.number and landing.ours]
    note = f"{notices.numbers(lower)} landed before it." if lower else ""
    branch = pull.base_ref if pull.merged else request.branch
    remarks = " ".join(filter(None, [note, trouble, refusal_notice(task.visit, [MERGING, MERGED])]))
    return FinalReply(notices.merged(pull, branch, landed[request.number], remarks))


async def _close_as_merged(visit: Visit) -> None:
    await remove_named_label(visit, REVERTED.name)
    await put_label(visit, MERGED)
    if visit.pull.open:
        await close_pull(visit.client, visit.repository, visit.pull.number)


async def _delete_branches(visit: Visit) -> None:
    pull, client, repository = visit.pull, visit.client, visit.repository
    if pull.from_fork or pull.head_ref == pull.default_branch:
        return
    prefix = ghstack_prefix(pull)
    branches = [f"{prefix}/{part}" for part in ("orig", "base", "head")] if prefix else [pull.head_ref]
    for branch in branches:
        users = await list_pulls(client, repository, base=branch) + await list_pulls(client, repository, head=branch)
        if any(user.number != pull.number for user in users):
            return
    # A commit pushed since the merge would be lost with the branch.
    if await read_ref(client, repository, f"heads/{pull.head_ref}") != pull.head_sha:
        return
    for branch in branches:
        with contextlib.suppress(Forbidden):
            await delete_ref(client, repository, f"heads/{branch}")
