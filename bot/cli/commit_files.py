"""A commit's files, for the workflow reader."""

import asyncio
from collections.abc import Collection, Mapping

from bot.model.source import BlobSource, Tree


class CommitFiles:
    """Read it from a thread, as with `asyncio.to_thread`, since the event loop does the reading."""

    def __init__(self, source: BlobSource, tree: Tree, edited: Mapping[str, bytes] | None = None) -> None:
        """`edited` holds files of the work tree, which take the place of the commit's."""
        self._edited = edited or {}
        self._paths = tree.files.keys() | self._edited.keys()
        self._tree = tree
        self.read_through(source)

    def read_through(self, source: BlobSource) -> None:
        """Lets a reader outlive the source and the event loop that it began with."""
        self._source = source
        self._loop = asyncio.get_running_loop()

    @property
    def paths(self) -> Collection[str]:
        return self._paths

    def read(self, path: str) -> bytes | None:
        if path in self._edited:
            return self._edited[path]
        entry = self._tree.files.get(path)
        return asyncio.run_coroutine_threadsafe(self._source.blob(entry.blob), self._loop).result() if entry else None
