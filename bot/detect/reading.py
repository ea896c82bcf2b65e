"""Reads and parses files for the later steps of one analysis, once each and within a budget."""

import asyncio
from collections.abc import Iterable

from bot.detect.catalogue import Catalogue
from bot.detect.outline import ChangedLine, Outlines
from bot.model.change import FileChange
from bot.model.source import BlobSource

# For the changed files of one change: to see the conditions outside their hunks, and to make withheld patches.
MAX_FILES_READ = 300
MAX_BYTES_READ = 32_000_000
_READS_AT_ONCE = 20


class Reading:
    """Without a source, no blob can be read."""

    def __init__(self, source: BlobSource | None, catalogue: Catalogue) -> None:
        self._source = source
        self._blobs: dict[str, bytes | None] = {}
        self._bytes = 0
        self.outlines = Outlines(catalogue)

    async def fetch_changed(self, blobs: Iterable[str | None]) -> None:
        """Reads these in order, until the change's budget is spent."""
        unread = self._unread(blobs)
        while unread and self._bytes < MAX_BYTES_READ and (room := MAX_FILES_READ - len(self._blobs)) > 0:
            count = min(room, _READS_AT_ONCE)
            await self.fetch(unread, count)
            del unread[:count]

    def why_unread(self, *blobs: str | None) -> str:
        if self._source and any(blob and blob not in self._blobs for blob in blobs):
            return f"past the limit of {MAX_FILES_READ} files or {MAX_BYTES_READ // 10**6} MB for one change"
        return "too large, or not available"

    async def fetch(self, blobs: Iterable[str | None], budget: int) -> None:
        """Read the first `budget` of these that are not read yet."""
        await asyncio.gather(*map(self._read, self._unread(blobs)[:budget]))

    def _unread(self, blobs: Iterable[str | None]) -> list[str]:
        return list(dict.fromkeys(blob for blob in blobs if blob and blob not in self._blobs))

    async def _read(self, blob: str) -> None:
        data = self._blobs[blob] = await self._source.blob(blob) if self._source else None
        self._bytes += len(data or b"")

    def content(self, blob: str | None) -> bytes | None:
        """None unless it has been read."""
        return self._blobs.get(blob or "")

    def code_lines(self, file: FileChange) -> list[ChangedLine]:
        """The changed lines that are not comments or blank."""
        content = self.content(file.blob) if file.status in ("modified", "renamed") else None
        return [line for line in self.outlines.lines(file, content) if line.code]
