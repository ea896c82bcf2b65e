"""Other backends' counterparts of the files and functions that a change alters."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from bot.detect.catalogue import Catalogue
from bot.detect.filekinds import language_of
from bot.detect.functions import Function, Functions
from bot.detect.hunks import parse_hunks
from bot.detect.outline import ChangedLine
from bot.detect.porting import concerns, is_portable
from bot.detect.profile import Profile
from bot.detect.profile.clues import decode
from bot.detect.profile.families import (
    CPU,
    MAX_MEMBER_BYTES,
    Member,
    Name,
    essence,
    is_implementation,
    member_of,
    variant_named,
)
from bot.detect.profile.kinds import is_header
from bot.detect.reading import Reading
from bot.model.change import FileChange
from bot.model.detection import Sibling

# Files read for one change, besides those read already: changed ones, and their possible counterparts.
MAX_EDITED_READS = 5
MAX_CANDIDATE_READS = 10
# A change to more files than this is a bulk edit, so we do not look for counterparts.
MAX_EDITED_FILES = 30
MAX_SIBLINGS = 20
# A file this short is treated as one unit, whatever its functions are called.
_SHORT_FILE_LINES = 120
_RELATED_FILES = 3
# Every backend has files and functions with these names, so sharing one does not make them counterparts.
_GENERIC = frozenset({"common", "util", "utils", "helper", "helpers", "init", "main", "api", "backend", "ops", "op"})


@dataclass(frozen=True, slots=True)
class _Edit:
    member: Member
    # The changed lines of each function; under None, those outside any.
    touched: dict[Function | None, list[ChangedLine]]
    # The functions whose change another backend could copy.
    portable: list[Function | None]


async def find_siblings(
    files: Sequence[FileChange], profile: Profile, reading: Reading, catalogue: Catalogue
) -> tuple[Sibling, ...]:
    """Returns the counterparts of the changed code, with the unchanged ones first."""
    files = [file for file in files if is_implementation(file.path)]
    if len(files) > MAX_EDITED_FILES:
        return ()
    finder = _CounterpartFinder(files, profile, reading, catalogue)
    await reading.fetch((file.blob for file in files if finder.has_family(file)), MAX_EDITED_READS)
    edits: list[_Edit] = []
    for file in files:
        edits += finder.edit_of(file)
        await asyncio.sleep(0)
    candidates = [finder.candidates(edit) for edit in edits]
    # The budget goes to every edit's likeliest candidate first, then to every edit's second, and so on.
    in_turn = sorted(((rank, other) for others in candidates for rank, other in enumerate(others)), key=lambda p: p[0])
    await reading.fetch((other.blob for _, other in in_turn), MAX_CANDIDATE_READS)
    siblings: dict[object, Sibling] = {}
    for edit, others in zip(edits, candidates, strict=True):
        for sibling in finder.siblings(edit, edits, others):
            # Two files that changed together are each other's counterpart, so the pair is reported once.
            pair = frozenset((sibling.changed_path, sibling.path))
            siblings.setdefault(pair if sibling.also_changed else (sibling.path, sibling.function), sibling)
        await asyncio.sleep(0)
    return tuple(sorted(siblings.values(), key=lambda sibling: sibling.also_changed)[:MAX_SIBLINGS])


class _CounterpartFinder:
    def __init__(self, files: Sequence[FileChange], profile: Profile, reading: Reading, catalogue: Catalogue) -> None:
        self._changed = {path for file in files for path in file.paths}
        self._members = {file.path: member_of(file.path, file.blob or "", catalogue) for file in files}
        self._profile, self._reading, self._catalogue = profile, reading, catalogue
        self._outlines: dict[str, Functions] = {}
        self._indexes: dict[str, dict[Name, list[Function]]] = {}

    def has_family(self, file: FileChange) -> bool:
        return self._members[file.path].family in self._profile.families

    def edit_of(self, file: FileChange) -> Iterator[_Edit]:
        member = self._members[file.path]
        too_large = len(self._reading.content(file.blob) or b"") > MAX_MEMBER_BYTES
        if too_large or (member.variant and not self.has_family(file)):
            return
        functions = self._functions(member) if file.status != "removed" else None
        variants = {self._variant(member, function) for function in functions.all} if functions else set()
        if not self.has_family(file) and len(variants - {None}) < 2:
            return
        touched = defaultdict(list)
        positions = _positions_of_removed(file)
        for line in self._reading.code_lines(file):
            number = line.number if line.added else positions.get(line.number, 0)
            touched[functions.at(number) if functions else None].append(line)
        edited = touched.items() if file.status == "modified" else ()
        if touched or not file.patch:
            yield _Edit(member, dict(touched), [one for one, lines in edited if is_portable(lines, self._catalogue)])

    def candidates(self, edit: _Edit) -> list[Member]:
        """Untouched files of the same name, then a few whose names share words with the file or its functions."""
        own = edit.member
        family = self._profile.families.get(own.family, ()) if edit.portable else ()
        others = [other for other in family if other.variant != own.variant and other.path not in self._changed]
        words = {word for function in filter(None, edit.portable) for word in self._key(function)} - _GENERIC
        stem = set(own.stem) - _GENERIC if words else set()

        def likeness(other: Member) -> float:
            shared = 2 * len(words.intersection(other.stem)) + len(stem.intersection(other.stem))
            return shared / (2 + len(other.stem)) if other.variant and other.stem != own.stem else 0

        related = sorted(filter(likeness, others), key=likeness, reverse=True)[:_RELATED_FILES]
        return [other for other in others if _are_namesakes(own, other)] + related

    def siblings(self, edit: _Edit, edits: list[_Edit], candidates: list[Member]) -> Iterator[Sibling]:
        """Yields an edit's counterparts. Once one of a backend's has changed, its unchanged ones are not reported."""
        settled: dict[str, set[Function | None]] = defaultdict(set)
        for sibling, function in self._changed_together(edit, edits):
            settled[sibling.backend].add(function)
            yield sibling
        for sibling, function in self._functions_left_alone(edit, candidates):
            if not settled[sibling.backend] & {function, None}:
                settled[sibling.backend].add(function)
                yield sibling
        for other in candidates:
            if other.variant and not settled[other.variant] and self._is_file_left_alone(edit.member, other, edits):
                settled[other.variant].add(None)
                yield Sibling(edit.member.path, other.path, other.variant, False)

    def _changed_together(self, edit: _Edit, edits: list[_Edit]) -> Iterator[tuple[Sibling, Function | None]]:
        own = edit.member
        for other, touched in ((one.member, one.touched) for one in edits if one.member.family == own.family):
            if own.variant and own.variant == other.variant:
                continue
            for function, variant, twin in self._twins(own, edit.touched, other):
                if twin in touched:
                    yield Sibling(own.path, other.path, variant, True, twin.name), function
            if own.variant and other.variant and _are_namesakes(own, other):
                yield Sibling(own.path, other.path, other.variant, True), None

    def _functions_left_alone(self, edit: _Edit, candidates: list[Member]) -> Iterator[tuple[Sibling, Function]]:
        own = edit.member
        for other in candidates if own.variant else (own, *candidates):
            short = self._are_short_namesakes(own, other)
            for function, variant, twin in self._twins(own, edit.portable, other):
                # The CPU's code is the reference that the others follow.
                if short or self._variant(own, function) == CPU or concerns(edit.touched[function], function, twin):
                    yield Sibling(own.path, other.path, variant, False, twin.name), function

    def _is_file_left_alone(self, own: Member, other: Member, edits: list[_Edit]) -> bool:
        if not own.variant or is_header(own.path) or not self._are_short_namesakes(own, other):
            return False
        # The other backend may keep this code in a file of another name, and have changed that one.
        changed = [edit.member for edit in edits if edit.member.family == own.family]
        ours = {member.stem for member in changed if member.variant == own.variant}
        return all(member.stem in ours for member in changed if member.variant == other.variant)

    def _twins(
        self, own: Member, functions: Iterable[Function | None], other: Member
    ) -> Iterator[tuple[Function, str, Function]]:
        """Yields each function with the other backend and that backend's version of it in the other file."""
        # A file that names no backend counts as the CPU's only if it is C or C++ and has the same name.
        unnamed = CPU if _are_namesakes(own, other) and language_of(other.path) == "c" else None
        for function in filter(None, functions):
            key, variant = self._key(function), self._variant(own, function)
            for twin in self._index(other).get(key, ()) if variant and not _GENERIC.issuperset(key) else ():
                theirs = self._variant(other, twin) or unnamed
                if theirs and theirs != variant:
                    yield function, theirs, twin

    def _variant(self, member: Member, function: Function) -> str | None:
        return member.variant or variant_named(function.name, self._catalogue)

    def _key(self, function: Function) -> Name:
        return essence(function.name, self._catalogue)

    def _are_short_namesakes(self, one: Member, other: Member) -> bool:
        outlines = map(self._functions, (one, other))
        return _are_namesakes(one, other) and all(found and found.length <= _SHORT_FILE_LINES for found in outlines)

    def _functions(self, member: Member) -> Functions | None:
        if member.path not in self._outlines and (content := self._reading.content(member.blob)):
            self._outlines[member.path] = Functions(member.path, decode(content))
        return self._outlines.get(member.path)

    def _index(self, member: Member) -> dict[Name, list[Function]]:
        if member.path not in self._indexes:
            index = self._indexes[member.path] = defaultdict(list)
            functions = self._functions(member)
            for function in functions.all if functions else ():
                if len(index[self._key(function)]) < MAX_SIBLINGS:
                    index[self._key(function)].append(function)
        return self._indexes[member.path]


def _are_namesakes(one: Member, other: Member) -> bool:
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
