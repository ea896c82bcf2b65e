"""Three-way merges of trees. A file that one side renamed and the other edited is a conflict."""

import difflib
from typing import cast

from dulwich.diff_tree import tree_changes
from dulwich.object_store import BaseObjectStore

from bot.sandbox.gitstore.diffs import is_binary
from bot.sandbox.gitstore.objects import SUBMODULE, Entry, Objects, object_id, text

# A path's entry before and after.
Changes = dict[str, tuple[Entry | None, Entry | None]]


def merge_commits(objects: Objects, ours: str, theirs: str) -> str | None:
    """The merged tree, or None on a conflict."""
    base = objects.merge_base(ours, theirs)
    return base and merge_trees(objects, *(objects.tree_of(commit) for commit in (base, ours, theirs)))


def merge_trees(objects: Objects, base: str, ours: str, theirs: str) -> str | None:
    if base == ours:
        return theirs
    our_changes = _changes(objects, base, ours)
    edits: dict[str, Entry | None] = {}
    for path, (original, their) in _changes(objects, base, theirs).items():
        our = our_changes[path][1] if path in our_changes else original
        if our in (original, their):
            edits[path] = their
        elif original and our and their and (merged := _merge_file(objects, original, our, their)):
            edits[path] = merged
        else:
            return None
    return objects.edit_tree(ours, edits)


def _changes(objects: Objects, old: str, new: str) -> Changes:
    found: Changes = {}
    for change in tree_changes(cast(BaseObjectStore, objects), object_id(old), object_id(new), change_type_same=True):
        before, after = (Entry(side.mode, side.sha.decode()) if side else None for side in (change.old, change.new))
        found[next(text(side.path) for side in (change.old, change.new) if side)] = (before, after)
    return found


def _merge_file(objects: Objects, base: Entry, ours: Entry, theirs: Entry) -> Entry | None:
    if SUBMODULE in (base.mode, ours.mode, theirs.mode):
        return None
    contents = [objects.blob(entry.sha) for entry in (base, ours, theirs)]
    if any(map(is_binary, contents)):
        return None
    lines, *sides = (content.splitlines(keepends=True) for content in contents)
    edits = {
        (start, end, b"".join(side[new_start:new_end]))
        for side in sides
        for tag, start, end, new_start, new_end in difflib.SequenceMatcher(None, lines, side).get_opcodes()
        if tag != "equal"
    }
    merged: list[bytes] = []
    position = -1
    for start, end, replacement in sorted(edits):
        if start <= position:  # as in git, edits that touch conflict
            return None
        merged += [*lines[max(position, 0) : start], replacement]
        position = end
    merged += lines[max(position, 0) :]
    return Entry(theirs.mode if ours.mode == base.mode else ours.mode, objects.add_blob(b"".join(merged)))
