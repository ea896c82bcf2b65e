"""The signs in one changed file."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from bot.detect.catalogue import Catalogue
from bot.detect.conditions import Scope, narrow
from bot.detect.exclusions import exclusions
from bot.detect.filekinds import is_derived
from bot.detect.lexicon import Sign
from bot.detect.outline import ChangedLine, changed_lines
from bot.detect.versions import version_guards
from bot.model.change import FileChange
from bot.model.detection import Evidence, Exclusion, VersionGuard

# This many backends in one place are a list of backends, not a change to each.
LIST_LENGTH = 4

Strength = Literal["own", "named", "weak"]


@dataclass(slots=True)
class Finding:
    """One kind of sign of one backend in one file."""

    # The first place where it was seen.
    evidence: Evidence
    # own: the backend's own code changed. named: other code that changed names it.
    strength: Strength
    lines: int = 1


@dataclass(slots=True)
class FileScan:
    path: str
    findings: list[Finding] = field(default_factory=list)
    # Changed lines that are not comments or blank.
    code_lines: int = 0
    version_guards: list[VersionGuard] = field(default_factory=list)
    exclusions: list[Exclusion] = field(default_factory=list)


def scan_file(file: FileChange, content: bytes | None, catalogue: Catalogue) -> FileScan:
    return _Scanner(file, catalogue).scan(content)


class _Scanner:
    def __init__(self, file: FileChange, catalogue: Catalogue) -> None:
        self._file = file
        self._catalogue = catalogue
        self._home = Scope(frozenset(catalogue.backends_of_path(file.path)))
        self._findings: dict[tuple[str, str, Strength, str], Finding] = {}

    def scan(self, content: bytes | None) -> FileScan:
        file, catalogue = self._file, self._catalogue
        derived = is_derived(file.path)
        every_line = [] if derived else changed_lines(file, content, catalogue)
        lines = [line for line in every_line if line.code]
        signs = [catalogue.lexicon.in_code(line.code) for line in lines]
        balance = _balance(lines, signs)
        for line, found in zip(lines, signs, strict=True):
            self._read_line(line, found, balance)
        if not lines or file.status != "modified":
            self._read_paths("weak" if derived or (every_line and file.status == "modified") else "own")
        return FileScan(
            file.path,
            list(self._findings.values()),
            len(lines),
            version_guards(file.path, lines, catalogue),
            exclusions(file.path, lines),
        )

    def _read_paths(self, strength: Strength) -> None:
        for path in self._file.paths:
            reason = _REASONS["path"] if path == self._file.path else "its own code moved from"
            for backend in self._catalogue.backends_of_path(path):
                self._note(Evidence(backend, "path", reason, path=path), strength)

    def _read_line(self, line: ChangedLine, signs: list[tuple[str, Sign]], balance: "_Balance") -> None:
        kind, scope = self._owner(line)
        named = {sign.backend for _, sign in signs if not sign.hint} - scope.excluded
        owners = scope.only
        if borrowers := {backend for backend in named if self._catalogue.borrowed_by([backend]) & owners}:
            owners = owners - self._catalogue.borrowed_by(borrowers) if not line.is_directive else owners
        for backend in owners:
            strength: Strength = "named" if kind == "block" or len(owners) >= LIST_LENGTH else "own"
            self._note(self._evidence(backend, kind, _REASONS[kind], scope.subject, line), strength)
        incidental = scope.excluded | self._catalogue.borrowed_by(named | scope.only) - owners
        changed = {sign.backend for name, sign in signs if balance[line.edit, sign.arch or name]}
        verb = "added in" if line.added else "removed from"
        for name, sign in signs:
            net = balance[line.edit, sign.arch or name]
            moved = net > 0 if line.added else net < 0
            if sign.arch and moved and sign.backend not in incidental:
                self._note(self._evidence(sign.backend, "arch", verb, sign.arch, line), "named", sign.arch)
            elif not sign.arch:
                foreign = bool(owners) and sign.backend not in owners | borrowers
                listed = len(changed) >= LIST_LENGTH or (not net and (bool(changed) or len(named) > 2))
                weak = sign.hint or foreign or listed or sign.backend in incidental
                reason = verb if moved else "on a changed line of"
                self._note(self._evidence(sign.backend, "token", reason, name, line), "weak" if weak else "named")

    def _owner(self, line: ChangedLine) -> tuple[str, Scope]:
        """Whose code a line is, and what says so."""
        kind, scope = "path", self._home
        for inner_kind, inner in (
            ("guard", line.guard),
            ("condition", line.enclosure.scope),
            ("block", line.enclosure.named),
        ):
            if line.is_directive and inner_kind == "guard" and inner.only:
                return "guard", inner
            # A test at run time in one backend's code picks a vendor or a feature, not another backend.
            if inner_kind != "guard" and scope.only and not self._catalogue.borrowed_by(inner.only) & scope.only:
                inner = Scope(excluded=inner.excluded - scope.only)
            narrowed = narrow(scope, inner, self._catalogue)
            if narrowed.only != scope.only and not narrowed.only < scope.only:
                kind = inner_kind
            scope = narrowed
        return kind, scope

    def _evidence(self, backend: str, kind: str, reason: str, subject: str, line: ChangedLine) -> Evidence:
        subject = "" if kind == "path" else subject
        return Evidence(
            backend, "guard" if kind == "condition" else kind, reason, subject, self._file.path, line.number
        )

    def _note(self, evidence: Evidence, strength: Strength, detail: str = "") -> None:
        key = (evidence.backend, evidence.kind, strength, detail)
        if key in self._findings:
            self._findings[key].lines += 1
        else:
            self._findings[key] = Finding(evidence, strength)


_REASONS = {
    "path": "its own code changed in",
    "guard": "guards the change in",
    "condition": "guards the change in",
    "block": "encloses the change in",
}
_Balance = Counter[tuple[tuple[int, int], str]]


def _balance(lines: list[ChangedLine], signs: list[list[tuple[str, Sign]]]) -> _Balance:
    """How many more times each edit adds a name than it removes it."""
    balance: _Balance = Counter()
    for line, found in zip(lines, signs, strict=True):
        for name, sign in found:
            balance[line.edit, sign.arch or name] += 1 if line.added else -1
    return balance
