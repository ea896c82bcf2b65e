"""Landing a ghstack. Its members target branches of their own, so the merge API would put them in the wrong place."""

import shlex

from bot import markdown as md
from bot.features.landing.pins import Members, remaining_pins
from bot.features.landing.rules import notices
from bot.features.landing.rules.blocker import Blocked, Blocker, codes
from bot.features.landing.rules.message import Message
from bot.features.landing.rules.records import Landing, PendingWrite
from bot.features.landing.task import AGAIN, MAX_RETRIES, LandingTask, NextStep
from bot.git.landed import commits_resolving, revert_of
from bot.git.replay import Conflict, Span, pick, same_change, span_of
from bot.git.workspace import GitCommit, PushRefused, RefMoved, Update, Workspace
from bot.github.landing import commits_missing_from
from bot.model.pull import PullRequest
from bot.model.stack import Stack


async def prepare(task: LandingTask, stack: Stack, messages: dict[int, Message]) -> dict[int, str]:
    """Builds each member's commit on the trunk. The commits are kept, so the gate can be rechecked before the push."""
    key = (
        stack.commits,
        tuple(messages.items()),
        tuple((member.head_sha, member.base_sha) for member in stack.members),
    )
    if key not in task.prepared:
        task.prepared[key] = await _pick_members(task, stack, messages)
    return task.prepared[key]


async def _pick_members(task: LandingTask, stack: Stack, messages: dict[int, Message]) -> dict[int, str]:
    workspace, tip = await task.workspace(), await task.tip(stack.trunk)
    commits, onto = {}, tip
    for member, orig in await reviewed_commits(task, stack, tip):
        try:
            picked = await pick(
                workspace, Span(orig.parents[0], orig.id), onto, messages[member.number].text, orig.author
            )
        except Conflict as conflict:
            raise stack_conflict(conflict, member, stack.trunk) from None
        if picked is None:
            raise Blocked(f"{md.code(stack.trunk)} already has the change of #{member.number}.", "Close that one.")
        commits[member.number] = onto = picked
    await task.require_workflows_permission(tip, onto)
    return commits


async def reviewed_commits(task: LandingTask, stack: Stack, tip: str) -> list[tuple[PullRequest, GitCommit]]:
    """The `orig` commit of each member that has not landed, once it is known to hold what reviewers saw."""
    workspace = await task.workspace()
    shown = [commit for member in stack.members if member.open for commit in (member.head_sha, member.base_sha)]
    await workspace.fetch(tip, stack.commits[-1], *shown)
    found = []
    for member, commit in zip(stack.members, stack.commits, strict=True):
        if not member.open:
            if not await _landed_as(workspace, member, tip):
                raise Blocked(
                    f"#{member.number}, lower in the stack, is closed but has not landed.", "Reopen or drop it."
                )
            continue
        orig = await workspace.commit(commit)
        reviewed = await span_of(workspace, member.base_sha, member.head_sha)
        if not await same_change(workspace, reviewed, Span(orig.parents[0], orig.id)):
            cause = f"The `orig` commit {md.commit(commit)} does not have the diff that #{member.number} shows."
            raise Blocked(cause, "Run `ghstack` to bring them in line.")
        found.append((member, orig))
    return found


def stack_conflict(conflict: Conflict, member: PullRequest, trunk: str) -> Blocked:
    branch = shlex.quote(trunk)
    commands = [f"ghstack checkout {member.url}", f"git pull --rebase origin {branch}", "ghstack"]
    cause = f"#{member.number} conflicts with {md.code(trunk)} in {codes(conflict.files)}."
    return Blocked(cause, notices.by_hand(commands))


async def push(task: LandingTask, commits: dict[int, str]) -> NextStep:
    branch, workspace = task.request.branch, await task.workspace()
    # A plain push also succeeds on a branch that was rewound, and would bring back what was taken off it.
    tip = (await workspace.commit(next(iter(commits.values())))).parents[0]
    await task.save(call=PendingWrite("push", task.request.number, task.visit.now, commits=commits))
    try:
        await workspace.push(Update(branch, commits[task.request.number], lease=tip))
    except RefMoved:
        task.prepared.clear()
        await task.save(call=None, retries=task.progress.retries + 1)
        if task.progress.retries <= MAX_RETRIES:
            return AGAIN
        return task.failure(Blocker(f"{md.code(branch)} kept moving.", f"Comment {task.again} to try again."))
    except PushRefused as refusal:
        await task.save(call=None)
        cause = f"GitHub refused the push to {md.code(branch)}: {md.code(str(refusal), 400)}."
        raise Blocked(cause, "A ghstack lands by a push, so the branch's protection must let this App push.") from None
    await _record(task, commits, ours=True)
    return AGAIN


async def learn_results(task: LandingTask, members: Members) -> NextStep | None:
    visit, call = task.visit, task.progress.call
    if call:
        tip = await task.tip(task.request.branch)
        if await commits_missing_from(visit.client, visit.repository, tip, call.commits[call.number]) != 0:
            return await task.after_silence()
        await _record(task, call.commits, ours=True)
    for pin in remaining_pins(task):
        if not (pull := members[pin.number].pull).open:
            workspace, tip = await task.workspace(), await task.tip(task.request.branch)
            await workspace.fetch(tip)
            if commit := await _landed_as(workspace, pull, tip):
                await _record(task, {pull.number: commit}, ours=False)
    return None


async def _landed_as(workspace: Workspace, pull: PullRequest, tip: str) -> str | None:
    commits = await commits_resolving(workspace, pull, tip)
    return commits[-1].id if commits and not await revert_of(workspace, commits[-1].id, tip) else None


async def _record(task: LandingTask, commits: dict[int, str], *, ours: bool) -> None:
    landings = {number: Landing(commit, task.visit.now, ours) for number, commit in commits.items()}
    await task.save(landed=task.progress.landed | landings, call=None)
