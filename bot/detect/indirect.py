"""Backends that a change reaches through code that the repository also builds for them."""

import asyncio
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from bot.detect.catalogue import Catalogue
from bot.detect.conditions import MANY_BACKENDS, narrow
from bot.detect.file_signs import FileScan, Strength
from bot.detect.filekinds import is_test
from bot.detect.outline import ChangedLine
from bot.detect.profile import Profile, kinds
from bot.detect.profile.clues import Link, decode, links_in, may_have_links, named_by
from bot.detect.profile.families import member_of
from bot.detect.reading import Reading
from bot.detect.sharing import is_translatable
from bot.model.change import FileChange
from bot.model.detection import Evidence

# Changed files read besides those that direct detection has read.
MAX_EXTRA_READS = 10

_VERSION_BUMP = re.compile(r"(?:set\s*\(\s*)?\w*version\w*\W{1,5}[\d.]+\W{0,3}", re.I)


class Reach(NamedTuple):
    evidence: Evidence
    # The backend's own build compiles the changed line.
    compiled: bool


async def find_indirect(
    files: Sequence[FileChange], raised: Sequence[str], profile: Profile, reading: Reading, catalogue: Catalogue
) -> list[Reach]:
    """One piece of evidence for each changed file and each supported backend not in `raised` that it reaches."""
    finder = _IndirectFinder(frozenset(profile.backends) - set(raised), profile, reading, catalogue)
    files = [file for file in files if any(map(kinds.counts, file.paths)) and finder.candidates(file.path)]
    unsettled = (file for file in files if file.status != "added" and finder.may_show_more(file))
    await reading.fetch((file.blob for file in unsettled), MAX_EXTRA_READS)
    reaches: list[Reach] = []
    for file in files:
        reaches += finder.reaches(file)
        await asyncio.sleep(0)
    return reaches


def named_in_passing(
    files: Sequence[FileChange], scans: Sequence[FileScan], backends: Collection[str], known: Sequence[Reach]
) -> Iterator[Reach]:
    """Changed lines name these backends too slightly for a label. They are indirect, so that none is overlooked."""
    removed = {file.path for file in files if file.status == "removed"}
    found = {(one.evidence.backend, one.evidence.path, one.compiled) for one in known}
    for scan in scans:
        # The backend's build loses the code or the settings that a deleted file had for it.
        compiled = scan.path in removed and (kinds.is_compiled(scan.path) or kinds.is_build_definition(scan.path))
        signs = (*scan.signs, *(scan.set_aside.signs if scan.set_aside else ()))
        first = {one.evidence.backend: one.evidence for one in reversed(signs) if one.strength >= Strength.NAMED}
        for backend, evidence in sorted(first.items()):
            if backend in backends and found.isdisjoint({(backend, scan.path, compiled), (backend, scan.path, True)}):
                yield Reach(replace(evidence, kind="shared", reason="is touched in passing in", subject=""), compiled)


class _IndirectFinder:
    def __init__(self, open_: frozenset[str], profile: Profile, reading: Reading, catalogue: Catalogue) -> None:
        self._open, self._profile, self._reading, self._catalogue = open_, profile, reading, catalogue

    def candidates(self, path: str) -> frozenset[str]:
        """Returns the backends that a file could affect indirectly.

        A backend's own file can affect only its borrowers or, if it is a processor's, other processors.
        """
        owners = set(self._catalogue.backends_of_path(path))
        if not owners:
            return self._open
        processors = self._catalogue.processors
        processors = processors if owners <= processors and kinds.is_compiled(path) else frozenset()
        return self._open & (processors | self._borrowers(owners)) - owners

    def may_show_more(self, file: FileChange) -> bool:
        known = {backend for backend, _ in self._known_links(file.path)}
        return may_have_links(file.path) and not self.candidates(file.path) <= known

    def reaches(self, file: FileChange) -> Iterator[Reach]:
        links = self._links(file)
        build, compiled = kinds.is_build_input(file.path), kinds.is_compiled(file.path)
        lines = self._reading.code_lines(file) if links or compiled or build else []
        guarded = self._guarded_lines(file.path, lines) if compiled or build else {}
        for backend, guard in guarded.items():
            yield Reach(
                Evidence(backend, "shared", "guards the change in", guard.guard.subject, file.path, guard.number), True
            )
        # A file that moves, or whose patch is unknown, may have changed for everyone.
        whole_file = not file.patch or file.status == "renamed"
        for backend, link in links.items():
            line = next((line for line in lines if self._reaches(line, backend, build, compiled)), None)
            if (line or whole_file) and backend not in guarded:
                number = line.number if line else None
                yield Reach(Evidence(backend, "shared", link.reason, link.subject, file.path, number), link.compiled)

    def _guarded_lines(self, path: str, lines: list[ChangedLine]) -> dict[str, ChangedLine]:
        """For each backend, the first line under a guard that it shares with others, such as FOO_USE_GPU."""
        shared = (line for line in reversed(lines) if len(line.guard.only) >= MANY_BACKENDS)
        candidates = sorted(self.candidates(path))
        return {backend: line for line in shared for backend in candidates if backend in line.guard.only}

    def _links(self, file: FileChange) -> dict[str, Link]:
        links: dict[str, Link] = {}
        for path in file.paths:
            for backend, link in self._known_links(path):
                links.setdefault(backend, link)
        if self.may_show_more(file) and (content := self._reading.content(file.blob)):
            links = links_in(file.path, decode(content), self._catalogue) | links
        if not kinds.is_build_input(file.path) and not self._catalogue.backends_of_path(file.path):
            for backend in self._borrowers(set(links)) & self._profile.translated.keys():
                links.setdefault(backend, self._translation(backend, "code that uses {}"))
        return {backend: links[backend] for backend in sorted(links.keys() & self.candidates(file.path))}

    def _known_links(self, path: str) -> Iterator[tuple[str, Link]]:
        """Yields the profile's links from the file to backends, most specific first."""
        profile = self._profile
        yield from profile.shared_files.get(path, {}).items()
        if owners := self._catalogue.backends_of_path(path):
            if is_translatable(path):
                for backend in self._borrowers(set(owners)) & profile.translated.keys():
                    yield (
                        backend,
                        replace(self._translation(backend, "{} sources"), compiled=self._translates(backend, path)),
                    )
            return
        if kinds.is_generator(path) and not kinds.is_for_cpu(path):
            for backend, template in profile.generator_folders.get(kinds.generator_folder(path) or "", {}).items():
                yield backend, Link(template, "is generated with the help of", compiled=True)
        if kinds.is_compiled(path) and not is_test(path):
            for backend, neighbour in profile.portable_folders.get(kinds.folder_of(path), {}).items():
                yield backend, Link(neighbour, "is built along with the portable code in")

    def _borrowers(self, lenders: set[str]) -> set[str]:
        return {backend for backend in self._open if self._catalogue.borrowed_by([backend]) & lenders}

    def _translates(self, borrower: str, path: str) -> bool:
        """Not when the borrower has its own twin of the file, or the build lists the file for others alone."""
        member = member_of(path, "", self._catalogue)
        family = self._profile.families.get(member.family, ())
        if any((other.variant, other.stem) == (borrower, member.stem) for other in family):
            return False
        # A translator script takes whole folders, whatever the lists say.
        listed_for = self._profile.built_for.get(path)
        return listed_for is None or borrower in listed_for or borrower in self._profile.with_translator

    def _translation(self, backend: str, what: str) -> Link:
        lenders = " and ".join(
            self._catalogue.backends[key].name
            for key in self._catalogue.in_order(self._catalogue.borrowed_by([backend]))
        )
        return Link(self._profile.translated[backend], f"shows that it is built from {what.format(lenders)}, such as")

    def _reaches(self, line: ChangedLine, backend: str, build: bool, compiled: bool) -> bool:
        # A run-time test does not narrow the scope of compiled code, because the compiler builds both branches.
        scope = line.guard if compiled else narrow(line.guard, line.enclosure.scope, self._catalogue)
        if backend in scope.excluded or (scope.only and backend not in scope.only):
            return False
        return not build or not (_VERSION_BUMP.fullmatch(line.code[:200]) or named_by([line.code], self._catalogue))
