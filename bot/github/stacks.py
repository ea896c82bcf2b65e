"""Finding a stack's members: from GitHub's own stacks, or from ghstack's commits. Never from a description."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace

from bot.github.client import Client
from bot.github.fields import repo_path
from bot.github.pulls import read_pull
from bot.github.refs import read_ref
from bot.model.pull import PullRequest
from bot.model.stack import Stack, ghstack_prefix, resolved_pull
from bot.model.work import Repository

MAX_MEMBERS = 50


async def read_stack(client: Client, repository: Repository, pull: PullRequest) -> Stack | None:
    """None, without a request, for an ordinary pull request. A stack with a `problem` has `pull` as its only member."""
    if prefix := ghstack_prefix(pull):
        return await _read_ghstack(client, repository, pull, prefix)
    if pull.stack is None:
        return None
    alone = Stack("native", pull.stack.base, (pull,))
    data = await client.find(repo_path(repository, "stacks", pull.stack.number))
    numbers = [row["number"] for row in data["pull_requests"]] if data else []
    if pull.number not in numbers or len(numbers) > MAX_MEMBERS:
        return replace(alone, problem=f"GitHub does not list it in a stack of at most {MAX_MEMBERS}")
    return replace(alone, members=await _read_members(client, repository, pull, numbers))


async def _read_ghstack(client: Client, repository: Repository, pull: PullRequest, prefix: str) -> Stack:
    alone = Stack("ghstack", pull.default_branch, (pull,))
    if pull.from_fork:
        return replace(alone, problem="it comes from a fork")
    orig = await read_ref(client, repository, f"heads/{prefix}/orig")
    comparison = orig and await client.find(repo_path(repository, "compare", f"{pull.default_branch}...{orig}"))
    if not comparison:
        return replace(alone, problem="its `orig` branch is missing")
    commits = comparison["commits"]
    if comparison["total_commits"] > MAX_MEMBERS:
        return replace(alone, problem=f"its `orig` branch is more than {MAX_MEMBERS} commits from the default branch")
    named = [resolved_pull(commit["commit"]["message"], pull.repository_url) for commit in commits]
    numbers = list(dict.fromkeys(number for number in named if number))
    if numbers != named or numbers[-1:] != [pull.number] or any(len(commit["parents"]) != 1 for commit in commits):
        return replace(alone, problem="its `orig` branch is not one commit for each pull request")
    members = await _read_members(client, repository, pull, numbers)
    if len(members) != len(numbers) or any(member.from_fork or not ghstack_prefix(member) for member in members):
        return replace(alone, problem="a commit on its `orig` branch names a pull request that is no ghstack member")
    return replace(alone, members=members, commits=tuple(commit["sha"] for commit in commits))


async def _read_members(
    client: Client, repository: Repository, pull: PullRequest, numbers: Iterable[int]
) -> tuple[PullRequest, ...]:
    async def read(number: int) -> PullRequest | None:
        return pull if number == pull.number else await read_pull(client, repository, number)

    return tuple(member for member in await asyncio.gather(*map(read, numbers)) if member)
