"""What only landing reads and writes, apart from the merge itself."""

from bot.github.client import Client, api_path
from bot.github.errors import NotFound
from bot.github.fields import repo_path
from bot.github.pulls import parse_pull
from bot.model.landed import Authored
from bot.model.pull import PullRequest
from bot.model.work import Repository


async def read_authors(client: Client, repository: Repository, number: int) -> tuple[Authored, ...]:
    """Reads the authors of the first 250 commits. Merges are skipped, since "Update branch" writes no code."""
    return tuple(
        Authored(
            name=(row["commit"].get("author") or {}).get("name") or "",
            email=(row["commit"].get("author") or {}).get("email") or "",
            account_id=(row.get("author") or {}).get("id"),
            message=row["commit"]["message"],
        )
        for row in await client.pages(repo_path(repository, "pulls", number, "commits"))
        if len(row["parents"]) < 2
    )


async def read_awaited_reviewers(client: Client, repository: Repository, number: int) -> frozenset[int]:
    """Returns the account ids of requested reviewers. Reviewing removes a person until they are asked again."""
    data = await client.get(repo_path(repository, "pulls", number, "requested_reviewers"))
    return frozenset(user["id"] for user in data["users"])


async def read_team(client: Client, team: str) -> frozenset[str]:
    """Logins in lower case; none for an unknown team."""
    organisation, _, slug = team.partition("/")
    try:
        members = await client.pages(api_path("orgs", organisation, "teams", slug, "members"))
    except NotFound:
        return frozenset()
    return frozenset(member["login"].lower() for member in members)


async def read_open_issues(client: Client, repository: Repository, labels: tuple[str, ...]) -> tuple[int, ...]:
    """Those that have every one of the labels."""
    rows = await client.pages(repo_path(repository, "issues"), {"state": "open", "labels": ",".join(labels)})
    return tuple(row["number"] for row in rows if not row.get("pull_request"))


async def commits_missing_from(client: Client, repository: Repository, head: str, wanted: str) -> int | None:
    """How many commits of `wanted` are not in `head`. None when GitHub does not know one of the two."""
    data = await client.find(repo_path(repository, "compare", f"{wanted}...{head}"), {"per_page": "1"})
    return None if data is None else int(data["behind_by"])


async def list_pulls(
    client: Client, repository: Repository, *, head: str = "", base: str = "", state: str = "open"
) -> list[PullRequest]:
    """Newest first. `head` is a branch of this repository."""
    filters = {"head": head and f"{repository.owner}:{head}", "base": base, "state": state}
    rows = await client.pages(repo_path(repository, "pulls"), {key: value for key, value in filters.items() if value})
    return sorted(map(parse_pull, rows), key=lambda pull: -pull.number)


async def open_pull(client: Client, repository: Repository, head: str, base: str, title: str, body: str) -> PullRequest:
    fields = {"head": head, "base": base, "title": title[:256], "body": body}
    return parse_pull(await client.post(repo_path(repository, "pulls"), fields))


async def close_pull(client: Client, repository: Repository, number: int) -> None:
    await client.patch(repo_path(repository, "pulls", number), {"state": "closed"})
