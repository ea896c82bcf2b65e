"""Which files and functions are other backends' versions of a changed one, going by their names."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from bot.detect.catalogue import Catalogue
from bot.detect.filekinds import language_of
from bot.detect.functions import Function, Functions
from bot.detect.hunks import parse_hunks
from bot.detect.outline import ChangedLine
from bot.detect.porting import Names, is_layout, is_portable, names_in
from bot.detect.profile.clues import decode
from bot.detect.profile.families import (
    CPU,
    MAX_MEMBER_BYTES,
    Families,
    Member,
    Name,
    essence,
    member_of,
    variant_named,
)
from bot.detect.reading import Reading
from bot.model.change import FileChange

# A file this short is treated as one unit, whatever its functions are called.
_SHORT_FILE_LINES = 120
_RELATED_FILES = 3
_MAX_OVERLOADS = 20
# Every backend has files and functions with these names, so sharing one does not make them counterparts.
_GENERIC = frozenset({"common", "util", "utils", "helper", "helpers", "init", "main", "api", "backend", "ops", "op"})


@dataclass(frozen=True)
class Edit:
    member: Member
    # The changed lines of each function; under None, those outside any, or all if the file was not read.
    touched: dict[Function | None, list[ChangedLine]]
    # The functions whose change another backend could copy.
    portable: list[Function | None]
    modified: bool

    @property
    def lines(self) -> list[ChangedLine]:
        return [line for lines in self.touched.values() for line in lines]

    @cached_property
    def changes_code(self) -> bool:
        return self.modified and (bool(self.portable) or not is_layout(self.lines))


class Counterparts:
    def __init__(self, files: Sequence[FileChange], families: Families, reading: Reading, catalogue: Catalogue) -> None:
        self._files = files
        self._changed = {path for file in files for path in file.paths}
        self._members = {file.path: member_of(file.path, file.blob or "", catalogue) for file in files}
        self._families, self._reading, self._catalogue = families, reading, catalogue
        self._outlines: dict[str, Functions] = {}
        self._indexes: dict[str, dict[Name, list[Function]]] = {}

    def has_family(self, file: FileChange) -> bool:
        return self._members[file.path].family in self._families

    @cached_property
    def shared_names(self) -> Names:
        """What the change does to the files of no backend."""
        shared = (file for file in self._files if not self._members[file.path].variant)
        return names_in([line for file in shared for line in self._reading.code_lines(file)])

    def edit_of(self, file: FileChange) -> Iterator[Edit]:
        member = self._members[file.path]
        if member.variant and not self.has_family(file):
            return
        functions = self.functions(member) if file.status != "removed" else None
        if not member.variant and not functions:
            return
        variants = {self.variant(member, function) for function in functions.all} if functions else set()
        if not self.has_family(file) and len(variants - {None}) < 2:
            return
        touched = defaultdict(list)
        positions = _positions_of_removed(file)
        for line in self._reading.code_lines(file):
            number = line.number if line.added else positions.get(line.number, 0)
            touched[functions.at(number) if functions else None].append(line)
        modified = file.status == "modified"
        portable = [one for one, lines in touched.items() if modified and is_portable(lines, one, self._catalogue)]
        if touched or not file.patch:
            yield Edit(member, dict(touched), portable, modified)

    def candidates(self, edit: Edit) -> list[Member]:
        """Untouched files of the same name, then a few whose names share words with the file or its functions."""
        own = edit.member
        family = self._families.get(own.family, ())
        others = [other for other in family if other.variant != own.variant and other.path not in self._changed]
        words = {word for function in filter(None, edit.portable) for word in self.key(function)} - _GENERIC
        stem = set(own.stem) - _GENERIC if words else set()

        def likeness(other: Member) -> float:
            shared = 2 * len(words.intersection(other.stem)) + len(stem.intersection(other.stem))
            return shared / (2 + len(other.stem)) if other.variant and other.stem != own.stem else 0

        small = (other for other in others if other.size <= MAX_MEMBER_BYTES)
        related = sorted(filter(likeness, small), key=likeness, reverse=True)[:_RELATED_FILES]
        # Files with a generic name, such as `ops.cu` and `ops.hip`, may still hold the same functions.
        generic = [other for other in others if words and other.variant and other.stem == own.stem]
        return list(dict.fromkeys([other for other in others if are_namesakes(own, other)] + related + generic))

    def twins(
        self, own: Member, functions: Iterable[Function | None], other: Member
    ) -> Iterator[tuple[Function, str, Function]]:
        """Yields each function with the other backend and that backend's version of it in the other file."""
        # A file that names no backend counts as the CPU's only if it is C or C++ and has the same name.
        unnamed = CPU if are_namesakes(own, other) and language_of(other.path) == "c" else None
        for function in filter(None, functions):
            key, variant = self.key(function), self.variant(own, function)
            for twin in self._index(other).get(key, ()) if variant and not _GENERIC.issuperset(key) else ():
                theirs = self.variant(other, twin) or unnamed
                if theirs and theirs != variant:
                    yield function, theirs, twin

    def variant(self, member: Member, function: Function) -> str | None:
        return member.variant or variant_named(function.name, self._catalogue)

    def key(self, function: Function) -> Name:
        return essence(function.name, self._catalogue)

    def are_short_namesakes(self, one: Member, other: Member) -> bool:
        outlines = map(self.functions, (one, other))
        return are_namesakes(one, other) and all(found and found.length <= _SHORT_FILE_LINES for found in outlines)

    def functions(self, member: Member) -> Functions | None:
        """None unless the file has been read, and is small enough."""
        if member.path not in self._outlines:
            content = self._reading.content(member.blob)
            if not content or len(content) > MAX_MEMBER_BYTES:
                return None
            self._outlines[member.path] = Functions(member.path, decode(content))
        return self._outlines[member.path]

    def _index(self, member: Member) -> dict[Name, list[Function]]:
        if member.path not in self._indexes:
            index = self._indexes[member.path] = defaultdict(list)
            functions = self.functions(member)
            for function in functions.all if functions else ():
                if len(index[self.key(function)]) < _MAX_OVERLOADS:
                    index[self.key(function)].append(function)
        return self._indexes[member.path]


def are_namesakes(one: Member, other: Member) -> bool:
    return one.stem == other.stem and one.variant != other.variant and not _GENERIC.issuperset(one.stem)


def _positions_of_removed(file: FileChange) -> dict[int, int]:
    """For each removed line, the number of the line that now stands in its place."""
    positions = {}
    for hunk in parse_hunks(file.patch or ""):
        added = set(hunk.new.changed)
        kept = [number for number in range(hunk.new.start, hunk.new.start + len(hunk.new.lines)) if number not in added]
        for count, number in enumerate(hunk.old.changed):
            kept_before = number - hunk.old.start - count
            positions[number] = kept[kept_before - 1] + 1 if kept_before else hunk.new.start
    return positions
