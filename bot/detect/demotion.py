"""Finds backends that a change touches only slightly, in shared code. They count as indirect, not direct."""

from collections import Counter
from collections.abc import Iterator

from bot.detect.catalogue import Catalogue
from bot.detect.file_signs import STRONG, FileScan, Strength, strong_signs
from bot.detect.filekinds import is_build, is_test

# This counts removed and added lines together, so it allows about four rewritten lines.
_FEW_LINES = 8
# A change is a port when the borrower has this many lines, and this many times the lender's lines.
_PORT_LINES = 10
_PORT_LEAD = 3


def demoted(scans: list[FileScan], direct: tuple[str, ...], catalogue: Catalogue) -> dict[str, str]:
    """Returns each backend to count as indirect, with the reason.

    It is either in `direct`, or a lender with too few changed lines to be there.
    """
    lines: Counter[str] = Counter()
    for scan in scans:
        lines.update(scan.lines_by_backend(*STRONG))
    reasons = {
        **dict.fromkeys(
            _dropped_from_tests(scans, direct, catalogue), "still runs the tests that are opened to another backend in"
        ),
        **dict.fromkeys(
            _lenders_of_a_port(scans, lines, direct, catalogue), "also compiles the lines that a port changes in"
        ),
    }
    pinned = set(_always_direct(scans, catalogue)) & set(direct) if reasons else set()
    return {backend: reason for backend, reason in reasons.items() if backend not in pinned}


def _lenders_of_a_port(
    scans: list[FileScan], lines: Counter[str], direct: tuple[str, ...], catalogue: Catalogue
) -> Iterator[str]:
    for borrower in direct:
        for lender in catalogue.borrowed_by([borrower]):
            edited = [scan for scan in scans if scan.lines_by_backend(Strength.OWN, Strength.BORROWABLE)[lender]]
            slight = lines[lender] <= _FEW_LINES and lines[borrower] >= max(_PORT_LINES, _PORT_LEAD * lines[lender])
            shared = [lender in scan.shared for scan in edited]
            if any(shared) and (lender not in direct or (slight and all(shared))):
                yield lender


def _dropped_from_tests(scans: list[FileScan], direct: tuple[str, ...], catalogue: Catalogue) -> Iterator[str]:
    """Yields a lender such as CUDA when shared tests drop its name while the change adds another backend's."""
    if len(direct) < 2 or catalogue.lenders.isdisjoint(direct):
        return
    signs = {backend: list(strong_signs(scans, backend)) for backend in direct}
    balance = {
        backend: sum(1 if line >= 0 else -1 for sign in own for line in sign.lines) for backend, own in signs.items()
    }
    for backend in catalogue.lenders.intersection(direct):
        own = signs[backend]
        in_tests = all(one.strength < Strength.OWN and is_test(one.evidence.path or "") for one in own)
        if in_tests and balance[backend] < 0 < max(balance.values()):
            yield backend


def _always_direct(scans: list[FileScan], catalogue: Catalogue) -> Iterator[str]:
    """Yields backends that must stay direct: their build, archs, guards or configured files changed, however little."""
    for scan in scans:
        yield from (found.backend for found in scan.version_guards)
        yield from (found.backend for found in scan.exclusions)
        yield from catalogue.configured_for(scan.path)
        build = is_build(scan.path)
        for sign in scan.signs:
            whole_file = 0 in sign.lines
            if sign.strength >= Strength.NAMED and (build or whole_file or sign.evidence.kind == "arch"):
                yield sign.evidence.backend
