"""Run git so that neither the user's settings nor the environment change its answers."""

import asyncio
import os
import signal
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from bot.errors import UserError

TIMEOUT_SECONDS = 300.0
# This variable says where git's own programs are. Other GIT_* variables could change its output, so they are dropped.
_KEPT_VARIABLES = ("GIT_EXEC_PATH",)
_ISOLATION = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
}


class GitError(UserError):
    """git failed. The message is its most telling line; `stderr` has the rest."""

    def __init__(self, message: str, status: int | None = None, stderr: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.stderr = stderr


async def start_git(
    *args: str,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    user_config: bool = False,
    stderr: int = asyncio.subprocess.PIPE,
) -> asyncio.subprocess.Process:
    inherited = {name: value for name, value in os.environ.items() if _is_inherited(name, user_config)}
    isolation = {} if user_config else _ISOLATION
    try:
        return await asyncio.create_subprocess_exec(
            "git",
            *args,
            cwd=cwd,
            env={**inherited, **isolation, "LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", **(env or {})},
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=stderr,
            limit=1 << 20,
        )
    except OSError as error:
        raise GitError(f"cannot run git: {error.strerror}: {error.filename}") from error


async def run_git(
    *args: str,
    cwd: Path | None = None,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    user_config: bool = False,
    timeout: float = TIMEOUT_SECONDS,
) -> bytes:
    """git's standard output. Put "--end-of-options" before any argument that comes from outside."""
    process = await start_git(*args, cwd=cwd, env=env, user_config=user_config)
    feed_git(process, stdin)
    try:
        output, errors = await asyncio.wait_for(process.communicate(), timeout)
    except TimeoutError:
        raise GitError(f"git did not finish within {timeout:g} seconds") from None
    finally:
        await stop_git(process)
    if process.returncode:
        stderr = errors.decode(errors="replace")
        raise GitError(_telling_line(stderr) or f"git exited with {process.returncode}", process.returncode, stderr)
    return output


def feed_git(process: asyncio.subprocess.Process, stdin: bytes) -> None:
    """A quick command may have ended already, and uvloop raises on a write to its closed pipe."""
    if process.stdin and not process.stdin.is_closing():
        process.stdin.write(stdin)
        process.stdin.close()


async def stop_git(process: asyncio.subprocess.Process) -> None:
    if process.returncode is not None:
        return
    with suppress(ProcessLookupError):
        # Process.terminate() polls first, which can reap the child behind the event loop's back.
        os.kill(process.pid, signal.SIGTERM)
    # Draining the pipes lets the transport close even when output was left unread.
    await process.communicate()


def _is_inherited(name: str, user_config: bool) -> bool:
    if user_config and name.startswith(("GIT_CONFIG", "GIT_CEILING")):
        return True
    return not name.startswith("GIT_") or name in _KEPT_VARIABLES


def _telling_line(stderr: str) -> str:
    lines = [line for line in stderr.splitlines() if line.strip()]
    fatal = [line for line in lines if line.startswith(("fatal: ", "error: "))]
    return fatal[0].partition(": ")[2] if fatal else "".join(lines[-1:])
