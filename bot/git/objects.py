"""Read many objects through one long-lived `git cat-file`."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bot.git.run import stop_git

_CHUNK_BYTES = 1 << 20


@dataclass(frozen=True, slots=True)
class GitObject:
    id: str
    type: str
    # None when the object is over the size limit.
    data: bytes | None


class ObjectReader:
    def __init__(self, start: Callable[[], Awaitable[asyncio.subprocess.Process]]) -> None:
        self._start = start
        self._process: asyncio.subprocess.Process | None = None
        self._lock = asyncio.Lock()

    async def read(self, name: str, limit: int) -> GitObject | None:
        """None when the repository has no such object."""
        # git would read these as the end of the request.
        if not name or any(character in name for character in "\n\r\0"):
            return None
        async with self._lock:
            self._process = self._process or await self._start()
            try:
                return await _request(self._process, name, limit)
            except (asyncio.IncompleteReadError, ConnectionError):
                # git exits on some missing or damaged objects; the next read starts it again.
                await self.close()
                return None
            except asyncio.CancelledError:
                # Half a reply is still in the pipe.
                await self.close()
                raise

    async def close(self) -> None:
        process, self._process = self._process, None
        if process:
            await stop_git(process)


async def _request(process: asyncio.subprocess.Process, name: str, limit: int) -> GitObject | None:
    assert process.stdin and process.stdout
    process.stdin.write(name.encode(errors="surrogateescape") + b"\n")
    await process.stdin.drain()
    header = (await process.stdout.readuntil(b"\n")).split()
    if len(header) != 3 or not header[2].isdigit():
        return None
    object_id, object_type, size = header[0].decode(), header[1].decode(), int(header[2])
    if size <= limit:
        return GitObject(object_id, object_type, (await process.stdout.readexactly(size + 1))[:-1])
    for offset in range(0, size + 1, _CHUNK_BYTES):
        await process.stdout.readexactly(min(_CHUNK_BYTES, size + 1 - offset))
    return GitObject(object_id, object_type, None)
