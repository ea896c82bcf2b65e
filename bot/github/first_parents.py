"""The commits that a branch has pointed to, without those that its merges brought in."""

import contextlib

from bot.github.client import Client
from bot.github.fields import repo_path
from bot.model.work import Repository

# GitHub lists the commits of merged branches too, so the search reads more commits than it returns.
MAX_COMMITS_SEARCHED = 500


async def read_first_parents(client: Client, repository: Repository, tip: str, limit: int) -> list[str]:
    """Returns the tip's first parent, then that commit's, and so on."""
    parents: dict[str, str | None] = {}
    line = [tip]
    async with contextlib.aclosing(client.each(repo_path(repository, "commits"), {"sha": tip})) as rows:
        async for row in rows:
            parents[row["sha"]] = row["parents"][0]["sha"] if row["parents"] else None
            while parent := parents.get(line[-1]):
                line.append(parent)
            if len(line) > limit or len(parents) >= MAX_COMMITS_SEARCHED:
                break
    return line[1 : limit + 1]
