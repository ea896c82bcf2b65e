"""Cherry-picking what a pull request landed onto one other branch. Each target is a request of its own."""

import re
import shlex

from bot import markdown as md
from bot.features.landing.gathering import require_valid_config
from bot.features.landing.labels import REVERTED, has_label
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
from bot.features.landing.task import FinalReply, LandingTask, NextStep, Wait
from bot.features.pull.rules.references import trunk_of
from bot.git.landed import revert_of
from bot.git.replay import Conflict, pick_all
from bot.git.workspace import GitCommit
from bot.model.pull import PullRequest

# The webhook for the merge normally wakes a waiting cherry-pick. This poll covers a lost webhook.
UNLANDED_POLL_SECONDS = 6 * 3600


async def advance_cherry_pick(task: LandingTask) -> NextStep:
    pull, target = task.visit.pull, task.request.branch
    if not task.progress.pushed and (cancelled := await task.cancellation()):
        return cancelled
    if pull.open:
        return Wait(task.visit.now + UNLANDED_POLL_SECONDS)
    require_valid_config(task.visit)
    trunk = await task.tip(trunk_of(pull))
    commits = await require_landed(task, pull, trunk)
    if await revert_of(await task.workspace(), commits[-1].id, trunk):
        raise Blocked("This change has been reverted.", "Ask on the pull request that lands it again.")
    if has_label(pull, REVERTED):
        step = "If that revert was dropped, remove the label and ask again."
        raise Blocked(f"It is labelled `{REVERTED.name}`, so it is reverted or about to be.", step)
    branch = branch_for(task, commits, target)
    proposal = await find_proposal(task, branch)
    if proposal and not is_own(task, proposal):
        return FinalReply(f"This pull request already has a cherry-pick onto {md.code(target)}: #{proposal.number}.")
    if proposal is None:
        title = f"[{target}] {clean_line(pull.title)}"
        proposal = await propose(task, branch, await _pick(task, commits), title, _description(task, pull, commits))
    return FinalReply(f"**Cherry-picked** onto {md.code(target)} in #{proposal.number}.")


async def _pick(task: LandingTask, commits: list[GitCommit]) -> tuple[str, str]:
    target = task.request.branch
    workspace, tip = await task.workspace(), await task.tip(target)
    await workspace.fetch(tip)
    try:
        picked = await pick_all(workspace, commits, tip, lambda commit: f"{commit.message}{_origin(commit)}\n")
    except Conflict as conflict:
        start = f"git switch -c cherry-pick-{task.request.number} {shlex.quote(f'origin/{target}')}"
        commands = ["git fetch origin", start, f"git cherry-pick -x {git_arguments(commits)}"]
        raise Blocked(f"It conflicts in {codes(conflict.files)}.", notices.by_hand(commands)) from None
    if picked == tip:
        raise Blocked(f"{md.code(target)} already has this change.", "There is nothing to do.")
    return tip, picked


def _origin(commit: GitCommit) -> str:
    return f"\n(cherry picked from commit {commit.id})"


def _description(task: LandingTask, pull: PullRequest, commits: list[GitCommit]) -> str:
    request, fixes = task.request, task.request.options.fixes
    lines = [f"Cherry-pick of #{pull.number}, asked for by {md.code(request.asker.login)}.", *classified(task)]
    if issue := re.fullmatch(r"#?([0-9]{1,9})", fixes):
        lines.append(f"Issue: #{issue[1]}")
    elif fixes:
        lines.append(f"Issue: {md.link(fixes, fixes)}")
    return "\n\n".join([*lines, "".join(map(_origin, commits)).strip()])
