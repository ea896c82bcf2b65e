"""The refs of one repository, and the bare directory through which real git shares them."""

from collections import defaultdict
from pathlib import Path

from dulwich.refs import DiskRefsContainer, Ref

from bot.sandbox.gitstore.objects import Objects, object_id

# Forks share one object directory, so git must never collect garbage in it.
CONFIG = "[core]\n\trepositoryformatversion = 0\n\tbare = true\n[gc]\n\tauto = 0\n[receive]\n\tautogc = false\n"

# A ref's name, and its commit before and after; None where it did not exist.
Move = tuple[str, str | None, str | None]


class Refs:
    def __init__(self, objects: Objects, directory: Path, default_branch: str) -> None:
        self.all: dict[str, str] = {}
        # Where each ref has pointed, oldest first. None stands for a deletion.
        self.history = defaultdict[str, list[str | None]](list)
        self._objects = objects
        self._directory = directory
        self._default_branch = default_branch
        self._disk: DiskRefsContainer | None = None

    def under(self, prefix: str) -> dict[str, str]:
        return {name.removeprefix(prefix): sha for name, sha in sorted(self.all.items()) if name.startswith(prefix)}

    def set(self, name: str, sha: str | None) -> None:
        if sha != self.all.get(name):
            self.history[name].append(sha)
        if sha:
            self.all[name] = sha
        else:
            self.all.pop(name, None)
        if self._disk is None:
            return
        if sha:
            self._disk[Ref(name.encode())] = object_id(sha)
        else:
            del self._disk[Ref(name.encode())]

    def directory(self) -> Path:
        """The bare repository, written on first use and kept current from then on."""
        if self._disk is None:
            (self._directory / "refs").mkdir(parents=True)
            (self._directory / "HEAD").write_text(f"ref: refs/heads/{self._default_branch}\n")
            (self._directory / "config").write_text(CONFIG)
            own = self._directory / "objects"
            shared = self._objects.directory(own)
            if shared != own:
                own.symlink_to(shared)
            self._disk = DiskRefsContainer(self._directory)
            for name, sha in list(self.all.items()):
                self.set(name, sha)
        return self._directory

    def reload(self) -> list[Move]:
        """Reads back the refs that real git changed on disk."""
        if self._disk is None:
            return []
        before = self.all
        self.all = {name.decode(): sha.decode() for name, sha in self._disk.as_dict().items() if name != b"HEAD"}
        names = sorted(before.keys() | self.all.keys())
        moved = [name for name in names if before.get(name) != self.all.get(name)]
        for name in moved:
            self.history[name].append(self.all.get(name))
        return [(name, before.get(name), self.all.get(name)) for name in moved]
