"""Running git on other people's code: no outside config or programs, and limits on time, disk and output."""

import asyncio
import contextlib
import os
import signal
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bot.git.run import GitError, feed_git

# Nothing else of the server's environment, which holds its secrets, reaches git.
_INHERITED = ("PATH", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO")
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.attributesFile": os.devnull,
    "core.fsmonitor": "false",
    "core.bigFileThreshold": "16m",
    "credential.helper": "",
    "protocol.allow": "never",
    "protocol.http.allow": "always",
    "protocol.https.allow": "always",
    "http.followRedirects": "false",
    "fetch.recurseSubmodules": "false",
    "push.recurseSubmodules": "no",
    "gc.auto": "0",
    "maintenance.auto": "false",
}
_DISK_CHECK_SECONDS = 1.0


class LimitExceeded(GitError):
    """A limit on time, disk or output was passed. Trying again would not help."""


@dataclass(frozen=True, slots=True)
class Limits:
    # For all the commands of one clone together.
    seconds: float = 900
    disk_bytes: int = 4_000_000_000
    output_bytes: int = 32_000_000


@dataclass(frozen=True, slots=True)
class Output:
    status: int
    stdout: bytes
    stderr: str


class ConfinedGit:
    def __init__(self, folder: Path, limits: Limits) -> None:
        self._folder = folder
        self._limits = limits
        self._deadline = time.monotonic() + limits.seconds

    async def run(self, *args: str, settings: Mapping[str, str], stdin: bytes = b"") -> Output:
        try:
            # Its own process group, so that the helpers it starts end with it.
            process = await asyncio.create_subprocess_exec(
                "git",
                *args,
                cwd=self._folder,
                env=_environment(self._folder, {**_SETTINGS, **settings}),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            raise LimitExceeded(f"git cannot be run on the server: {error.strerror}") from error
        reading = asyncio.ensure_future(self._collect(process, stdin))
        try:
            while not (await asyncio.wait([reading], timeout=min(_DISK_CHECK_SECONDS, self._seconds_left())))[0]:
                await self.check_disk()
            return reading.result()
        finally:
            if not reading.done():
                _kill(process)
                await asyncio.gather(reading, return_exceptions=True)

    async def check_disk(self) -> None:
        if await asyncio.to_thread(_size, self._folder) > self._limits.disk_bytes:
            raise LimitExceeded(f"the clone needs more than {self._limits.disk_bytes / 1e6:g} MB of disk")

    def _seconds_left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise LimitExceeded(f"git did not finish within {self._limits.seconds:g} seconds")
        return left

    async def _collect(self, process: asyncio.subprocess.Process, stdin: bytes) -> Output:
        assert process.stdout and process.stderr
        feed_git(process, stdin)
        stdout, stderr = await asyncio.gather(self._read(process, process.stdout), self._read(process, process.stderr))
        status = await process.wait()
        if max(len(stdout), len(stderr)) > self._limits.output_bytes:
            raise LimitExceeded(f"the change is larger than {self._limits.output_bytes / 1e6:g} MB")
        return Output(status, stdout, stderr.decode(errors="replace"))

    async def _read(self, process: asyncio.subprocess.Process, stream: asyncio.StreamReader) -> bytes:
        data = bytearray()
        while chunk := await stream.read(1 << 16):
            if len(data) <= self._limits.output_bytes:
                data += chunk
            else:
                _kill(process)
        return bytes(data)


def _environment(folder: Path, settings: Mapping[str, str]) -> dict[str, str]:
    """Settings travel in the environment, so that a token is neither in a process list nor on disk."""
    env = {name: value for name, value in os.environ.items() if name.upper() in _INHERITED}
    env |= {"HOME": str(folder), "GIT_DIR": str(folder), "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    env |= {"GIT_ATTR_NOSYSTEM": "1", "GIT_NO_REPLACE_OBJECTS": "1", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
    for index, (key, value) in enumerate(settings.items()):
        env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return env | {"GIT_CONFIG_COUNT": str(len(settings))}


def _kill(process: asyncio.subprocess.Process) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def _size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            # git renames and deletes files while it works.
            with contextlib.suppress(FileNotFoundError):
                total += Path(parent, name).lstat().st_size
    return total
