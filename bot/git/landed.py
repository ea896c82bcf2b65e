"""What a pull request put on its base branch, worked out from that branch's history."""

import re

from bot.git.replay import Span, same_change, span_of
from bot.git.workspace import GitCommit, Workspace
from bot.model.pull import PullRequest
from bot.model.stack import resolved_pull

_DEPENDENCIES = "ghstack dependencies:"


async def landed_commits(workspace: Workspace, pull: PullRequest, tip: str) -> list[GitCommit]:
    """Returns the commits that the pull request landed, oldest first.

    Empty if it did not land, or it is unclear how.
    """
    if not pull.merged:
        await workspace.fetch(tip)
        return (await commits_resolving(workspace, pull, tip))[-1:]
    if not pull.merge_commit_sha:
        return []
    await workspace.fetch(tip, pull.merge_commit_sha, pull.head_sha)
    if await workspace.merge_base(pull.merge_commit_sha, tip) != pull.merge_commit_sha:
        return []
    return await _merged_commits(workspace, pull, await workspace.commit(pull.merge_commit_sha))


async def _merged_commits(workspace: Workspace, pull: PullRequest, last: GitCommit) -> list[GitCommit]:
    if last.id == pull.head_sha:
        # Somebody pushed the branch itself.
        pushed = await workspace.log(last.id, limit=max(pull.commits, 1))
        return pushed if all(len(commit.parents) == 1 for commit in pushed) else []
    if len(last.parents) == 2:
        return [last] if last.parents[1] == pull.head_sha else []
    own = [commit for commit in await workspace.log(pull.head_sha, [last.id]) if len(commit.parents) == 1]
    latest = await workspace.log(last.id, limit=max(len(own), 1), first_parent=True)
    if [(one.author, one.message) for one in latest] == [(one.author, one.message) for one in own]:
        return latest
    if len(own) == 1 or last.subject.endswith(f"(#{pull.number})"):
        return [last]
    whole = await span_of(workspace, last.id, pull.head_sha)
    return [last] if last.parents and await same_change(workspace, whole, Span(last.parents[0], last.id)) else []


async def commits_resolving(workspace: Workspace, pull: PullRequest, tip: str) -> list[GitCommit]:
    commits = await workspace.log(tip, holding=f"/pull/{pull.number}", first_parent=True)
    return [one for one in commits if one.parents and resolved_pull(one.message, pull.repository_url) == pull.number]


async def revert_of(workspace: Workspace, commit: str, tip: str) -> str | None:
    """The commit that reverted this one, unless that was reverted in turn."""
    for revert in await workspace.log(tip, [commit], holding=f"This reverts commit {commit}"):
        if not await revert_of(workspace, revert.id, tip):
            return revert.id
    return None


async def ghstack_dependants(workspace: Workspace, number: int, commit: str, tip: str) -> list[GitCommit]:
    """Returns what has landed of the ghstack members above this one, oldest first."""
    names_it = re.compile(rf"^{_DEPENDENCIES}.*#{number}\b", re.MULTILINE)
    later = await workspace.log(tip, [commit], holding=_DEPENDENCIES, first_parent=True)
    return [one for one in later if names_it.search(one.message)]
