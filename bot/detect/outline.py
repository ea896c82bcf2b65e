"""Each changed line of a file, with the conditions and blocks around it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from bot.detect.catalogue import Catalogue
from bot.detect.comments import without_comments
from bot.detect.conditions import Scope, narrow
from bot.detect.directives import Directives
from bot.detect.filekinds import Language, language_of
from bot.detect.hunks import Excerpt, Hunk, parse_hunks, rebuild_old, split_lines
from bot.detect.indentation import NO_ENCLOSURE, Enclosure, Indentation
from bot.detect.ownership import home_of
from bot.model.change import FileChange

# The rest of a longer line is not read: it is data or minified code.
MAX_LINE_LENGTH = 2000
# Reading this far past the last changed line finishes the statement that it starts.
_LINES_PAST_THE_CHANGE = 40


class Passage:
    """Consecutive lines of one side of a file: from its top when it was read, otherwise a hunk."""

    def __init__(
        self, lines: list[str], start: int, language: Language, catalogue: Catalogue, known: Sequence[str] = ()
    ) -> None:
        """`known` holds the first lines with comments already removed, reused from the other side of the diff."""
        self.start = start
        self.code = [*known, *without_comments(lines[len(known) :], language)]
        self.directives = Directives(self.code, language, catalogue)
        self.indentation = Indentation(self.code, language, catalogue)
        self._template = Directives(self.code, "jinja", catalogue) if "{%" in "".join(lines) else None
        self._catalogue = catalogue

    def guard_at(self, index: int) -> Scope:
        scope = self.directives.scope_at(index)
        return narrow(self._template.scope_at(index), scope, self._catalogue) if self._template else scope

    def is_directive(self, index: int) -> bool:
        return self.directives.is_directive(index) or bool(self._template and self._template.is_directive(index))

    def release(self) -> None:
        """Frees the parsed file. Its changed lines keep what the steps after the scan need."""
        del self.code, self.directives, self.indentation, self._template


class ChangedLine(NamedTuple):
    number: int
    added: bool
    text: str
    # Without comments, so it may be empty.
    code: str
    # Identifies the edit. Removed lines share it with the added lines that replace them.
    edit: tuple[int, int]
    guard: Scope
    is_directive: bool
    enclosure: Enclosure
    passage: Passage

    @property
    def signed_number(self) -> int:
        """Negative for a removed line."""
        return self.number if self.added else -self.number


def edits_of(lines: Iterable[ChangedLine]) -> list[list[ChangedLine]]:
    edits: dict[tuple[int, int], list[ChangedLine]] = defaultdict(list)
    for line in lines:
        edits[line.edit].append(line)
    return list(edits.values())


class Outlines:
    """Keeps each file's changed lines for the later steps of one analysis."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._lines: dict[tuple[FileChange, bool], list[ChangedLine]] = {}

    def lines(self, file: FileChange, content: bytes | None) -> list[ChangedLine]:
        key = (file, content is None)
        if key not in self._lines:
            self._lines[key] = changed_lines(file, content, self._catalogue)
        return self._lines[key]


def changed_lines(file: FileChange, content: bytes | None, catalogue: Catalogue) -> list[ChangedLine]:
    """Added lines, then removed ones. `content` is the file after the change, when it was read."""
    hunks = parse_hunks(file.patch or "")
    new = split_lines(content.decode("utf-8-sig", "replace")) if content is not None else None
    old = rebuild_old(new, hunks) if new is not None else None
    added = list(
        _read_side(file.path, [hunk.new for hunk in hunks], None if old is None else new, catalogue, added=True)
    )
    known = _common_top(added[0].passage, old, hunks[0]) if added and old and language_of(file.path) == "c" else ()
    return [*added, *_read_side(file.path, [hunk.old for hunk in hunks], old, catalogue, added=False, known=known)]


def _common_top(new: Passage, old: list[str], first: Hunk) -> list[str]:
    """Returns the code above the first hunk that both sides share. It ends at a statement outside any comment."""
    for index in reversed(range(min(first.old.start - 1, len(new.code)) if new.start == 1 else 0)):
        if new.code[index] == old[index] and old[index].endswith((";", "}")):
            return new.code[: index + 1]
    return []


def _read_side(
    path: str,
    excerpts: list[Excerpt],
    whole: list[str] | None,
    catalogue: Catalogue,
    *,
    added: bool,
    known: Sequence[str] = (),
) -> Iterator[ChangedLine]:
    last = max((excerpt.changed[-1] for excerpt in excerpts if excerpt.changed), default=None)
    if last is None:
        return
    language = language_of(path)
    # In a backend's own file, enclosing blocks cannot change a line's owner, unless another backend borrows the file.
    blocks = home_of(path, catalogue) <= catalogue.lenders
    file = _from_top(whole, last, language, catalogue, known) if whole else None
    for position, excerpt in enumerate(excerpts):
        if not excerpt.changed:
            continue
        lines = [excerpt.lines[0].removeprefix("\ufeff"), *excerpt.lines[1:]]
        passage = file or Passage(lines, excerpt.start, language, catalogue)
        for count, number in enumerate(excerpt.changed):
            index, offset = number - passage.start, number - excerpt.start
            text, code = lines[offset][:MAX_LINE_LENGTH].strip(), passage.code[index][:MAX_LINE_LENGTH].strip()
            guard, is_directive = passage.guard_at(index), passage.is_directive(index)
            enclosure = passage.indentation.enclosure_at(index) if code and blocks else NO_ENCLOSURE
            edit = (position, offset - count)
            yield ChangedLine(number, added, text, code, edit, guard, is_directive, enclosure, passage)


def _from_top(
    lines: list[str], last: int, language: Language, catalogue: Catalogue, known: Sequence[str]
) -> Passage | None:
    """Parses the file from its top to just past the change. Returns None if an #endif is missing."""
    for end in sorted({min(last + _LINES_PAST_THE_CHANGE, len(lines)), len(lines)}):
        passage = Passage(lines[:end], 1, language, catalogue, known)
        if not passage.directives.ends_in_backend_guard:
            return passage if end < len(lines) or not passage.directives.unclosed else None
    return None
