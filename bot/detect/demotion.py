"""Backends that a change touches only in passing, in shared code. They are indirect rather than direct."""

from collections import Counter
from collections.abc import Iterator

from bot.detect.catalogue import Catalogue
from bot.detect.file_signs import FileScan, FileSign, Strength
from bot.detect.filekinds import is_build, is_test

# Removed and added lines together, so about four rewritten ones.
_FEW_LINES = 8
# A port has at least this many lines, and this many times the shared ones.
_PORT_LINES = 10
_PORT_LEAD = 3


def demoted(scans: list[FileScan], direct: tuple[str, ...], catalogue: Catalogue) -> dict[str, str]:
    """Backend -> why. It is one of `direct`, or a lender whose own lines were too slight to be."""
    lines: Counter[str] = Counter()
    for scan in scans:
        lines.update(scan.lines_by_backend(Strength.OWN, Strength.BORROWABLE, Strength.NAMED))
    reasons = {
        **dict.fromkeys(
            _generalised(scans, direct, catalogue), "still runs the tests that are opened to another backend in"
        ),
        **dict.fromkeys(_ported(scans, lines, direct, catalogue), "also compiles the lines that a port changes in"),
    }
    pinned = set(_pinned(scans, catalogue)) & set(direct) if reasons else set()
    return {backend: reason for backend, reason in reasons.items() if backend not in pinned}


def _ported(scans: list[FileScan], lines: Counter[str], direct: tuple[str, ...], catalogue: Catalogue) -> Iterator[str]:
    for borrower in direct:
        for lender in catalogue.borrowed_by([borrower]):
            edited = [scan for scan in scans if scan.lines_by_backend(Strength.OWN, Strength.BORROWABLE)[lender]]
            slight = lines[lender] <= _FEW_LINES and lines[borrower] >= max(_PORT_LINES, _PORT_LEAD * lines[lender])
            shared = [lender in scan.shared for scan in edited]
            if any(shared) and (lender not in direct or (slight and all(shared))):
                yield lender


def _generalised(scans: list[FileScan], direct: tuple[str, ...], catalogue: Catalogue) -> Iterator[str]:
    """Shared tests that stop spelling out CUDA, while the change starts to name another backend."""
    if len(direct) < 2 or catalogue.lenders.isdisjoint(direct):
        return
    findings = {backend: list(_strong(scans, backend)) for backend in direct}
    balance = {
        backend: sum(1 if line >= 0 else -1 for finding in own for line in finding.lines)
        for backend, own in findings.items()
    }
    for backend in catalogue.lenders.intersection(direct):
        own = findings[backend]
        in_tests = all(one.strength < Strength.OWN and is_test(one.evidence.path or "") for one in own)
        if in_tests and balance[backend] < 0 < max(balance.values()):
            yield backend


def _pinned(scans: list[FileScan], catalogue: Catalogue) -> Iterator[str]:
    """However small, these changes call for the backend's own checklist items."""
    for scan in scans:
        yield from (found.backend for found in scan.version_guards)
        yield from (found.backend for found in scan.exclusions)
        yield from catalogue.configured_for(scan.path)
        build = is_build(scan.path)
        for finding in scan.findings:
            whole_file = 0 in finding.lines
            if finding.strength >= Strength.NAMED and (build or whole_file or finding.evidence.kind == "arch"):
                yield finding.evidence.backend


def _strong(scans: list[FileScan], backend: str) -> Iterator[FileSign]:
    findings = (finding for scan in scans for finding in scan.findings)
    return (one for one in findings if one.evidence.backend == backend and one.strength >= Strength.NAMED)
