"""The objects of a repository and its forks.

They stay in memory until something asks for a directory, so a test that never runs git never touches the disk.
"""

import re
import stat
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from dulwich.object_store import DiskObjectStore
from dulwich.objects import Blob, Commit, ObjectID, ShaFile, Tag, Tree

FILE, EXECUTABLE, SYMLINK, DIRECTORY, SUBMODULE = 0o100644, 0o100755, 0o120000, 0o040000, 0o160000
FULL_ID = re.compile(r"[0-9a-f]{40}")

T = TypeVar("T", bound=ShaFile)


class Entry(NamedTuple):
    mode: int
    sha: str


def object_id(sha: str) -> ObjectID:
    return ObjectID(sha.encode())


def text(raw: bytes) -> str:
    return raw.decode(errors="replace")


class Objects:
    def __init__(self) -> None:
        self._known: dict[bytes, ShaFile] = {}
        self._disk: DiskObjectStore | None = None
        self._ancestors: dict[str, frozenset[str]] = {}
        # Without these, listing a large tree takes longer than the latency that a benchmark asks for.
        self._entries: dict[str, dict[str, Entry]] = {}
        self._sizes: dict[str, int] = {}

    def __getitem__(self, sha: ObjectID) -> ShaFile:
        if sha not in self._known and self._disk is not None:
            self._known[sha] = self._disk[sha]
        return self._known[sha]

    def find(self, sha: str, kind: type[T]) -> T | None:
        try:
            found = self[object_id(sha)] if FULL_ID.fullmatch(sha) else None
        except KeyError:
            return None
        return found if isinstance(found, kind) else None

    def get(self, sha: str, kind: type[T]) -> T:
        found = self.find(sha, kind)
        if found is None:
            raise KeyError(f"no {kind.__name__.lower()} {sha}")
        return found

    def commit(self, sha: str) -> Commit:
        return self.get(sha, Commit)

    def blob(self, sha: str) -> bytes:
        return self.get(sha, Blob).data

    def size(self, blob: str) -> int:
        if blob not in self._sizes:
            self._sizes[blob] = len(self.blob(blob))
        return self._sizes[blob]

    def tree_of(self, commit: str) -> str:
        return text(self.commit(commit).tree)

    def parents(self, commit: str) -> list[str]:
        return [parent.decode() for parent in self.commit(commit).parents]

    def peel(self, sha: str) -> str:
        tag = self.find(sha, Tag)
        return self.peel(tag.object[1].decode()) if tag else sha

    def expand(self, prefix: str) -> str | None:
        """The one commit whose id starts with this."""
        start = prefix.encode()
        matches = [sha for sha, found in self._known.items() if sha.startswith(start) and isinstance(found, Commit)]
        return matches[0].decode() if len(matches) == 1 else None

    def directory(self, suggestion: Path) -> Path:
        """Where the objects are on disk. The first call writes them to `suggestion`."""
        if self._disk is None:
            self._disk = DiskObjectStore.init(suggestion)
            self._disk.add_objects([(found, None) for found in self._known.values()])
        return Path(self._disk.path)

    def close(self) -> None:
        if self._disk is not None:
            self._disk.close()

    def add(self, new: ShaFile) -> str:
        if new.id not in self._known:
            self._known[new.id] = new
            if self._disk is not None:
                self._disk.add_object(new)
        return new.id.decode()

    def add_blob(self, data: bytes) -> str:
        return self.add(Blob.from_string(data))

    def add_commit(
        self, tree: str, parents: Sequence[str], message: str, author: str, at: float, committer: str | None = None
    ) -> str:
        """`author` and `committer` are written "Name <address>"."""
        commit = Commit()
        commit.tree = object_id(tree)
        commit.parents = [object_id(parent) for parent in parents]
        commit.author, commit.committer = author.encode(), (committer or author).encode()
        commit.author_time = commit.commit_time = int(at)
        commit.author_timezone = commit.commit_timezone = 0
        commit.message = message.rstrip("\n").encode() + b"\n"
        return self.add(commit)

    def edit_tree(self, tree: str | None, edits: Mapping[str, Entry | None]) -> str:
        """The tree with these paths set, or removed where the entry is None."""
        entries = self.entries(tree) if tree else {}
        below: defaultdict[str, dict[str, Entry | None]] = defaultdict(dict)
        for path, entry in edits.items():
            name, slash, rest = path.partition("/")
            if slash:
                below[name][rest] = entry
            elif entry:
                entries[name] = entry
            else:
                entries.pop(name, None)
        for name, inner in below.items():
            old = entries.get(name)
            start = old.sha if old and old.mode == DIRECTORY else None
            edited = self.edit_tree(start, inner)
            if len(self.get(edited, Tree)):
                entries[name] = Entry(DIRECTORY, edited)
            elif start:
                del entries[name]
        result = Tree()
        for name, (mode, sha) in entries.items():
            result.add(name.encode(), mode, object_id(sha))
        return self.add(result)

    def entries(self, tree: str) -> dict[str, Entry]:
        if tree not in self._entries:
            items = self.get(tree, Tree).iteritems()
            self._entries[tree] = {text(name): Entry(mode, sha.decode()) for name, mode, sha in items}
        return dict(self._entries[tree])

    def walk(self, tree: str, prefix: str = "") -> Iterator[tuple[str, Entry]]:
        """Every entry below the tree, directories included."""
        for name, entry in self.entries(tree).items():
            yield prefix + name, entry
            if stat.S_ISDIR(entry.mode):
                yield from self.walk(entry.sha, f"{prefix}{name}/")

    def lookup(self, commit: str, path: str) -> Entry | None:
        entry = Entry(DIRECTORY, self.tree_of(commit))
        for name in filter(None, path.encode().split(b"/")):
            tree = self.find(entry.sha, Tree)
            if tree is None or name not in tree:
                return None
            mode, sha = tree[name]
            entry = Entry(mode, sha.decode())
        return entry

    def read(self, commit: str, path: str) -> bytes | None:
        entry = self.lookup(commit, path)
        return self.blob(entry.sha) if entry and entry.mode not in (DIRECTORY, SUBMODULE) else None

    def history(self, tip: str, without: str | None = None) -> list[str]:
        """The commits that `tip` reaches and `without` does not, parents before their children."""
        seen = set(self.ancestors(without)) if without else set()
        ordered: list[str] = []
        stack = [(tip, False)]
        while stack:
            sha, parents_done = stack.pop()
            if parents_done:
                ordered.append(sha)
            elif sha not in seen:
                seen.add(sha)
                stack.append((sha, True))
                stack.extend((parent, False) for parent in reversed(self.parents(sha)))
        return ordered

    def ancestors(self, commit: str) -> frozenset[str]:
        """Includes the commit itself."""
        if commit not in self._ancestors:
            self._ancestors[commit] = frozenset(self.history(commit))
        return self._ancestors[commit]

    def merge_base(self, one: str, other: str) -> str | None:
        common = self.ancestors(one) & self.ancestors(other)
        return next((sha for sha in reversed(self.history(other)) if sha in common), None)
