"""What revert and cherry-pick share: finding what landed, and opening a pull request for a new commit."""

from bot import markdown as md
from bot.features.landing.rules.blocker import Blocked
from bot.features.landing.rules.records import Progress
from bot.features.landing.task import LandingTask
from bot.git.landed import landed_commits
from bot.git.workspace import GitCommit, PushRefused, Update
from bot.github.landing import list_pulls, open_pull
from bot.github.refs import read_ref
from bot.model.pull import PullRequest


async def require_landed(task: LandingTask, pull: PullRequest, tip: str) -> list[GitCommit]:
    commits = await landed_commits(await task.workspace(), pull, tip)
    if commits:
        return commits
    if pull.merged:
        raise Blocked(f"I cannot tell which commits #{pull.number} landed as.", "Do it by hand.")
    raise Blocked(f"#{pull.number} was closed without landing.", "Ask on the pull request that did land.")


def branch_for(task: LandingTask, commits: list[GitCommit], *suffix: str) -> str:
    """Names the new branch. A repeated request gets the same name, and so finds the first one's pull request."""
    return "-".join([f"{task.request.verb}/{task.request.number}", commits[-1].id[:7], *suffix])


async def find_proposal(task: LandingTask, branch: str) -> PullRequest | None:
    pulls = await list_pulls(task.visit.client, task.visit.repository, head=branch, state="all")
    return next((pull for pull in pulls if pull.open or pull.merged or is_own(task, pull)), None)


def is_own(task: LandingTask, proposal: PullRequest) -> bool:
    return bool(task.progress.pushed) and proposal.created_at >= task.request.at


async def propose(task: LandingTask, branch: str, span: tuple[str, str], title: str, body: str) -> PullRequest:
    """`span` is the tip of the request's branch, and the new commit on top of it."""
    client, repository = task.visit.client, task.visit.repository
    current = await read_ref(client, repository, f"heads/{branch}") or ""
    if not current or current != task.progress.pushed:
        abandoned = await list_pulls(client, repository, head=branch, state="closed") if current else []
        # An earlier request may have failed between its push and opening the pull request.
        left_behind = [progress.pushed for progress in task.visit.ledger.all(Progress).values()]
        if current and current not in (*left_behind, *(pull.head_sha for pull in abandoned)):
            raise Blocked(f"The branch {md.code(branch)} exists already.", f"Delete it, and comment {task.again}.")
        await task.require_workflows_permission(*span)
        await task.save(pushed=span[1])
        try:
            await (await task.workspace()).push(Update(branch, span[1], lease=current))
        except PushRefused as refusal:
            cause = f"GitHub refused the push to {md.code(branch)}: {md.code(str(refusal), 400)}."
            raise Blocked(cause, "Let this App create that branch, or do it by hand.") from None
    return await open_pull(client, repository, branch, task.request.branch, title, body)


def classified(task: LandingTask) -> list[str]:
    name = task.request.options.classification
    return [f"Class: {name}"] if name else []


def git_arguments(commits: list[GitCommit]) -> str:
    mainline = ["-m 1"] if any(len(commit.parents) > 1 for commit in commits) else []
    return " ".join([*mainline, *(commit.id[:12] for commit in commits)])
