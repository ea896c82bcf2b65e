"""What a commit does to files, written as a mapping from path to content."""

from collections.abc import Mapping
from dataclasses import dataclass

from bot.sandbox.gitstore.objects import EXECUTABLE, FILE, Entry, Objects


@dataclass(frozen=True)
class Rename:
    """Moves `source` to the path that this is the value of, with new content if given."""

    source: str
    content: str | bytes | None = None


@dataclass(frozen=True)
class Executable:
    content: str | bytes


# None deletes the file. An Entry goes into the tree as it is, which makes a symbolic link or a submodule.
Files = Mapping[str, str | bytes | Rename | Executable | Entry | None]


def apply_files(objects: Objects, parent: str | None, files: Files) -> str:
    """The tree of commit `parent` with the files changed."""

    def store(mode: int, content: str | bytes) -> Entry:
        return Entry(mode, objects.add_blob(content.encode() if isinstance(content, str) else content))

    def existing(path: str) -> Entry:
        entry = objects.lookup(parent, path) if parent else None
        if entry is None:
            raise ValueError(f"cannot rename or delete {path}: there is no such file")
        return entry

    edits: dict[str, Entry | None] = {}
    for path, value in files.items():
        if isinstance(value, Rename):
            moved = existing(value.source)
            edits.setdefault(value.source, None)
            edits[path] = moved if value.content is None else store(moved.mode, value.content)
        elif isinstance(value, Executable):
            edits[path] = store(EXECUTABLE, value.content)
        elif isinstance(value, str | bytes):
            edits[path] = store(FILE, value)
        elif value is None:
            existing(path)
            edits[path] = None
        else:
            edits[path] = value
    return objects.edit_tree(objects.tree_of(parent) if parent else None, edits)
