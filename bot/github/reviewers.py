"""Asking for reviews, and the issue that says whom to ask."""

from collections.abc import Sequence
from http import HTTPStatus

from bot.github.client import Client
from bot.github.errors import Forbidden, GitHubError, NotFound, Unprocessable
from bot.github.fields import repo_path
from bot.model.work import Repository


async def read_issue_body(client: Client, repository: Repository, number: int) -> str:
    """Empty when the issue is deleted, or issues are off or out of reach."""
    try:
        data = await client.find(repo_path(repository, "issues", number))
    except GitHubError as error:
        if not isinstance(error, Forbidden) and error.status != HTTPStatus.GONE:
            raise
        return ""
    return (data or {}).get("body") or ""


async def request_reviews(client: Client, repository: Repository, number: int, people: Sequence[str]) -> None:
    """People are "@login" or "@org/team". Those who cannot review here are passed over."""
    names = [person.removeprefix("@").rpartition("/") for person in people]
    data = {
        "reviewers": [name for organisation, _, name in names if not organisation],
        "team_reviewers": [name for organisation, _, name in names if organisation.lower() == repository.owner.lower()],
    }
    if not any(data.values()):
        return
    try:
        await client.post(repo_path(repository, "pulls", number, "requested_reviewers"), data, idempotent=True)
    except (Forbidden, NotFound, Unprocessable):
        # One bad name fails the whole batch.
        for person in people if len(people) > 1 else ():
            await request_reviews(client, repository, number, [person])
