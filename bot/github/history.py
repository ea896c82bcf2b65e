"""Commits, and how they relate to a branch."""

from typing import Any

from bot.github.client import Client
from bot.github.errors import Unprocessable
from bot.github.fields import parse_time, repo_path
from bot.model.landed import CommitNote
from bot.model.source import MAX_FILE_COMMITS, FileHistory
from bot.model.work import Repository

RECENT_COMMITS = 100


async def read_merge_base(client: Client, repository: Repository, branch: str, sha: str) -> str | None:
    """None when either is gone, they share no history, or GitHub gives up on their diff."""
    try:
        data = await client.find(repo_path(repository, "compare", f"{branch}...{sha}"), {"per_page": 1}, cache=False)
    except Unprocessable:
        return None
    return str(data["merge_base_commit"]["sha"]) if data else None


async def read_history(client: Client, repository: Repository, tip: str) -> list[CommitNote]:
    """The latest commits of a branch or a commit, newest first."""
    rows = await client.find(repo_path(repository, "commits"), {"sha": tip, "per_page": RECENT_COMMITS})
    return [_parse_commit(row["sha"], row["commit"]) for row in rows or ()]


async def read_file_history(client: Client, repository: Repository, tip: str, path: str) -> FileHistory:
    address = repo_path(repository, "commits")
    rows = await client.get(address, {"sha": tip, "path": path, "per_page": MAX_FILE_COMMITS}, cache=False)
    notes = (_parse_commit(row["sha"], row["commit"]) for row in rows if len(row["parents"]) < 2)
    return {note.sha: int(note.committed_at) for note in notes}


async def read_commit_note(client: Client, repository: Repository, sha: str) -> CommitNote | None:
    """GitHub also answers for a commit that is only in a fork."""
    data = await client.find(repo_path(repository, "git", "commits", sha))
    return None if data is None else _parse_commit(data["sha"], data)


def _parse_commit(sha: str, data: Any) -> CommitNote:
    date = (data.get("committer") or {}).get("date")
    return CommitNote(sha, data["message"], parse_time(date) if date else 0.0)
