"""`backendbot serve`."""

import asyncio
import contextlib
import gc
import signal
import socket
from collections.abc import Callable

import uvloop

from bot.clock import SystemClock
from bot.logs import configure_logging, get_logger
from bot.server.app import RunningBot, start_bot
from bot.settings import ServerSettings, Settings, has_credentials, load_server_settings, load_settings, read_variables
from bot.store.opening import prepare_database

log = get_logger(__name__)


def command() -> None:
    """Run the App. Settings come from the environment and `.env`; with no credentials, it helps to create the App."""
    uvloop.run(_serve())


async def _serve() -> None:
    variables = read_variables()
    if has_credentials(variables):
        await _run_until_signalled(await _start(load_settings(variables)))
    elif bot := await _set_up(load_server_settings(variables)):
        await _run_until_signalled(bot)


async def _set_up(settings: ServerSettings) -> RunningBot | None:
    """Runs set-up mode and returns the started bot, or None if a signal stops set-up."""
    from bot.server.web.setup.server import set_up

    setting_up = asyncio.create_task(set_up(settings, _start))
    _on_signal(setting_up.cancel)
    with contextlib.suppress(asyncio.CancelledError):
        return await setting_up
    return None


async def _start(settings: Settings, sock: socket.socket | None = None) -> RunningBot:
    configure_logging(settings.log_level)
    await asyncio.to_thread(prepare_database, settings.database_url)
    bot = await start_bot(settings, SystemClock(), sock)
    # Imported objects are never freed, so the garbage collector can skip them from now on.
    gc.collect()
    gc.freeze()
    log.info("listening", url=bot.url, workers=settings.workers)
    return bot


async def _run_until_signalled(bot: RunningBot) -> None:
    signalled = asyncio.Event()
    _on_signal(signalled.set)
    await signalled.wait()
    log.info("stopping")
    await bot.stop()
    log.info("stopped")


def _on_signal(action: Callable[[], object]) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, action)
