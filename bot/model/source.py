"""Where files come from: a git repository or GitHub's API."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

MAX_FILE_BYTES = 1_000_000
# One page of GitHub's list of commits.
MAX_FILE_COMMITS = 100


@dataclass(frozen=True, slots=True)
class TreeEntry:
    blob: str
    size: int
    mode: str = "100644"


@dataclass(frozen=True, slots=True)
class Tree:
    id: str
    # Every file by its full path. A submodule has mode 160000 and size 0.
    files: Mapping[str, TreeEntry]
    truncated: bool = False


# The id and time of the last commits that changed a file, without merges.
FileHistory = Mapping[str, int]
# `Source.histories` at the commit that a change starts from.
ReadHistories = Callable[[Sequence[str]], Awaitable[Mapping[str, FileHistory]]]


class BlobSource(Protocol):
    async def blob(self, blob: str) -> bytes | None:
        """A blob's content; None when it is missing or too large, which by default means over MAX_FILE_BYTES."""


class Source(BlobSource, Protocol):
    async def tree(self, commit: str) -> Tree:
        """Every file of a commit."""

    async def file(self, commit: str, path: str) -> bytes | None:
        """A file's content at a commit; None when it does not exist."""

    async def histories(self, commit: str, paths: Sequence[str]) -> Mapping[str, FileHistory]:
        """Each file's history up to and including a commit. One that cannot be read is left out."""
