"""One installation's replies, kept so that asking again is answered by a 304, which costs no quota."""

import zlib
from dataclasses import dataclass

from cachetools import LRUCache

from bot.github.transport import Reply, Request

MAX_CACHE_BYTES = 8 << 20
# Python's own cost of an entry and its key.
ENTRY_OVERHEAD = 600


@dataclass(frozen=True, slots=True)
class Saved:
    etag: str
    link: str
    # Compressed bytes are a small part of the decoded JSON's size, and no caller can alter them.
    packed: bytes

    def reply(self) -> Reply:
        return Reply(304, {"link": self.link}, zlib.decompress(self.packed))


class EtagCache:
    def __init__(self, max_bytes: int = MAX_CACHE_BYTES) -> None:
        self._saved: LRUCache[tuple[str, str], Saved] = LRUCache(max_bytes, getsizeof=_size)

    def get(self, request: Request) -> Saved | None:
        return self._saved.get((request.accept, str(request.url)))

    def put(self, request: Request, reply: Reply) -> None:
        key = (request.accept, str(request.url))
        self._saved.pop(key, None)
        if etag := reply.headers.get("etag"):
            saved = Saved(etag, reply.headers.get("link", ""), zlib.compress(reply.body, 1))
            if _size(saved) <= self._saved.maxsize / 4:
                self._saved[key] = saved


def _size(saved: Saved) -> int:
    return len(saved.packed) + len(saved.link) + ENTRY_OVERHEAD
