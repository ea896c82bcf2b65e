"""`python -m bot.sandbox`: the sandbox on the real clock, for a bot in another process."""

import asyncio
import contextlib
import shlex
import signal
import sys
from typing import Annotated

import typer

from bot.clock import SystemClock
from bot.sandbox import Refusal, World


async def serve(port: int, webhook_url: str | None) -> None:
    stopped = asyncio.Event()
    with contextlib.suppress(NotImplementedError):  # Windows
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopped.set)
    async with World(SystemClock(), port=port) as world:
        await world.create_repo(install=webhook_url is not None)
        world.connect(webhook_url)
        print(f"# Open pull requests at {world.url}/ after starting the bot with:")
        for name, value in (world.environment() if webhook_url else {"GITHUB_API_URL": world.url}).items():
            print(f"export {name}={shlex.quote(value)}")
        sys.stdout.flush()
        await stopped.wait()


def command(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 3001,
    webhook_url: Annotated[
        str | None, typer.Option(help="Skip the bot's set-up: install an App that sends its webhooks here.")
    ] = None,
) -> None:
    """Run a local GitHub with one repository. It forgets everything when it stops."""
    try:
        asyncio.run(serve(port, webhook_url))
    except OSError as error:
        sys.exit(f"cannot listen on port {port}: {error.strerror}")
    except Refusal as refusal:
        sys.exit(refusal.body["message"])


if __name__ == "__main__":
    typer.run(command)
