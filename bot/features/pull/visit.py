"""One look at a pull request: what was read from GitHub and the store, shared by every stage."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from bot.config.model import Config
from bot.features.pull.default_branch import BranchCache, DefaultBranch, read_default_branch
from bot.features.pull.rules.command_text import quote_command
from bot.features.pull.rules.heads import HeadHistory
from bot.github.access import read_role
from bot.github.client import Client
from bot.github.contents import ApiSource, ContentCache
from bot.github.errors import RateLimited
from bot.github.issues import read_comments, read_events
from bot.github.pulls import read_pull, read_reviews
from bot.memo import Memo
from bot.model.observations import HeadSeen
from bot.model.pull import Account, AppIdentity, Comment, IssueEvent, PullRequest, Review, Role
from bot.model.record import pull_scope
from bot.model.work import Repository
from bot.services import Services
from bot.store.ledger import Ledger

T = TypeVar("T")
JUST_MERGED_SECONDS = 2 * 3600


class HeadMoved(Exception):
    """A push came between two reads, so they describe different commits. Look again."""


@dataclass(slots=True)
class Visit:
    services: Services
    repository: Repository
    client: Client
    app: AppIdentity
    pull: PullRequest
    comments: list[Comment]
    events: tuple[IssueEvent, ...]
    ledger: Ledger
    default_branch: DefaultBranch
    wake_at: float | None = None
    failures: list[Exception] = field(default_factory=list)
    _reads: Memo[Any] = field(default_factory=lambda: Memo(10_000))

    @property
    def now(self) -> float:
        return self.services.clock.now()

    @property
    def config(self) -> Config:
        return self.default_branch.policy.config

    @property
    def source(self) -> ApiSource:
        return self.default_branch.source

    @property
    def heads(self) -> HeadHistory:
        return HeadHistory(self.pull, tuple(self.ledger.all(HeadSeen).values()), self.events)

    @property
    def looks_like_bad_rebase(self) -> bool:
        """While true, labels, mentions and runs are held."""
        return self.pull.commits > self.config.max_commits

    @property
    def just_merged(self) -> bool:
        """A merge can come before the bot has shown the results that allowed it, even an outage before."""
        return self.pull.merged and self.now - (self.pull.closed_at or 0) < JUST_MERGED_SECONDS

    def quote_command(self, *words: str) -> str:
        return quote_command(self.app.slug, *words)

    def is_own(self, comment: Comment) -> bool:
        return self.app.is_self(comment.author)

    def wake(self, at: float) -> None:
        self.wake_at = at if self.wake_at is None else min(self.wake_at, at)

    async def once(self, key: Hashable, read: Callable[[], Awaitable[T]]) -> T:
        """Read something once a visit, however many stages ask."""
        value: T = await self._reads.get(key, read)
        return value

    def forget(self, key: Hashable) -> None:
        self._reads.forget(key)

    async def role(self, account: Account) -> Role:
        return await self.once(("role", account.id), lambda: read_role(self.client, self.repository, account))

    async def reviews(self) -> tuple[Review, ...]:
        return await self.once("reviews", lambda: read_reviews(self.client, self.repository, self.pull.number))

    async def open_ledger(self, scope: str) -> Ledger:
        return await Ledger.open(self.services.store, self.repository.id, scope)

    async def attempt(self, feature: Awaitable[T], fallback: T) -> T:
        """Let the other features go on when this one fails. The failure is raised at the end, for a retry."""
        try:
            return await feature
        except (RateLimited, HeadMoved):
            raise
        except Exception as error:
            self.failures.append(error)
            return fallback


def cache_of(services: Services, kind: type[T], make: Callable[[], T] | None = None) -> T:
    if kind not in services.caches:
        services.caches[kind] = (make or kind)()
    cache: T = services.caches[kind]
    return cache


async def open_visit(services: Services, repository: Repository, number: int) -> Visit | None:
    """None when the pull request does not exist."""
    client = services.github.installation(repository.installation_id)
    # The store comes first: whatever it holds, a command above all, is then older than what GitHub says.
    ledger = await Ledger.open(services.store, repository.id, pull_scope(number))
    app, pull = await asyncio.gather(services.github.identity(), read_pull(client, repository, number))
    if pull is None:
        return None
    source = ApiSource(client, repository, cache_of(services, ContentCache))
    branches = cache_of(services, BranchCache, lambda: BranchCache(services.clock))
    comments, events, default_branch = await asyncio.gather(
        read_comments(client, repository, number),
        read_events(client, repository, number),
        read_default_branch(client, repository, pull.default_branch, source, branches),
    )
    visit = Visit(services, repository, client, app, pull, list(comments), events, ledger, default_branch)
    if sighting := visit.heads.sighting():
        await ledger.add(sighting, sighting.key)
    return visit
