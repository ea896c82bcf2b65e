"""History and comparisons. These routes are matched last, because a commit's name may hold slashes."""

import math

from bot.sandbox.http.routing import REPO, Call, Reply, Routes
from bot.sandbox.refusal import not_found
from bot.sandbox.routes.pulls import MOST_COMMITS, diff_reply
from bot.sandbox.shapes import commits as shapes
from bot.sandbox.shapes.issues import listed_pull
from bot.sandbox.state import JSON, Repo

READ = "contents:read"
MOST_FILES = 300

routes = Routes()


def _touches(repo: Repo, sha: str, path: str) -> bool:
    earlier = [repo.objects.lookup(parent, path) for parent in repo.objects.parents(sha)] or [None]
    return repo.objects.lookup(sha, path) not in earlier


@routes.get(REPO + "/commits", needs=READ)
def list_commits(call: Call) -> Reply:
    repo, path = call.repo, call.query.get("path")
    since, until = call.time("since") or 0, call.time("until") or math.inf
    found = [
        sha
        for sha in reversed(repo.objects.history(call.commit(call.query.get("sha", "HEAD"), 404)))
        if since <= repo.objects.commit(sha).commit_time <= until and (not path or _touches(repo, sha, path))
    ]
    return call.page(found, lambda sha: shapes.commit(repo, sha, call.github.accounts))


@routes.get(REPO + "/commits/{commit_sha}/pulls", needs="pull_requests:read")
def list_pulls_of_commit(call: Call) -> Reply:
    """Misses open pull requests from forks, as GitHub can."""
    repo, sha = call.repo, call.commit(call.params["commit_sha"])
    found = [
        pull
        for pull in repo.pulls
        if (pull.merged and sha in (pull.merge_commit_sha, *pull.commits))
        or (pull.closed_at is None and pull.head_repo is repo and sha in pull.commits)
    ]
    return call.page(found, listed_pull)


@routes.get(REPO + "/commits/{ref*}", needs=READ)
def get_commit(call: Call) -> JSON | Reply:
    repo, sha = call.repo, call.commit(call.params["ref"])
    if call.wants("sha"):
        return Reply(sha.encode())
    files = repo.diff(next(iter(repo.objects.parents(sha)), None), sha)
    if call.wants("diff"):
        return diff_reply(files)
    shown = [shapes.changed_file(repo, sha, file) for file in files[:MOST_FILES]]
    return {**shapes.commit(repo, sha, call.github.accounts), "files": shown}


def _side(call: Call, name: str) -> str:
    """A revision, or "owner:branch" in a fork."""
    owner, _, revision = name.rpartition(":")
    repo = call.github.repos.find(f"{owner}/{call.repo.name}") if owner else call.repo
    sha = repo.resolve(revision) if repo else None
    if sha is None:
        raise not_found()
    return sha


@routes.get(REPO + "/compare/{basehead*}", needs=READ)
def compare(call: Call) -> Reply:
    """The files are those since the merge base, so they say nothing of how the two trees differ."""
    repo, objects, accounts = call.repo, call.repo.objects, call.github.accounts
    first, _, second = call.params["basehead"].partition("...")
    base, head = _side(call, first), _side(call, second)
    merge_base = objects.merge_base(base, head)
    if merge_base is None:
        raise not_found(f"No common ancestor between {first} and {second}.")
    if call.wants("diff"):
        return diff_reply(repo.diff(merge_base, head))
    ahead, behind = objects.history(head, without=base), objects.history(base, without=head)
    if "page" in call.query or "per_page" in call.query:
        page = call.page(ahead, lambda sha: shapes.commit(repo, sha, accounts))
    else:
        page = Reply([shapes.commit(repo, sha, accounts) for sha in ahead[-MOST_COMMITS:]])
    files = repo.diff(merge_base, head)[:MOST_FILES] if call.count("page", 1) == 1 else []
    page.data = {
        **dict.fromkeys(
            ("html_url", "permalink_url", "diff_url", "patch_url"), f"{repo.html_url}/compare/{base}...{head}"
        ),
        "url": f"{repo.url}/compare/{base}...{head}",
        "base_commit": shapes.commit(repo, base, accounts),
        "merge_base_commit": shapes.commit(repo, merge_base, accounts),
        "status": ("diverged" if behind else "ahead") if ahead else ("behind" if behind else "identical"),
        "ahead_by": len(ahead),
        "behind_by": len(behind),
        "total_commits": len(ahead),
        "commits": page.data,
        "files": [shapes.changed_file(repo, head, file) for file in files],
    }
    return page
