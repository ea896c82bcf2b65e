"""Reads and parses files for the later steps of one analysis, once each and within a budget."""

import asyncio
from collections.abc import Iterable

from bot.detect.catalogue import Catalogue
from bot.detect.outline import ChangedLine, Outlines
from bot.model.change import FileChange
from bot.model.source import Source, Tree


class Reading:
    """A `Source` that keeps the blobs that pass through it."""

    def __init__(self, source: Source, catalogue: Catalogue) -> None:
        self._source = source
        self._blobs: dict[str, bytes | None] = {}
        self.outlines = Outlines(catalogue)

    async def tree(self, commit: str) -> Tree:
        return await self._source.tree(commit)

    async def file(self, commit: str, path: str) -> bytes | None:
        return await self._source.file(commit, path)

    async def blob(self, blob: str) -> bytes | None:
        if blob not in self._blobs:
            self._blobs[blob] = await self._source.blob(blob)
        return self._blobs[blob]

    async def fetch(self, blobs: Iterable[str | None], budget: int) -> None:
        """Read the first `budget` of these that are not read yet."""
        unread = dict.fromkeys(blob for blob in blobs if blob and blob not in self._blobs)
        await asyncio.gather(*map(self.blob, list(unread)[:budget]))

    def content(self, blob: str | None) -> bytes | None:
        """None unless it has been read."""
        return self._blobs.get(blob or "")

    def code_lines(self, file: FileChange) -> list[ChangedLine]:
        """The changed lines that are not comments or blank."""
        content = self.content(file.blob) if file.status in ("modified", "renamed") else None
        return [line for line in self.outlines.lines(file, content) if line.code]
