"""Reads git diffs and plain unified diffs."""

import codecs
import re
from dataclasses import dataclass, field

from bot.detect.hunks import HUNK_HEADER, split_lines
from bot.errors import UserError
from bot.model.change import FileChange, FileStatus

_NO_FILE = "/dev/null"
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_QUOTED_PAIR = re.compile(rf'({_QUOTED}|[^"]+) ({_QUOTED})|({_QUOTED}) (.+)')
_INDEX = re.compile(r"index ([0-9a-f]+)\.\.([0-9a-f]+)")
_BINARY = re.compile(r"Binary files (.{1,4096}) and (.{1,4096}) differ")
_PREFIXES = {("a/", "b/"), ("b/", "a/"), ("i/", "w/"), ("c/", "w/"), ("c/", "i/"), ("o/", "w/"), ("1/", "2/")}


@dataclass(slots=True)
class _Section:
    """One file's part of a diff, as it is read."""

    old: str = ""
    new: str = ""
    from_git: bool = False
    status: FileStatus = "modified"
    # True once "rename" or "copy" lines have given names without prefixes.
    named: bool = False
    blobs: tuple[str, str] = ("", "")
    patch: list[str] = field(default_factory=list)

    def read_header(self, line: str) -> None:
        if line.startswith("new file mode"):
            self.status = "added"
        elif line.startswith("deleted file mode"):
            self.status = "removed"
        elif line.startswith(("rename from ", "copy from ")):
            self.old = _unquote(line.split(" ", 2)[2])
        elif line.startswith(("rename to ", "copy to ")):
            self.new, self.named = _unquote(line.split(" ", 2)[2]), True
            self.status = "renamed" if line.startswith("rename") else "added"
        elif index := _INDEX.match(line):
            self.blobs = (index[1], index[2])

    def read_names(self, old: str, new: str) -> None:
        if self.named:
            return
        if old == _NO_FILE:
            self.status, old = "added", new.replace("b/", "a/", new.startswith("b/"))
        elif new == _NO_FILE:
            self.status, new = "removed", old.replace("a/", "b/", old.startswith("a/"))
        if self.from_git and self.new and self.status != "modified":
            return
        self.old, self.new = (old[2:], new[2:]) if (old[:2], new[:2]) in _PREFIXES else (old, new)

    def finish(self) -> FileChange:
        if not self.new:
            raise UserError("The diff has a file header without a file name.")
        blob = self.blobs[self.status != "removed"]
        return FileChange(
            path=self.new.removeprefix("./"),
            status=self.status,
            patch="\n".join(self.patch) or None,
            old_path=self.old if self.status == "renamed" else None,
            blob=blob if blob.strip("0") else None,
        )


def parse_diff(text: str) -> tuple[FileChange, ...]:
    """The files of a diff. Text around it, as in a mailed patch, is skipped; an empty text has no files."""
    lines = split_lines(text.removeprefix("\ufeff"))
    sections: list[_Section] = []
    at = 0
    while at < len(lines):
        at = _read_next(lines, at, sections)
    if not sections and text.strip("\ufeff \t\r\n"):
        raise UserError("This is not a unified diff: it has no 'diff --git' or '---' and '+++' lines.")
    return tuple(section.finish() for section in sections)


def _read_next(lines: list[str], at: int, sections: list[_Section]) -> int:
    line = lines[at]
    in_git_header = bool(sections) and sections[-1].from_git and not sections[-1].patch
    if line.startswith("diff --git "):
        sections.append(_Section(from_git=True))
        sections[-1].read_names(*_git_names(line.removeprefix("diff --git ")))
    elif line.startswith(("diff --cc ", "diff --combined ")):
        raise UserError(f"Line {at + 1} starts a merge's combined diff. Compare the merge with one parent instead.")
    elif line.startswith("--- ") and at + 1 < len(lines) and lines[at + 1].startswith("+++ "):
        if not in_git_header:
            sections.append(_Section())
        sections[-1].read_names(_file_name(line), _file_name(lines[at + 1]))
        return at + 2
    elif line.startswith("@@ -"):
        if not sections:
            raise UserError(f"Line {at + 1} of the diff starts a hunk, but no file has been named.")
        end = _hunk_end(lines, at)
        sections[-1].patch += lines[at:end]
        return end
    elif in_git_header:
        sections[-1].read_header(line)
    elif binary := _BINARY.fullmatch(line):
        sections.append(_Section())
        sections[-1].read_names(binary[1], binary[2])
    return at + 1


def _hunk_end(lines: list[str], start: int) -> int:
    header = HUNK_HEADER.match(lines[start])
    if not header:
        raise UserError(f"Line {start + 1} of the diff is not a valid hunk header.")
    old, new = int(header[2] or 1), int(header[4] or 1)
    at = start + 1
    while at < len(lines) and (old > 0 or new > 0 or lines[at].startswith("\\")):
        mark = lines[at][:1] or " "  # Editors strip the space from an empty line of context.
        if mark not in " +-\\":
            break
        old -= mark in " -"
        new -= mark in " +"
        at += 1
    if old or new:
        raise UserError(f"The hunk at line {start + 1} of the diff does not have the lines that its header counts.")
    return at


def _git_names(names: str) -> tuple[str, str]:
    if quoted := '"' in names and _QUOTED_PAIR.fullmatch(names):
        return _unquote(quoted[1] or quoted[3]), _unquote(quoted[2] or quoted[4])
    # Names may hold spaces. Unless the file was renamed, which later lines say, they are equally long.
    middle = len(names) // 2
    return names[:middle], names[middle + 1 :]


def _file_name(line: str) -> str:
    return _unquote(line[4:].partition("\t")[0])


def _unquote(name: str) -> str:
    """Undoes git's quoting, which writes bytes outside ASCII in octal."""
    if len(name) < 2 or not name.startswith('"') or not name.endswith('"'):
        return name
    return re.sub(rb"\\([0-3][0-7]{2}|.)", _unescape, name[1:-1].encode(errors="replace")).decode(errors="replace")


def _unescape(found: re.Match[bytes]) -> bytes:
    if len(found[1]) == 3 or found[1] in b"abfnrtv":
        return codecs.decode(found[0], "unicode_escape").encode("latin-1")
    return found[1]
