"""A visit is one pass over a pull request. It holds what was read from GitHub and the store, for every feature."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Iterable
from dataclasses import replace
from typing import Any, Final, TypeVar

from bot.config.model import Config
from bot.features.pull.default_branch import BranchCache, DefaultBranch, read_default_branch
from bot.features.pull.repair import for_repair
from bot.features.pull.rules.command_text import quote_command
from bot.features.pull.rules.heads import HeadHistory
from bot.features.pull.trailing import next_look
from bot.github.access import read_role
from bot.github.client import Client
from bot.github.contents import ApiSource, ContentCache
from bot.github.errors import DryRun, RateLimited, WriteDeferred
from bot.github.issues import read_comments, read_events
from bot.github.pulls import read_pull, read_reviews
from bot.memo import Memo
from bot.model.observations import HeadSeen, ReviewSeen
from bot.model.pull import Account, AppIdentity, Comment, IssueEvent, PullRequest, Review, Role
from bot.model.record import pull_scope
from bot.model.work import Repository
from bot.services import Services
from bot.store.ledger import Ledger

T = TypeVar("T")
JUST_MERGED_SECONDS = 2 * 3600


class HeadMoved(Exception):
    """A push came between two reads, so they describe different commits. Look again."""


class Visit:
    """Only its own methods change it."""

    def __init__(
        self,
        services: Services,
        client: Client,
        app: AppIdentity,
        pull: PullRequest,
        comments: Iterable[Comment],
        events: tuple[IssueEvent, ...],
        ledger: Ledger,
        default_branch: DefaultBranch,
    ) -> None:
        self.services: Final = services
        self.repository: Final = default_branch.repository
        self.client: Final = client.for_dry_run() if default_branch.policy.config.dry_run else client
        self.app: Final = app
        self.events: Final = events
        self.ledger: Final = ledger
        self._default_branch = default_branch
        self._pull = pull
        self._comments = tuple(comments)
        self._reviews: tuple[Review, ...] | None = None
        self._wake_at: float | None = None
        self._failures: list[Exception] = []
        self._reads: Memo[Any] = Memo(10_000)
        self._forgotten = 0

    @property
    def default_branch(self) -> DefaultBranch:
        return self._default_branch

    @property
    def pull(self) -> PullRequest:
        return self._pull

    @property
    def comments(self) -> tuple[Comment, ...]:
        return self._comments

    @property
    def reviews_read(self) -> tuple[Review, ...] | None:
        """None when no feature has asked for them."""
        return self._reviews

    @property
    def wake_at(self) -> float | None:
        """When a feature wants the next visit, if any does."""
        return self._wake_at

    @property
    def saw_everything(self) -> bool:
        """False once a feature has failed. What the visit did not find may then still exist."""
        return not self._failures

    @property
    def revision(self) -> Hashable:
        """Changes whenever the visit learns or stores something that an evaluation could depend on."""
        return (self.ledger.writes, self._pull.labels, self._forgotten)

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
        """A merge can happen before the bot has shown the results that allowed it, so it keeps updating for a while."""
        return self.pull.merged and self.now - (self.pull.closed_at or 0) < JUST_MERGED_SECONDS

    def quote_command(self, *words: str) -> str:
        return quote_command(self.app.slug, *words)

    def is_own(self, comment: Comment) -> bool:
        return self.app.is_self(comment.author)

    def wake(self, at: float) -> None:
        self._wake_at = at if self._wake_at is None else min(self._wake_at, at)

    def note_labels(self, labels: Iterable[str]) -> None:
        """The bot has just changed the labels to these."""
        self._pull = replace(self._pull, labels=tuple(labels))

    def note_comment(self, comment: Comment) -> None:
        """The bot has just posted or edited this."""
        self._comments = tuple({each.id: each for each in (*self._comments, comment)}.values())

    async def note_head(self) -> None:
        """Stores the head and base as read, if the history lacks them."""
        if sighting := self.heads.sighting():
            await self.ledger.add(sighting, sighting.key)

    def raise_any_failure(self) -> None:
        """Raises the first error that `attempt` caught, so that the work is retried. A deferred write comes last."""
        if self._failures:
            raise min(self._failures, key=lambda failure: isinstance(failure, WriteDeferred))

    async def once(self, key: Hashable, read: Callable[[], Awaitable[T]]) -> T:
        """Read something once a visit, however many features ask."""
        value: T = await self._reads.get(key, read)
        return value

    def forget(self, key: Hashable) -> None:
        self._reads.forget(key)
        self._forgotten += 1

    async def role(self, account: Account) -> Role:
        return await self.once(("role", account.id), lambda: read_role(self.client, self.repository, account))

    async def reviews(self) -> tuple[Review, ...]:
        reviews = await self.once("reviews", lambda: read_reviews(self.client, self.repository, self.pull.number))
        self._reviews = reviews
        if again := self.unlisted_review_due(reviews):
            self.wake(again)
        return reviews

    def unlisted_review_due(self, reviews: Iterable[Review]) -> float | None:
        """Returns when to look again, if a webhook has just told of a review that the list still lacks."""
        listed = {review.id for review in reviews}
        times = [seen.at for seen in self.ledger.all(ReviewSeen).values() if seen.id not in listed]
        return next_look(max(times), self.now) if times else None

    async def open_ledger(self, scope: str) -> Ledger:
        return await Ledger.open(self.services.store, self.repository.id, scope)

    async def learn_backends(self) -> None:
        self._default_branch = await self.attempt(self._default_branch.with_own_backends(), self._default_branch)

    async def attempt(self, feature: Awaitable[T], fallback: T) -> T:
        """Let the other features go on when this one fails. The failure is raised at the end, for a retry."""
        try:
            return await feature
        except WriteDeferred as deferred:
            # The check and a merge may still be written.
            self._failures.append(deferred)
            self.wake(deferred.retry_at)
            return fallback
        except (RateLimited, HeadMoved):
            raise
        except DryRun:
            return fallback
        except Exception as error:
            self._failures.append(error)
            return fallback


def cache_of(services: Services, kind: type[T], make: Callable[[], T] | None = None) -> T:
    if kind not in services.caches:
        services.caches[kind] = (make or kind)()
    cache: T = services.caches[kind]
    return cache


async def open_visit(services: Services, repository: Repository, number: int) -> Visit | None:
    """None when the pull request does not exist."""
    client = services.github.installation(repository.installation_id)
    # The store is read first, so that every stored command is older than the state that GitHub reports.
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
    default_branch = await for_repair(client, default_branch, pull)
    visit = Visit(services, client, app, pull, comments, events, ledger, default_branch)
    await visit.learn_backends()
    if not visit.heads.unshown:
        await visit.note_head()
    return visit
