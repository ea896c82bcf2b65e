"""Notes the endpoints that this GitHub lacks. The sweep skips them, and logs each only once."""

from collections.abc import Awaitable
from typing import TypeVar

from bot.features.pull.visit import cache_of
from bot.github.errors import GitHubError, NotFound
from bot.logs import get_logger
from bot.services import Services

T = TypeVar("T")

log = get_logger(__name__)


class Mentioned(set[str]):
    pass


async def unless_refused(
    services: Services, what: str, read: Awaitable[T], refusals: tuple[type[GitHubError], ...] = (NotFound,)
) -> T | None:
    mentioned = cache_of(services, Mentioned)
    try:
        result = await read
    except refusals as error:
        if what not in mentioned:
            mentioned.add(what)
            log.warning("the sweep cannot read this, and goes on without it", what=what, error=error)
        return None
    mentioned.discard(what)
    return result
