"""Each changed line of a file, with the conditions and blocks around it."""

from collections.abc import Iterator
from typing import NamedTuple

from bot.detect.catalogue import Catalogue
from bot.detect.comments import without_comments
from bot.detect.conditions import Scope, narrow
from bot.detect.directives import Directives
from bot.detect.filekinds import Language, language_of
from bot.detect.hunks import Excerpt, Hunk, parse_hunks, rebuild_old, split_lines
from bot.detect.indentation import Enclosure, Indentation
from bot.model.change import FileChange

# The rest of a longer line is not read: it is data or minified code.
MAX_LINE_LENGTH = 2000
_NO_ENCLOSURE = Enclosure()


class Passage:
    """Consecutive lines of one side of a file: all of it when it was read, otherwise a hunk."""

    def __init__(self, lines: list[str], start: int, language: Language, catalogue: Catalogue) -> None:
        self.start = start
        self.code = without_comments(lines, language)
        self.directives = Directives(self.code, language, catalogue)
        self.indentation = Indentation(self.code, language, catalogue)
        self._template = Directives(self.code, "jinja", catalogue) if "{%" in "".join(lines) else None
        self._catalogue = catalogue

    def guard_at(self, index: int) -> Scope:
        scope = self.directives.scope_at(index)
        return narrow(self._template.scope_at(index), scope, self._catalogue) if self._template else scope

    def is_directive(self, index: int) -> bool:
        return self.directives.is_directive(index) or bool(self._template and self._template.is_directive(index))


class ChangedLine(NamedTuple):
    number: int
    added: bool
    text: str
    # Without comments, so it may be empty.
    code: str
    # The same for the removed and added lines that replace each other.
    edit: tuple[int, int]
    guard: Scope
    is_directive: bool
    enclosure: Enclosure
    passage: Passage


def changed_lines(
    file: FileChange, content: bytes | None, catalogue: Catalogue, *, blocks: bool = True
) -> list[ChangedLine]:
    """Added lines, then removed ones. `content` is the file after the change, when it was read.

    Without `blocks`, only directives are followed, which is quicker.
    """
    hunks = parse_hunks(file.patch or "")
    language = language_of(file.path)
    old, new = _whole_sides(content, hunks)
    return [
        *_read_side([hunk.new for hunk in hunks], new, language, catalogue, added=True, blocks=blocks),
        *_read_side([hunk.old for hunk in hunks], old, language, catalogue, added=False, blocks=blocks),
    ]


def _whole_sides(content: bytes | None, hunks: list[Hunk]) -> tuple[list[str] | None, list[str] | None]:
    new = split_lines(content.decode("utf-8-sig", "replace")) if content is not None else None
    old = rebuild_old(new, hunks) if new is not None else None
    return (old, new) if old is not None else (None, None)


def _read_side(
    excerpts: list[Excerpt],
    whole: list[str] | None,
    language: Language,
    catalogue: Catalogue,
    *,
    added: bool,
    blocks: bool,
) -> Iterator[ChangedLine]:
    if not any(excerpt.changed for excerpt in excerpts):
        return
    file = Passage(whole, 1, language, catalogue) if whole else None
    if file and file.directives.unclosed:
        file = None  # One missing #endif would give the rest of the file to a backend.
    for position, excerpt in enumerate(excerpts):
        if not excerpt.changed:
            continue
        lines = [excerpt.lines[0].removeprefix("\ufeff"), *excerpt.lines[1:]]
        passage = file or Passage(lines, excerpt.start, language, catalogue)
        for count, number in enumerate(excerpt.changed):
            index = number - passage.start
            code = passage.code[index][:MAX_LINE_LENGTH].strip()
            yield ChangedLine(
                number=number,
                added=added,
                text=lines[number - excerpt.start][:MAX_LINE_LENGTH].strip(),
                code=code,
                edit=(position, number - excerpt.start - count),
                guard=passage.guard_at(index),
                is_directive=passage.is_directive(index),
                enclosure=passage.indentation.enclosure_at(index) if code and blocks else _NO_ENCLOSURE,
                passage=passage,
            )
