"""The database's chores."""

import asyncio

from bot.logs import get_logger
from bot.services import Services
from bot.store.database import StoreUnavailable
from bot.store.prune import prune

# Under a day, since some hosts restart a process daily.
PRUNE_INTERVAL_SECONDS = 6 * 3600

log = get_logger(__name__)


async def keep_house(services: Services) -> None:
    never = asyncio.Event()
    while True:
        await services.clock.wait(never, PRUNE_INTERVAL_SECONDS)
        try:
            await prune(services.store.database, services.clock.now())
        except StoreUnavailable as error:
            log.warning("could not prune", error=error)
