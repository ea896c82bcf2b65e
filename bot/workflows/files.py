"""The files of a repository at one commit."""

from collections.abc import Collection, Mapping
from typing import Protocol


class Files(Protocol):
    @property
    def paths(self) -> Collection[str]:
        """Every file. Use it only to list the workflows and to find a script by its base name."""

    def read(self, path: str) -> bytes | None:
        """None when the file is missing or too large. Reading a file that exists may cost an API request."""


class MemoryFiles:
    def __init__(self, contents: Mapping[str, bytes]) -> None:
        self._contents = contents

    @property
    def paths(self) -> Collection[str]:
        return self._contents.keys()

    def read(self, path: str) -> bytes | None:
        return self._contents.get(path)
