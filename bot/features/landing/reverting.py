"""Reverting a pull request, and first whatever landed from above it in its stack."""

import shlex

from bot import markdown as md
from bot.features.landing.gathering import require_valid_config
from bot.features.landing.labels import REVERTED, put_label
from bot.features.landing.proposals import (
    branch_for,
    classified,
    find_proposal,
    git_arguments,
    is_own,
    propose,
    require_landed,
)
from bot.features.landing.rules import notices
from bot.features.landing.rules.blocker import Blocked, codes
from bot.features.landing.rules.description import clean_line
from bot.features.landing.rules.records import Reverted
from bot.features.landing.task import FinalReply, LandingTask, NextStep
from bot.features.pull.replies import say_once
from bot.git.landed import ghstack_dependants, revert_of
from bot.git.replay import Conflict, Span, pick
from bot.git.workspace import GitCommit
from bot.github.pulls import read_pull
from bot.github.stacks import read_stack
from bot.model.pull import PullRequest
from bot.model.record import commit_scope
from bot.model.stack import ghstack_prefix, resolved_pull

# A pull request, and the commits that it landed as.
Landed = tuple[PullRequest, list[GitCommit]]


async def advance_revert(task: LandingTask) -> NextStep:
    require_valid_config(task.visit)
    pull, tip = task.visit.pull, await task.tip(task.request.branch)
    commits = await require_landed(task, pull, tip)
    branch = branch_for(task, commits)
    proposal = await find_proposal(task, branch)
    if proposal and is_own(task, proposal):
        return await _announce(task, proposal)
    if earlier := proposal or await _proposal_from_below(task):
        return FinalReply(f"This pull request already has a revert: #{earlier.number}.")
    if commit := await revert_of(await task.workspace(), commits[-1].id, tip):
        return FinalReply(f"This pull request was already reverted by {notices.commit_link(pull, commit)}.")
    if cancelled := await task.cancellation():
        return cancelled
    top_down = [*reversed(await _landed_above(task, commits[-1], tip)), (pull, commits)]
    await task.save(reverts=tuple(member.number for member, _ in top_down))
    span = (tip, await _revert_all(task, top_down, tip))
    return await _announce(task, await propose(task, branch, span, _title(pull), _description(task, top_down)))


async def _proposal_from_below(task: LandingTask) -> PullRequest | None:
    """Finds a revert of a lower stack member that already reverts this pull request too."""
    visit = task.visit
    record = (await visit.open_ledger(commit_scope(visit.pull.head_sha))).get(Reverted)
    if record is None or record.at < (visit.pull.closed_at or 0):
        return None
    proposal = await read_pull(visit.client, visit.repository, record.by_pull)
    return proposal if proposal and (proposal.open or proposal.merged) else None


async def _landed_above(task: LandingTask, landed: GitCommit, tip: str) -> list[Landed]:
    """Returns the higher stack members that landed and are not reverted yet, bottom first."""
    visit, workspace = task.visit, await task.workspace()
    above: list[Landed] = []
    if ghstack_prefix(visit.pull):
        for commit in await ghstack_dependants(workspace, visit.pull.number, landed.id, tip):
            if number := resolved_pull(commit.message, visit.pull.repository_url):
                above.append(((await task.visit_of(number)).pull, [commit]))
    elif stack := await read_stack(visit.client, visit.repository, visit.pull):
        higher = stack.members[len(stack.up_to(visit.pull.number)) :]
        above = [(member, await require_landed(task, member, tip)) for member in higher if member.merged]
    return [(member, commits) for member, commits in above if not await revert_of(workspace, commits[-1].id, tip)]


async def _revert_all(task: LandingTask, top_down: list[Landed], tip: str) -> str:
    request, workspace = task.request, await task.workspace()
    for member, commits in top_down:
        why = f"Reverted {member.url} on behalf of {request.asker.login} due to {clean_line(request.options.reason)}"
        message = "\n\n".join([_title(member), "\n".join(_reverts_lines(commits)), why, *classified(task)]) + "\n"
        try:
            reverted = await pick(workspace, Span(commits[-1].id, commits[0].parents[0]), tip, message)
        except Conflict as conflict:
            newest_first = [commit for _, landed in top_down for commit in reversed(landed)]
            start = f"git switch -c revert-{request.number} {shlex.quote(f'origin/{request.branch}')}"
            commands = ["git fetch origin", start, f"git revert {git_arguments(newest_first)}"]
            cause = f"Reverting #{member.number} conflicts with later changes in {codes(conflict.files)}."
            raise Blocked(cause, notices.by_hand(commands)) from None
        if reverted is None:
            raise Blocked(
                f"{md.code(request.branch)} no longer has the change of #{member.number}.", "Check its history."
            )
        tip = reverted
    return tip


def _title(pull: PullRequest) -> str:
    return f'Revert "{clean_line(pull.title)[:200]} (#{pull.number})"'


def _reverts_lines(commits: list[GitCommit]) -> list[str]:
    return [f"This reverts commit {commit.id}." for commit in reversed(commits)]


def _description(task: LandingTask, top_down: list[Landed]) -> str:
    """Writes the revert's description, which becomes the commit message when the revert is squashed."""
    request = task.request
    reverted = ["\n".join([f"Reverts #{member.number}", *_reverts_lines(commits)]) for member, commits in top_down]
    why = f"Asked for by {md.code(request.asker.login)}: {md.text(request.options.reason, 1000)}"
    return "\n\n".join([why, *classified(task), *reverted])


async def _announce(task: LandingTask, proposal: PullRequest) -> FinalReply:
    request = task.request
    for number in task.progress.reverts:
        visit = await task.visit_of(number)
        record = Reverted(at=proposal.created_at, by_pull=proposal.number)
        await (await visit.open_ledger(commit_scope(visit.pull.head_sha))).put(record)
        await put_label(visit, REVERTED)
        if number != request.number:
            why = f"it builds on #{request.number}, which is being reverted"
            await say_once(visit, f"{request.key} reverted", _notice(visit.pull, proposal, why))
    return FinalReply(_notice(task.visit.pull, proposal, md.text(request.options.reason, 1000).rstrip(".")))


def _notice(pull: PullRequest, proposal: PullRequest, why: str) -> str:
    author = f"@{pull.author.login}, " if pull.author.id and not pull.author.is_bot else ""
    return (
        f"**Revert opened**: {author}#{proposal.number} takes this change out: {why}. "
        "To land it again, it needs fresh approval and proof."
    )
