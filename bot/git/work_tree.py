"""The files of a diff that is not committed yet."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from bot.git.source import GitSource
from bot.model.change import FileChange
from bot.model.source import MAX_FILE_BYTES, FileHistory, Tree


class WorkTreeSource:
    """A repository's objects, and also those of a diff's files that only the work tree has."""

    def __init__(self, source: GitSource, files: Iterable[FileChange]) -> None:
        self._source = source
        self._paths = {file.blob: source.work_tree / file.path for file in files if source.work_tree}

    async def tree(self, commit: str) -> Tree:
        return await self._source.tree(commit)

    async def file(self, commit: str, path: str) -> bytes | None:
        return await self._source.file(commit, path)

    async def histories(self, commit: str, paths: Sequence[str]) -> Mapping[str, FileHistory]:
        return await self._source.histories(commit, paths)

    async def blob(self, blob: str) -> bytes | None:
        content = await self._source.blob(blob)
        return _read_if_same(self._paths[blob], blob) if content is None and blob in self._paths else content


def _read_if_same(path: Path, blob: str) -> bytes | None:
    try:
        if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
            return None
        content = path.read_bytes()
    except (OSError, ValueError):
        return None
    # git may convert line ends as it stores a file, and names objects with either hash.
    for stored in (content, content.replace(b"\r\n", b"\n")):
        data = b"blob %d\0%b" % (len(stored), stored)
        if any(hashlib.new(name, data).hexdigest().startswith(blob) for name in ("sha1", "sha256")):
            return stored
    return None
