"""A change to a repository, the same whether it came from git, a diff file or GitHub."""

from dataclasses import dataclass
from typing import Literal

FileStatus = Literal["added", "removed", "modified", "renamed"]


@dataclass(frozen=True, slots=True)
class FileChange:
    path: str
    status: FileStatus = "modified"
    # Hunks only, from the first "@@". None for a binary or huge file, or a pure rename.
    patch: str | None = None
    old_path: str | None = None
    # The blob id after the change; for a removed file, before it. None when unknown.
    blob: str | None = None
    # True when the text may have changed but GitHub sent no patch. `old_blob` is then the blob before, if known.
    patch_withheld: bool = False
    old_blob: str | None = None

    @property
    def paths(self) -> tuple[str, ...]:
        """Both names of a rename."""
        return (self.path, self.old_path) if self.old_path else (self.path,)


@dataclass(frozen=True, slots=True)
class Change:
    files: tuple[FileChange, ...]
    title: str = ""
    body: str = ""
    # False when GitHub cut the file list short.
    complete: bool = True

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(path for file in self.files for path in file.paths)
