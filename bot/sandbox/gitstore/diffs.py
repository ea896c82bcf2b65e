"""The difference between two trees, with patches as GitHub gives them."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

from dulwich.diff_tree import RenameDetector, tree_changes
from dulwich.object_store import BaseObjectStore
from dulwich.objects import TreeEntry

from bot.sandbox.gitstore.objects import SUBMODULE, Entry, Objects, object_id, text

LARGEST_PATCH = 500_000
# Git's own test for a binary file is a NUL within this many bytes.
SNIFFED_BYTES = 8000
LINE = re.compile(r"[^\n]*\n|[^\n]+")


@dataclass(frozen=True, slots=True)
class FileDiff:
    status: str
    path: str
    old_path: str
    old: Entry | None
    new: Entry | None
    # None for a binary file, a huge change, or unchanged content.
    patch: str | None
    additions: int
    deletions: int


def diff_trees(objects: Objects, old_tree: str | None, new_tree: str) -> list[FileDiff]:
    store = cast(BaseObjectStore, objects)  # dulwich only looks objects up in it
    old_id = object_id(old_tree) if old_tree else None
    renames = RenameDetector(store, rename_threshold=50) if old_id else None
    files = [
        _file_diff(objects, None if change.type == "copy" else change.old, change.new)
        for change in tree_changes(store, old_id, object_id(new_tree), rename_detector=renames, change_type_same=True)
    ]
    return sorted(files, key=lambda file: file.path)


def _file_diff(objects: Objects, before: TreeEntry | None, after: TreeEntry | None) -> FileDiff:
    old, new = (Entry(side.mode, side.sha.decode()) if side else None for side in (before, after))
    paths = [text(side.path) for side in (before, after) if side]
    if old and new:
        status = "renamed" if paths[0] != paths[-1] else "changed" if old.sha == new.sha else "modified"
    else:
        status = "added" if new else "removed"
    lines = _patch_lines(_content(objects, old), _content(objects, new))
    patch = "".join(lines).removesuffix("\n")
    additions, deletions = (sum(line[0] == sign for line in lines) for sign in "+-")
    shown = patch if 0 < len(patch) <= LARGEST_PATCH else None
    return FileDiff(status, paths[-1], paths[0], old, new, shown, additions, deletions)


def _content(objects: Objects, entry: Entry | None) -> bytes:
    if entry is None:
        return b""
    return f"Subproject commit {entry.sha}\n".encode() if entry.mode == SUBMODULE else objects.blob(entry.sha)


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:SNIFFED_BYTES]


def _patch_lines(old: bytes, new: bytes) -> list[str]:
    if old == new or is_binary(old) or is_binary(new):
        return []
    return list(_hunks(LINE.findall(text(old)), LINE.findall(text(new))))


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    for line in list(difflib.unified_diff(old, new))[2:]:
        if line.startswith("@@"):
            first = int(re.split("[, ]", line)[1][1:])
            yield f"{line.rstrip()} {_heading(old, first - 1)}".rstrip() + "\n"
        elif line.endswith("\n"):
            yield line
        else:
            yield line + "\n"
            yield "\\ No newline at end of file\n"


def _heading(lines: list[str], before: int) -> str:
    """Git ends a hunk's header with the nearest line above it that starts like a name."""
    above = (lines[index] for index in range(before - 1, -1, -1))
    return next((line for line in above if line[0].isalpha() or line[0] in "_$"), "")[:80]


def unified_diff(files: list[FileDiff]) -> str:
    """The text of the diff media type."""
    return "".join(f"{line}\n" for file in files for line in _file_lines(file))


def _file_lines(file: FileDiff) -> Iterator[str]:
    old, new = file.old, file.new
    yield f"diff --git a/{file.old_path} b/{file.path}"
    if new and not old:
        yield f"new file mode {new.mode:o}"
    if old and not new:
        yield f"deleted file mode {old.mode:o}"
    if old and new and old.mode != new.mode:
        yield from (f"old mode {old.mode:o}", f"new mode {new.mode:o}")
    if file.status == "renamed":
        yield from (f"rename from {file.old_path}", f"rename to {file.path}")
    if old and new and old.sha == new.sha:
        return
    yield f"index {old.sha[:9] if old else '0' * 9}..{new.sha[:9] if new else '0' * 9}"
    source, target = f"a/{file.old_path}" if old else "/dev/null", f"b/{file.path}" if new else "/dev/null"
    if file.patch:
        yield from (f"--- {source}", f"+++ {target}", file.patch)
    else:
        yield f"Binary files {source} and {target} differ"
