"""What a tree's paths say, before any file is read."""

import asyncio
import posixpath
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Self

from bot.detect.catalogue import Catalogue
from bot.detect.filekinds import is_test
from bot.detect.profile.kinds import counts, folder_of, is_compiled, is_shader
from bot.model.source import Tree

_MAX_NAMESAKES = 200


class TreeSurvey:
    def __init__(self) -> None:
        # Each of the project's own files, in order of path, and the backends that it belongs to.
        self.owners: dict[str, tuple[str, ...]] = {}
        # Compiled files outside tests and examples; the key None holds those of no backend.
        self.sources: dict[str | None, list[str]] = defaultdict(list)
        self._by_name: dict[str, list[str]] = defaultdict(list)

    @classmethod
    async def of(cls, tree: Tree, catalogue: Catalogue) -> Self:
        survey = cls()
        for number, (path, entry) in enumerate(sorted(tree.files.items())):
            if entry.mode.startswith("100") and counts(path):
                survey._add(path, catalogue.backends_of_path(path))
            if number % 200 == 0:
                await asyncio.sleep(0)  # A huge tree must not hold up the server.
        return survey

    def _add(self, path: str, owners: tuple[str, ...]) -> None:
        self.owners[path] = owners
        if is_compiled(path) and not is_test(path):
            self._by_name[posixpath.basename(path)].append(path)
            for owner in owners or (None,):
                self.sources[owner].append(path)

    def locate(self, name: str, seen_in: str, *, system: bool = False) -> str | None:
        """Finds the file that `name` refers to: the one beside `seen_in`, or else the nearest path with that ending.

        `system` marks a name in angle brackets, since <math.h> is not the project's own math.h.
        """
        beside = posixpath.normpath(posixpath.join(folder_of(seen_in), name))
        if not system and beside in self.owners:
            return beside
        ending = "/" + posixpath.normpath(name).replace("../", "").lstrip("/")
        if system and "/" not in name:
            ending = "/include" + ending
        namesakes = self._by_name.get(posixpath.basename(name), [])[:_MAX_NAMESAKES]
        candidates = (path for path in namesakes if f"/{path}".endswith(ending))
        return max(candidates, key=lambda path: len(posixpath.commonprefix([path, seen_in])), default=None)


def spread(paths: Iterable[str], tree: Tree) -> list[str]:
    """The files likeliest to show what a backend includes: a large one of each folder in turn, shaders last.

    The order rests on names and rough sizes, so neighbouring trees read nearly the same files and share a cache.
    """

    def promise(path: str) -> tuple[int, int]:
        return -(tree.files[path].size.bit_length() // 3), zlib.crc32(path.encode(errors="replace"))

    turns: Counter[str] = Counter()
    ranks = {}
    for position, path in enumerate(sorted(paths, key=promise)):
        ranks[path] = (is_shader(path), turns[folder_of(path)] + path.count("/"), position)
        turns[folder_of(path)] += 1
    return sorted(ranks, key=ranks.__getitem__)
