"""What a handler or a job needs from the running process."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from bot.clock import Clock
from bot.github.app import GitHubApp
from bot.model.work import Work
from bot.offload.lanes import Offload
from bot.settings import Settings
from bot.store.store import Store


@dataclass(frozen=True, slots=True)
class Services:
    settings: Settings
    clock: Clock
    store: Store
    github: GitHubApp
    offload: Offload = field(default_factory=Offload)
    # A feature keeps its in-memory cache here, under the cache's own type.
    caches: dict[type, Any] = field(default_factory=dict)


# Does one piece of stored work, and returns when to do it again, or None.
WorkHandler = Callable[[Services, Work], Awaitable[float | None]]
