"""Comments, reactions, labels and events, which a pull request shares with issues."""

import contextlib
from typing import Any

from bot.github.client import Client
from bot.github.errors import NotFound, Unprocessable
from bot.github.fields import parse_account, parse_app_id, parse_time, repo_path
from bot.model.pull import Comment, IssueEvent, Label
from bot.model.work import Repository


async def read_comments(client: Client, repository: Repository, number: int) -> tuple[Comment, ...]:
    return tuple(map(parse_comment, await client.pages(repo_path(repository, "issues", number, "comments"))))


def parse_comment(data: Any) -> Comment:
    return Comment(
        id=data["id"],
        author=parse_account(data.get("user")),
        body=(data.get("body") or "").replace("\r\n", "\n"),
        url=data["html_url"],
        created_at=parse_time(data["created_at"]),
        updated_at=parse_time(data["updated_at"]),
        app_id=parse_app_id(data),
    )


async def create_comment(client: Client, repository: Repository, number: int, body: str) -> Comment:
    return parse_comment(await client.post(repo_path(repository, "issues", number, "comments"), {"body": body}))


async def edit_comment(client: Client, repository: Repository, comment_id: int, body: str) -> None:
    await client.patch(repo_path(repository, "issues", "comments", comment_id), {"body": body})


async def delete_comment(client: Client, repository: Repository, comment_id: int) -> None:
    with contextlib.suppress(NotFound):
        await client.delete(repo_path(repository, "issues", "comments", comment_id))


async def react(client: Client, repository: Repository, comment_id: int, content: str) -> None:
    # The comment may have been deleted since.
    with contextlib.suppress(NotFound):
        path = repo_path(repository, "issues", "comments", comment_id, "reactions")
        await client.post(path, {"content": content}, idempotent=True)


async def read_events(client: Client, repository: Repository, number: int) -> tuple[IssueEvent, ...]:
    """Oldest first."""
    events = (
        IssueEvent(
            id=row["id"],
            event=row["event"],
            actor=parse_account(row.get("actor")),
            at=parse_time(row["created_at"]),
            label=(row.get("label") or {}).get("name"),
            commit=row.get("commit_id"),
            app_id=parse_app_id(row),
        )
        for row in await _list_or_empty(client, repo_path(repository, "issues", number, "events"))
    )
    return tuple(sorted(events, key=lambda event: (event.at, event.id)))


async def read_repository_labels(client: Client, repository: Repository) -> dict[str, Label]:
    """By name in lower case, as GitHub ignores case."""
    return {
        row["name"].lower(): Label(row["name"], archived=bool(row.get("archived_at")))
        for row in await _list_or_empty(client, repo_path(repository, "labels"))
    }


async def _list_or_empty(client: Client, path: str) -> list[Any]:
    """Reads a list, and takes a 404 for an empty one. GitHub always has these lists, but a mock server may not."""
    try:
        return await client.pages(path)
    except NotFound:
        return []


async def create_label(client: Client, repository: Repository, label: Label) -> None:
    data = {"name": label.name, "color": label.color, "description": label.description[:100]}
    # 422 means that another pull request's worker has just created it.
    with contextlib.suppress(Unprocessable):
        await client.post(repo_path(repository, "labels"), data, idempotent=True)


async def add_labels(client: Client, repository: Repository, number: int, names: list[str]) -> None:
    await client.post(repo_path(repository, "issues", number, "labels"), {"labels": names}, idempotent=True)


async def remove_label(client: Client, repository: Repository, number: int, name: str) -> None:
    with contextlib.suppress(NotFound):
        await client.delete(repo_path(repository, "issues", number, "labels", name))
