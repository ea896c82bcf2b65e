"""The signs in one changed file, and how strong each is."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from bot.detect.asides import prose_in, switched_off
from bot.detect.catalogue import Catalogue
from bot.detect.conditions import MANY_BACKENDS, Scope
from bot.detect.exclusions import exclusions
from bot.detect.file_signs import LEFT_OUT, FileScan, Strength
from bot.detect.filekinds import is_build, is_for_other_processor, is_test, language_of
from bot.detect.formatting import is_tidying, really_changed
from bot.detect.indentation import Enclosure
from bot.detect.lexicon import Sign
from bot.detect.outline import ChangedLine, Outlines, edits_of
from bot.detect.ownership import Owner, home_of, is_derived, owner_of
from bot.detect.sharing import is_shared
from bot.detect.shipping import lines_that_do_not_ship
from bot.detect.sweeps import EditPlace
from bot.detect.unread import unread_part
from bot.detect.versions import version_guards
from bot.model.change import FileChange

# A file that names this many backends, each on only a few lines, is a list of them, not a change to each.
_LIST_IN_A_FILE = 4
_LINES_OF_A_LIST_ENTRY = 3
# A longer line is data, so a name on it counts only if the edit adds or removes that name.
_LONGEST_STATEMENT = 160
_LINES_OF_INCLUDES = 120

_REASONS = {"path": "its own code changed in", "guard": "guards the change in", "block": "encloses the change in"}
# Includes, imports, `else` and brackets do no work of their own, so a change to them counts for less.
_SCAFFOLDING = re.compile(
    r"(?:#\s*(?:include|else|endif)|c?import|from\s+\S+\s+c?import|using)\b.*|\W*+(?:else|fi)?\W*+"
)
_NEGATED = re.compile(r"(?:\bnot |\bNOT |!)\s*+(?:defined)?[ (]*+(?:\w++(?:\.|::))*+(\w++)|\b(\w++) (?:== 0|is None)\b")
_VERSION_TEST = re.compile(r"version\w{0,20}(?:\(\))? ?[<>=]=? ?[(\d]", re.I)
_RUNNER = re.compile(r"(?:- )?(?:runs-on|runner|os):")
_INCLUDE = re.compile(r"#\s*+(?:include|import)\s*+<([^>]{1,200})")
_NOTICE = re.compile(r"copyright|spdx|licen[sc]e|https?://", re.I)


def scan_file(
    file: FileChange, content: bytes | None, catalogue: Catalogue, outlines: Outlines, swept: Collection[EditPlace] = ()
) -> FileScan:
    """`content` is the file after the change, when it was read."""
    scan = FileScan(file.path)
    derived = is_derived(file, content, catalogue)
    lines = [] if derived else outlines.lines(file, content)
    code = [line for line in lines if line.code]
    changed = really_changed(code)
    scan.edits = [{line.signed_number for line in edit} for edit in edits_of(changed)]
    scan.not_shipping = lines_that_do_not_ship(file, changed)
    # What a deleted file named is gone with it, so only its path earns a label.
    kept: list[ChangedLine] = []
    aside: list[ChangedLine] = []
    for line in changed:
        (aside if file.status == "removed" or (file.path, line.edit) in swept else kept).append(line)
    builds = file.status != "added" and is_build(file.path)
    _LineReader(scan, kept, catalogue, off_counts=builds).read()
    if aside:
        scan.set_aside = FileScan(file.path)
        _LineReader(scan.set_aside, aside, catalogue, off_counts=builds).read()
    _read_comments(scan, lines, catalogue)
    _weaken_lists(scan)
    if file.status == "modified" and changed:
        lenders = catalogue.lenders & home_of(file.path, catalogue)
        scan.shared = {lender for lender in lenders if is_shared(file.path, changed, lender, catalogue)}
        _read_includes(scan, changed[0], catalogue)
    scan.version_guards = version_guards(file.path, code, catalogue)
    _read_exclusions(scan, code)
    scan.unread = unread_part(file.path, code, content, catalogue)
    if not derived and (file.status != "modified" or not file.patch):
        _read_paths(scan, file, catalogue, Strength.OWN)
    else:
        _read_paths(scan, file, catalogue, Strength.WEAK if changed or is_tidying(file.patch) else Strength.LAST_RESORT)
    for passage in {line.passage for line in lines}:
        passage.release()
    return scan


def _read_paths(scan: FileScan, file: FileChange, catalogue: Catalogue, strength: Strength) -> None:
    """Notes the signs in the path. They decide for a file that was added, removed or moved, or has no patch."""
    for path in file.paths:
        reason = _REASONS["path"] if path == file.path else "its own code moved from"
        home = home_of(path, catalogue)
        for backend in catalogue.backends_of_path(path):
            scan.note(strength if backend in home else Strength.LAST_RESORT, backend, "path", reason, path=path)


def _read_exclusions(scan: FileScan, code: list[ChangedLine]) -> None:
    scan.exclusions = exclusions(scan.path, code)
    added = {line.number: line for line in code if line.added} if scan.exclusions else {}
    for exclusion in scan.exclusions:
        # Excluding existing code from a backend is a change to that backend. Excluding new code is not.
        if exclusion.line + 1 not in added:
            scan.note(Strength.OWN, exclusion.backend, "guard", LEFT_OUT, line=added[exclusion.line])


def _read_comments(scan: FileScan, lines: list[ChangedLine], catalogue: Catalogue) -> None:
    """Notes the backends named in comments that were added together with code."""
    edits = {line.edit for line in lines if line.code}
    for line in lines:
        if line.added and line.text != line.code and line.edit in edits and not line.is_directive:
            names = {sign.backend: name for name, sign in catalogue.lexicon.in_code(line.text.replace(line.code, ""))}
            if 0 < len(names) < MANY_BACKENDS and not _NOTICE.search(line.text):
                for backend, name in names.items():
                    scan.note(Strength.COMMENT, backend, "comment", "explains the change in", name, line=line)


def _read_includes(scan: FileScan, line: ChangedLine, catalogue: Catalogue) -> None:
    """A source that includes one backend's header with no condition around it builds only with that backend."""
    if language_of(scan.path) != "c" or line.passage.start != 1 or catalogue.backends_of_path(scan.path):
        return
    headers: dict[str, str] = {}
    for index, code in enumerate(line.passage.code[:_LINES_OF_INCLUDES]):
        if (found := _INCLUDE.match(code)) and not line.passage.directives.is_conditional(index):
            headers |= dict.fromkeys(catalogue.backends_of_path(found[1], faint=False), found[1])
    if len(headers) == 1 and not line.guard.excluded:
        backend, header = headers.popitem()
        scan.note(Strength.LAST_RESORT, backend, "include", "is always included by", header, line=line)


def _weaken_lists(scan: FileScan) -> None:
    named = scan.lines_by_backend(Strength.NAMED)
    entries = {backend for backend, count in named.items() if count <= _LINES_OF_A_LIST_ENTRY}
    if len(entries) >= _LIST_IN_A_FILE:
        for sign in scan.signs:
            if sign.strength == Strength.NAMED and sign.evidence.backend in entries:
                sign.strength = Strength.WEAK


def _signs_of(line: ChangedLine, foreign: frozenset[str], catalogue: Catalogue) -> list[tuple[str, Sign]]:
    signs = catalogue.lexicon.in_code(line.code)
    if foreign:
        signs = [(name, sign) for name, sign in signs if sign.backend not in foreign]
    return catalogue.as_machine_names(signs) if signs and _RUNNER.match(line.code) else signs


class _LineReader:
    def __init__(self, scan: FileScan, code: list[ChangedLine], catalogue: Catalogue, *, off_counts: bool) -> None:
        """With `off_counts`, a new line that turns a backend's switch off is a change to that backend."""
        self._scan, self._off_counts = scan, off_counts
        self._catalogue = catalogue
        self._language = language_of(scan.path)
        self._home = home_of(scan.path, catalogue)
        self._owners: dict[tuple[Scope, Enclosure], Owner] = {}
        foreign = catalogue.processors - self._home if is_for_other_processor(scan.path) else frozenset()
        self._lines = [(line, _signs_of(line, foreign, catalogue)) for line in code]
        # The net number of times that each edit adds a name, and that the file gains each whole line.
        self._names: Counter[tuple[tuple[int, int], str]] = Counter()
        self._texts: Counter[str] = Counter()
        for line, signs in self._lines:
            step = 1 if line.added else -1
            self._texts[line.code] += step
            for name, sign in signs:
                self._names[line.edit, sign.arch or name] += step
        self._replacing = {line.edit for line in code if line.added} & {line.edit for line in code if not line.added}
        # The backends whose names each edit adds or removes.
        self._changed_backends: defaultdict[tuple[int, int], set[str]] = defaultdict(set)
        for line, signs in self._lines:
            for name, sign in signs:
                if not sign.hint and self._names[line.edit, sign.arch or name]:
                    self._changed_backends[line.edit].add(sign.backend)

    def read(self) -> None:
        for line, signs in self._lines:
            place = (line.guard, line.enclosure)
            if (owner := self._owners.get(place)) is None:
                owner = self._owners[place] = owner_of(*place, self._home, self._catalogue)
            owners = self._read_signs(line, signs, owner.scope) if signs else owner.scope.only
            self._note_owners(line, owner, owners)

    def _read_signs(self, line: ChangedLine, signs: list[tuple[str, Sign]], scope: Scope) -> frozenset[str]:
        """Notes the line's signs and returns its owners. CUDA does not own a line about ROCm in a CUDA file."""
        borrowed_by = self._catalogue.borrowed_by
        changed = {sign.backend for name, sign in signs if self._names[line.edit, sign.arch or name]}
        named = {sign.backend for _, sign in signs if not sign.hint} - scope.excluded
        # The topics are the backends whose names the edit adds or removes, or else those that the line names
        # un-negated.
        topics = named & changed
        elsewhere = self._changed_backends[line.edit] - named - borrowed_by(named) - scope.only
        if not topics and not elsewhere and len(line.code) <= _LONGEST_STATEMENT:
            # A setting that goes on naming several backends is about none of them.
            is_list = self._language == "yaml" and len(named) > 1
            topics = set() if is_list else named - set(self._negated(line.code, signs))
        if not scope.only and (lenders := self._versioned_lenders(line, signs)):
            for lender in lenders:
                self._scan.note(Strength.NAMED, lender, "token", "its version is tested in", line=line)
            topics = set()
        owners = scope.only - borrowed_by(topics)
        if scope.only:
            topics = {backend for backend in topics if backend in owners or borrowed_by([backend]) & scope.only}
        elif len(topics) >= MANY_BACKENDS:
            topics = set()
        topics -= borrowed_by(topics) - owners
        # Where ROCm is excluded, CUDA's names are not hipified, so they mark CUDA's own code.
        alone = borrowed_by(scope.excluded) if not scope.only and self._texts[line.code] else frozenset()
        prose = prose_in(line.code, self._language)
        off = set() if self._off_counts or line.edit in self._replacing else switched_off(line.code, self._catalogue)
        for name, sign in signs:
            strength = Strength.OWN if sign.backend in alone else Strength.NAMED
            if name in off or (name in prose and prose.count(name) == line.code.count(name)):
                is_message = self._language in ("c", "python") and not is_test(self._scan.path) and name not in off
                strength = Strength.LAST_RESORT if is_message and sign.backend in topics else Strength.WEAK
            elif sign.hint or sign.backend not in topics:
                likely = sign.likely and sign.backend in changed - scope.excluded and not scope.only
                likely = likely and not is_test(self._scan.path)
                strength = Strength.LAST_RESORT if likely and len(changed) < MANY_BACKENDS else Strength.WEAK
            self._note_sign(line, name, sign, strength)
        return owners

    def _versioned_lenders(self, line: ChangedLine, signs: list[tuple[str, Sign]]) -> frozenset[str]:
        """Returns CUDA for a new line such as `if not is_hip and runtime_version() < 12020`, a test of its version."""
        if line.edit in self._replacing or not _VERSION_TEST.search(line.code):
            return frozenset()
        return self._catalogue.borrowed_by(self._negated(line.code, signs))

    def _negated(self, code: str, signs: list[tuple[str, Sign]]) -> Iterator[str]:
        """Borrowers that the line rules out, as in `if not is_hip and ...`."""
        if borrowers := {name: sign.backend for name, sign in signs if self._catalogue.borrowed_by([sign.backend])}:
            names = (found[1] or found[2] for found in _NEGATED.finditer(code))
            yield from (
                borrowers[name] for name in names if name in borrowers and re.search(r"&&|\band\b|\bAND\b", code)
            )

    def _note_sign(self, line: ChangedLine, name: str, sign: Sign, strength: Strength) -> None:
        net = self._names[line.edit, sign.arch or name]
        moved = net > 0 if line.added else net < 0
        reason = ("added in" if line.added else "removed from") if moved else "on a changed line of"
        kind, subject = ("arch", sign.arch) if sign.arch and moved else ("token", name)
        self._scan.note(strength, sign.backend, kind, reason, subject, line=line)

    def _note_owners(self, line: ChangedLine, owner: Owner, backends: frozenset[str]) -> None:
        kind = "guard" if owner.kind == "condition" else owner.kind
        subject = "" if kind == "path" else owner.scope.subject
        for backend in backends:
            self._scan.note(self._strength(line, owner, backend), backend, kind, _REASONS[kind], subject, line=line)
        for backend in owner.guest.only if len(owner.guest.only) < MANY_BACKENDS else ():
            self._scan.note(Strength.NAMED, backend, "guard", _REASONS["guard"], owner.guest.subject, line=line)

    def _strength(self, line: ChangedLine, owner: Owner, backend: str) -> Strength:
        by_path = owner.kind == "path"
        if not by_path and len(owner.scope.only) >= MANY_BACKENDS:
            return Strength.WEAK
        if owner.kind == "block" or (not by_path and line.is_directive):
            return Strength.NAMED
        minor = not self._texts[line.code] or _SCAFFOLDING.fullmatch(line.code)
        if not by_path and minor:
            return Strength.NAMED
        shared = minor or owner.kind == "condition" or (line.is_directive and line.guard.only)
        return Strength.BORROWABLE if shared and backend in self._catalogue.lenders else Strength.OWN
