"""Finds and reads the repository's scripts."""

import posixpath
from collections import defaultdict

from cachetools import LRUCache
from propcache import cached_property

from bot.workflows.files import Files
from bot.workflows.planned import UNKNOWN_TEXT
from bot.workflows.shell.builtins import within
from bot.workflows.shell.parser import MAX_SCRIPT_CHARS

SHELL_SUFFIXES = (".sh", ".bash", ".zsh", ".ps1", ".bat", ".cmd", ".sbatch", ".slurm")
_CACHED_CHARS = 4_000_000


class ScriptFinder:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._texts: LRUCache[str, str] = LRUCache(_CACHED_CHARS, getsizeof=lambda text: len(text) + 100)

    def find(self, written: str, folder: str, caller: str = "") -> str | None:
        """The repository's file that a command names. A job may have put the repository in any folder."""
        paths = self._files.paths
        written = written.replace("\\", "/")
        for start in (folder, "", posixpath.dirname(caller)):
            if (path := within(start, written)) in paths:
                return path
        parts = within(folder, written).split("/")
        is_script = written.endswith((*SHELL_SUFFIXES, ".py"))
        for start_at in range(1, min(len(parts) - (not is_script), 8)):
            if (path := "/".join(parts[start_at:])) in paths:
                return path
        if is_script and UNKNOWN_TEXT in written:
            ending = "/" + within("", written).lstrip("./")
            found = [path for path in self._by_name.get(parts[-1], ()) if path.endswith(ending)]
            return found[0] if len(found) == 1 else None
        return None

    def exists(self, path: str) -> bool:
        return path in self._files.paths

    def read(self, path: str) -> str | None:
        """None when it is too large, or is no text."""
        if path not in self._texts:
            data = self._files.read(path)
            readable = data is not None and len(data) <= MAX_SCRIPT_CHARS and b"\0" not in data
            self._texts[path] = data.decode("utf-8-sig", "replace") if data is not None and readable else "\0"
        return None if (text := self._texts[path]) == "\0" else text

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self._files.paths:
            if path.endswith((*SHELL_SUFFIXES, ".py")):
                found[path.rpartition("/")[2]].append(path)
        return found
