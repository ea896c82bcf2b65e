"""Decides from every file's signs which backends a change affects directly."""

from collections import Counter

from bot.detect.catalogue import Catalogue
from bot.detect.file_signs import FileScan, Strength
from bot.detect.filekinds import is_build

# A backend that is only named needs this share of the leading backend's lines, or this many lines.
_MIN_SHARE = 1 / 4
_ALWAYS_ENOUGH_LINES = 12
# In a ROCm change, CUDA's names count only when they are on this many times more lines.
_LENDER_LEAD = 3
_MIN_COMMENT_LINES = 2
# A vendored or generated update that touches more backends than this is about none of them.
_MAX_LAST_RESORTS = 2


def direct_backends(scans: list[FileScan], catalogue: Catalogue) -> tuple[str, ...]:
    lines = _lines(scans, Strength.OWN, Strength.BORROWABLE, Strength.NAMED)
    certain = {*_lines(scans, Strength.OWN), *(guard.backend for scan in scans for guard in scan.version_guards)}
    borrowable = _lines(scans, Strength.BORROWABLE)
    for lender in catalogue.lenders - certain:
        if _has_own_build_change(lender, scans):
            certain.add(lender)
            continue
        borrowed = sum(count for backend, count in lines.items() if lender in catalogue.borrowed_by([backend]))
        if lines[lender] < _LENDER_LEAD * borrowed:
            del lines[lender]
        elif borrowable[lender]:
            certain.add(lender)
    enough = min(_MIN_SHARE * max(lines.values(), default=0), _ALWAYS_ENOUGH_LINES)
    direct = certain | {backend for backend, count in lines.items() if count >= enough}
    return catalogue.in_order((direct or _last_resorts(scans)) | _named_in_comments(scans, catalogue))


def _has_own_build_change(lender: str, scans: list[FileScan]) -> bool:
    """Whether an edit to a build file names only the lender. Build files are not hipified, so that edit is CUDA's."""
    builds = (scan for scan in scans if is_build(scan.path))
    return any(scan.lines_by_backend(Strength.OWN, Strength.NAMED).keys() == {lender} for scan in builds)


def _named_in_comments(scans: list[FileScan], catalogue: Catalogue) -> set[str]:
    """Returns borrowers that new comments name in a lender's file, as with a ROCm fix in a .cu file."""
    lines = _lines(scans, Strength.COMMENT, Strength.NAMED)
    return {
        backend
        for scan in scans
        for backend in scan.lines_by_backend(Strength.COMMENT)
        if lines[backend] >= _MIN_COMMENT_LINES
        and not catalogue.borrowed_by([backend]).isdisjoint(catalogue.backends_of_path(scan.path))
    }


def _last_resorts(scans: list[FileScan]) -> set[str]:
    backends = set(_lines(scans, Strength.LAST_RESORT))
    return backends if len(backends) <= _MAX_LAST_RESORTS else set()


def _lines(scans: list[FileScan], *strengths: Strength) -> Counter[str]:
    total: Counter[str] = Counter()
    for scan in scans:
        total.update(scan.lines_by_backend(*strengths))
    return total
