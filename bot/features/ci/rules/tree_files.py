"""The files of one tree after another, for a workflow reader that is kept between pull requests."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Self

from bot.workflows.shell.scripts import SHELL_SUFFIXES
from bot.workflows.workflow import is_workflow_path

_PACKAGE_FILES = ("/__init__.py", "/setup.py", "/pyproject.toml")
_SEARCHED_FOR = (".yml", ".yaml", *SHELL_SUFFIXES, *_PACKAGE_FILES)


@dataclass(frozen=True, slots=True)
class Listing:
    # Path -> blob id.
    blobs: Mapping[str, str]
    workflows: frozenset[str]
    # The paths that a reader finds by going through the whole list: workflows, shell scripts and packages.
    searched: frozenset[str]
    # The blobs of the workflows and shell scripts. Trees that have the same ones can mostly share a reader.
    automation: frozenset[str]
    # False when GitHub cut the list short, so that a file may exist although it is not here.
    has_all_files: bool = True
    has_all_workflows: bool = True

    @classmethod
    def of(cls, blobs: Mapping[str, str], *, has_all_files: bool = True, has_all_workflows: bool = True) -> Self:
        paths = [path for path in blobs if path.endswith(_SEARCHED_FOR)]
        workflows = frozenset(filter(is_workflow_path, paths))
        programs = workflows.union(path for path in paths if path.endswith(SHELL_SUFFIXES))
        packages = (path for path in paths if path.endswith(_PACKAGE_FILES) and path.count("/") < 3)
        automation = frozenset(blobs[path] for path in programs)
        return cls(blobs, workflows, programs.union(packages), automation, has_all_files, has_all_workflows)


class TreeFiles(Collection[str]):
    """Remembers what its reader has read or looked for, so that it can serve any tree that gives the same answers."""

    def __init__(self, listing: Listing) -> None:
        self._searched = listing.searched
        self._read: dict[str, str | None] = {}
        self._looked_for: dict[str, bool] = {}
        self._blobs: Mapping[str, str] = {}
        self._fetch: Callable[[str], bytes | None] | None = None

    def fits(self, listing: Listing) -> bool:
        return (
            listing.searched == self._searched
            and all(listing.blobs.get(path) == blob for path, blob in self._read.items())
            and all((path in listing.blobs) == exists for path, exists in self._looked_for.items())
        )

    def point_at(self, blobs: Mapping[str, str], fetch: Callable[[str], bytes | None] | None) -> None:
        self._blobs, self._fetch = blobs, fetch

    @property
    def paths(self) -> Collection[str]:
        return self

    def read(self, path: str) -> bytes | None:
        if self._fetch is None:
            raise RuntimeError("a CiReader was used outside ask_workflows")
        blob = self._read[path] = self._blobs.get(path)
        return self._fetch(blob) if blob else None

    def __contains__(self, path: object) -> bool:
        exists = self._looked_for[str(path)] = path in self._blobs
        return exists

    def __iter__(self) -> Iterator[str]:
        return iter(self._blobs)

    def __len__(self) -> int:
        return len(self._blobs)
