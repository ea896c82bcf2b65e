"""Other backends' counterparts of the files and functions that a change alters."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bot.detect.catalogue import Catalogue
from bot.detect.functions import Functions, find_functions
from bot.detect.hunks import parse_hunks
from bot.detect.outline import ChangedLine
from bot.detect.profile import Profile
from bot.detect.profile.clues import decode, named_by
from bot.detect.profile.families import CPU, Member, essence, family_of, is_implementation, member_of, variant_named
from bot.detect.reading import Reading
from bot.model.change import FileChange
from bot.model.detection import Sibling

# Files read for one change, besides those read already.
MAX_EXTRA_READS = 10
# A change to more files than this is a sweep, not an edit that somebody forgot to port.
MAX_EDITED_FILES = 30
MAX_SIBLINGS = 20
# A file with no more functions than this does one thing, whatever they are called.
_FEW_FUNCTIONS = 2
_RELATED_FILES = 3
# Every backend has these, and they have nothing else in common.
_GENERIC = frozenset({"common", "util", "utils", "helper", "helpers", "init", "main", "api", "backend", "ops", "op"})

Key = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class _Edit:
    member: Member
    family: Key
    # Every function that changed.
    touched: tuple[str, ...]
    # Those with a change that another backend could need too. None stands for lines outside any function.
    portable: tuple[str | None, ...]


async def find_siblings(
    files: Sequence[FileChange], profile: Profile, reading: Reading, catalogue: Catalogue
) -> tuple[Sibling, ...]:
    files = [file for file in files if is_implementation(file.path)]
    if len(files) > MAX_EDITED_FILES:
        return ()
    finder = _Finder(files, profile, reading, catalogue)
    edits: list[_Edit] = []
    for file in files:
        edits += finder.edit_of(file)
        await asyncio.sleep(0)
    namesakes = [other for edit in edits if edit.portable for other in finder.namesakes(edit)]
    related = [other for edit in edits if any(edit.portable) for other in finder.related(edit)]
    await reading.fetch((other.blob for other in namesakes + related), MAX_EXTRA_READS)
    # Two files that changed together are each other's counterpart: say so once.
    siblings: dict[object, Sibling] = {}
    for edit in edits:
        for sibling in finder.siblings(edit, edits):
            pair = frozenset((sibling.changed_path, sibling.path))
            siblings.setdefault(pair if sibling.also_changed else (sibling.path, sibling.function), sibling)
        await asyncio.sleep(0)
    return tuple(sorted(siblings.values(), key=lambda sibling: sibling.also_changed)[:MAX_SIBLINGS])


class _Finder:
    def __init__(self, files: Sequence[FileChange], profile: Profile, reading: Reading, catalogue: Catalogue) -> None:
        self._changed = {path for file in files for path in file.paths}
        self._profile, self._reading, self._catalogue = profile, reading, catalogue
        self._outlines: dict[str, Functions] = {}

    def edit_of(self, file: FileChange) -> Iterator[_Edit]:
        member, family = member_of(file.path, file.blob or "", self._catalogue), family_of(file.path, self._catalogue)
        functions = self._functions(member) if file.status != "removed" else None
        marked = functions and any(variant_named(name, self._catalogue) for name in functions.defined)
        if family not in self._profile.families and not marked:
            return
        lines = self._reading.code_lines(file)
        by_function: dict[str | None, list[ChangedLine]] = {}
        positions = _positions_of_removed(file)
        for line in lines:
            number = line.number if line.added else positions.get(line.number, 0)
            by_function.setdefault(functions.at(number) if functions else None, []).append(line)
        portable = [
            name for name, lines in by_function.items() if file.status == "modified" and self._is_portable(lines)
        ]
        if by_function or not file.patch:
            yield _Edit(member, family, tuple(filter(None, by_function)), tuple(portable))

    def namesakes(self, edit: _Edit) -> list[Member]:
        """Untouched files of the same name."""
        return [other for other in self._untouched(edit) if _same_name(edit.member, other)]

    def related(self, edit: _Edit) -> list[Member]:
        """Untouched files whose names share words with the file or its functions, likeliest first."""
        functions = {word for name in edit.portable for word in self._key(name or "")} - _GENERIC
        stem = set(edit.member.stem) - _GENERIC

        def likeness(other: Member) -> float:
            return (2 * len(functions.intersection(other.stem)) + len(stem.intersection(other.stem))) / (
                2 + len(other.stem)
            )

        others = (other for other in self._untouched(edit) if other.variant and not _same_name(edit.member, other))
        return sorted(filter(likeness, others), key=likeness, reverse=True)[:_RELATED_FILES]

    def siblings(self, edit: _Edit, edits: list[_Edit]) -> Iterator[Sibling]:
        """A backend whose counterpart changed is not asked about it, even if another of its files has the same name."""
        done: set[tuple[str, str | None]] = set()
        for sibling, name in self._changed_together(edit, edits):
            done.add((sibling.backend, name))
            yield sibling
        for sibling, name in self._left_alone(edit):
            if sibling.function is None and any(backend == sibling.backend for backend, _ in done):
                continue
            if not done & {(sibling.backend, name), (sibling.backend, None)}:
                done.add((sibling.backend, name))
                yield sibling

    def _changed_together(self, edit: _Edit, edits: list[_Edit]) -> Iterator[tuple[Sibling, str | None]]:
        for other in edits:
            if other.family != edit.family:
                continue
            for name in edit.touched:
                for variant, twin in self._twins(edit.member, name, other.member, other.touched):
                    yield Sibling(edit.member.path, other.member.path, variant, True, twin), name
            if edit.member.variant and other.member.variant and _same_name(edit.member, other.member):
                yield Sibling(edit.member.path, other.member.path, other.member.variant, True), None

    def _left_alone(self, edit: _Edit) -> Iterator[tuple[Sibling, str | None]]:
        own = edit.member
        namesakes = self.namesakes(edit) if edit.portable else []
        related = self.related(edit) if any(edit.portable) else []
        for other in (own, *namesakes, *related):
            functions = self._functions(other)
            defined = functions.defined if functions else []
            twins = [(name, twin) for name in edit.portable if name for twin in self._twins(own, name, other, defined)]
            for name, (variant, twin) in twins:
                yield Sibling(own.path, other.path, variant, False, twin), name
            if not twins and own.variant and other.variant and other in namesakes and self._does_one_thing(own, other):
                yield Sibling(own.path, other.path, other.variant, False), None

    def _twins(self, own: Member, name: str, other: Member, names: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Those of the other file's functions that do for another backend what `name` does, and that backend."""
        key, variant = self._key(name), self._variant(own, name)
        if _GENERIC.issuperset(key) or not (variant or own.path != other.path):
            return
        for twin in names:
            if self._key(twin) == key:
                # A function in a file that names no backend is the portable one, but only beside its namesake.
                theirs = self._variant(other, twin) or (CPU if _same_name(own, other) else None)
                if variant and theirs and theirs != variant:
                    yield theirs, twin

    def _variant(self, member: Member, name: str) -> str | None:
        return member.variant or variant_named(name, self._catalogue)

    def _does_one_thing(self, *members: Member) -> bool:
        outlines = filter(None, map(self._functions, members))
        return all(len({self._key(name) for name in outline.defined}) <= _FEW_FUNCTIONS for outline in outlines)

    def _is_portable(self, lines: list[ChangedLine]) -> bool:
        """Tuning under a guard, or with a backend's own calls, is nothing that another backend could copy."""
        if any(line.guard.only or line.guard.excluded for line in lines):
            return False
        added, removed = (
            {*named_by([one.code for one in lines if one.added is side], self._catalogue).values()}
            for side in (True, False)
        )
        return added == removed and not all(line.code.startswith(("#", "using ", "import ", "from ")) for line in lines)

    def _untouched(self, edit: _Edit) -> list[Member]:
        members = self._profile.families.get(edit.family, ())
        return [other for other in members if other.variant != edit.member.variant and other.path not in self._changed]

    def _key(self, name: str) -> Key:
        return essence(name, self._catalogue)

    def _functions(self, member: Member) -> Functions | None:
        if member.path not in self._outlines and (content := self._reading.content(member.blob)):
            self._outlines[member.path] = find_functions(member.path, decode(content))
        return self._outlines.get(member.path)


def _same_name(one: Member, other: Member) -> bool:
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
