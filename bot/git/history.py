"""Commits and branches of a local repository."""

import re
from dataclasses import dataclass

from bot.errors import UserError
from bot.git.run import GitError
from bot.git.source import GitSource

_MAX_COMMIT_BYTES = 50_000_000
_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")
_GITHUB_MERGE = re.compile(r"Merge pull request (#\d+) from \S+")
_COMMITTED_AT = re.compile(rb"^committer .* (\d{1,11}) [+-]\d+$", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Commit:
    id: str
    # The first parent; None for a root commit.
    parent: str | None
    title: str
    body: str
    committed_at: int


@dataclass(frozen=True, slots=True)
class Branch:
    name: str
    commit: Commit


async def find_commit(source: GitSource, revision: str) -> Commit | None:
    found = await source.object(revision, _MAX_COMMIT_BYTES)
    if found and found.type == "tag":
        found = await source.object(f"{found.id}^{{commit}}", _MAX_COMMIT_BYTES)
    if not found or found.type != "commit" or found.data is None:
        return None
    headers, _, message = found.data.partition(b"\n\n")
    parent = re.search(rb"^parent (\w+)$", headers, re.MULTILINE)
    committed_at = _COMMITTED_AT.search(headers)
    title, body = _title_and_body(_decode(message, headers))
    return Commit(
        found.id, parent[1].decode() if parent else None, title, body, int(committed_at[1] if committed_at else 0)
    )


async def read_commit(source: GitSource, revision: str) -> Commit:
    commit = await find_commit(source, revision)
    if commit is None:
        raise UserError(f"unknown revision: {revision!r}")
    return commit


async def last_commits(source: GitSource, count: int) -> list[Commit]:
    """Newest first, along first parents: a merged pull request counts once, as a whole."""
    commit = await find_commit(source, "HEAD")
    if commit is None:
        raise UserError("the repository has no commit at HEAD")
    commits = [commit]
    while len(commits) < count and commit.parent and (commit := await find_commit(source, commit.parent)):
        commits.append(commit)
    return commits


async def default_branch(source: GitSource) -> Branch | None:
    """The remote's default branch, else a bare repository's HEAD, else a usual name, else HEAD."""
    candidates = ["refs/remotes/upstream/HEAD", "refs/remotes/origin/HEAD"]
    if source.work_tree is None:
        candidates.append("HEAD")
    candidates += [f"refs/{place}/{name}" for name in _USUAL_DEFAULTS for place in ("remotes/origin", "heads")]
    for ref in [*candidates, "HEAD"]:
        if commit := await find_commit(source, ref):
            return Branch(await branch_name(source, ref), commit)
    return None


async def branch_name(source: GitSource, revision: str) -> str:
    """The branch that a revision names, without its remote; empty when it names none."""
    try:
        ref = await source.git("rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", revision)
    except GitError:
        return ""
    found = re.fullmatch(r"refs/(?:heads|remotes/[^/]+)/(.+)", ref.decode(errors="replace").strip())
    return found[1] if found else ""


async def merge_base(source: GitSource, one: Commit, other: Commit) -> str | None:
    try:
        return (await source.git("merge-base", one.id, other.id)).decode().strip()
    except GitError:
        return None


def _decode(message: bytes, headers: bytes) -> str:
    encoding = re.search(rb"^encoding ([\w-]+)$", headers, re.MULTILINE)
    try:
        return message.decode(encoding[1].decode() if encoding else "utf-8", errors="replace")
    except (LookupError, UnicodeError):
        return message.decode(errors="replace")


def _title_and_body(message: str) -> tuple[str, str]:
    subject, _, body = message.strip().partition("\n")
    # GitHub puts a merged pull request's own title below a subject that names only the branch.
    if (merge := _GITHUB_MERGE.fullmatch(subject.strip())) and body.strip():
        subject, _, body = body.strip().partition("\n")
        subject = f"{subject.strip()} ({merge[1]})"
    return subject.strip(), body.strip()
