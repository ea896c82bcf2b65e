"""Reading a pull request, its files and its reviews."""

from typing import Any

from bot.github.client import Client
from bot.github.errors import Unprocessable
from bot.github.fields import parse_account, parse_time, repo_path
from bot.model.change import Change, FileChange, FileStatus
from bot.model.pull import NativeStack, PullRequest, Review
from bot.model.work import Repository

_STATUSES: dict[str, FileStatus] = {"added": "added", "copied": "added", "removed": "removed", "renamed": "renamed"}


async def read_pull(client: Client, repository: Repository, number: int) -> PullRequest | None:
    data = await client.find(repo_path(repository, "pulls", number))
    return None if data is None else parse_pull(data)


def parse_pull(data: Any) -> PullRequest:
    """Entries of a list lack the counts and `mergeable`."""
    head, base, stack = data["head"], data["base"], data.get("stack")
    head_repository = head.get("repo")
    return PullRequest(
        number=data["number"],
        node_id=data.get("node_id") or "",
        url=data["html_url"],
        title=data.get("title") or "",
        body=(data.get("body") or "").replace("\r\n", "\n"),
        author=parse_account(data.get("user")),
        open=data["state"] == "open",
        draft=bool(data.get("draft")),
        merged=bool(data.get("merged") or data.get("merged_at")),
        head_sha=head["sha"],
        head_ref=head["ref"],
        head_repository=head_repository["full_name"] if head_repository else None,
        from_fork=not head_repository or head_repository["id"] != base["repo"]["id"],
        maintainer_can_modify=bool(data.get("maintainer_can_modify")),
        base_sha=base["sha"],
        base_ref=base["ref"],
        default_branch=base["repo"]["default_branch"],
        repository_url=base["repo"]["html_url"],
        labels=tuple(label["name"] for label in data.get("labels") or ()),
        commits=data.get("commits") or 0,
        changed_files=data.get("changed_files") or 0,
        comments=data.get("comments") or 0,
        created_at=parse_time(data["created_at"]),
        updated_at=parse_time(data["updated_at"]),
        closed_at=parse_time(data["closed_at"]) if data.get("closed_at") else None,
        mergeable=data.get("mergeable"),
        merge_commit_sha=data.get("merge_commit_sha"),
        stack=_parse_stack(stack) if stack else None,
    )


def _parse_stack(data: Any) -> NativeStack:
    return NativeStack(data.get("number") or 0, data.get("position") or 0, data.get("size") or 0, data["base"]["ref"])


async def read_change(client: Client, repository: Repository, pull: PullRequest) -> Change:
    """GitHub lists at most 3,000 files, and none of a diff that it finds too heavy."""
    try:
        rows = await client.pages(repo_path(repository, "pulls", pull.number, "files"))
    except Unprocessable:
        return Change((), pull.title, pull.body, complete=False)
    return Change(tuple(map(parse_file, rows)), pull.title, pull.body, complete=len(rows) >= pull.changed_files)


def parse_file(data: Any) -> FileChange:
    status = _STATUSES.get(data["status"], "modified")
    return FileChange(
        path=data["filename"],
        status=status,
        patch=data.get("patch"),
        old_path=data.get("previous_filename") if status == "renamed" else None,
        blob=data.get("sha"),
    )


async def read_reviews(client: Client, repository: Repository, number: int) -> tuple[Review, ...]:
    """Oldest first, without those that are still being written."""
    rows = await client.pages(repo_path(repository, "pulls", number, "reviews"))
    return tuple(
        Review(
            id=row["id"],
            author=parse_account(row.get("user")),
            state=row["state"].upper(),
            commit=row.get("commit_id"),
            body=row.get("body") or "",
            url=row["html_url"],
            at=parse_time(row["submitted_at"]),
        )
        for row in rows
        if row.get("submitted_at")
    )
