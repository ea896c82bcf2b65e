"""Decides from every file's signs which backends a change affects directly."""

import re
from collections import Counter
from collections.abc import Collection

from bot.detect.catalogue import Catalogue
from bot.detect.file_signs import LEFT_OUT, STRONG, FileScan, Strength, strong_signs
from bot.detect.filekinds import is_build, is_test, language_of

# A backend that is only named needs this share of the leading backend's lines, or this many lines.
_MIN_SHARE = 1 / 4
_ALWAYS_ENOUGH_LINES = 12
# In a ROCm change, CUDA's names count only when they are on this many times more lines.
_LENDER_LEAD = 3
_MIN_COMMENT_LINES = 2
_MIN_JOB_LINES = 3
# The share of the changed test lines that a backend needs when nothing else names it.
_MIN_TEST_SHARE = 1 / 10
_MIN_TEST_SHARE_BESIDE_CODE = 1 / 2
# A vendored or generated update that touches more backends than this is about none of them.
_MAX_LAST_RESORTS = 2
_MACHINE = re.compile(r"x86|aarch64|arm64|ppc64|s390x|riscv64", re.I)


def direct_backends(scans: list[FileScan], titled: Collection[str], catalogue: Catalogue) -> tuple[str, ...]:
    """`titled` are the backends that the title names."""
    lines = _lines(scans, *STRONG)
    passing = {backend for backend in lines if _is_passing_in_tests(backend, scans, catalogue)}
    lines = Counter({backend: count for backend, count in lines.items() if backend not in passing})
    certain = _lines(scans, Strength.OWN).keys() - passing
    certain |= {guard.backend for scan in scans for guard in scan.version_guards}
    borrowable = _lines(scans, Strength.BORROWABLE)
    for lender in catalogue.lenders - certain - passing:
        if _has_own_build_change(lender, scans) or _has_own_job(lender, scans):
            certain.add(lender)
            continue
        borrowed = sum(count for backend, count in lines.items() if lender in catalogue.borrowed_by([backend]))
        if lines[lender] < _LENDER_LEAD * borrowed:
            del lines[lender]
        elif borrowable[lender]:
            certain.add(lender)
    enough = min(_MIN_SHARE * max(lines.values(), default=0), _ALWAYS_ENOUGH_LINES)
    direct = certain | {backend for backend, count in lines.items() if count >= enough}
    # Beside another backend, a processor that only scripts name is the machine that they run on.
    if len(direct) > 1:
        direct -= {one for one in direct & catalogue.processors if one not in titled and _is_only_a_host(one, scans)}
    return catalogue.in_order((direct or _last_resorts(scans)) | _named_in_comments(scans, catalogue))


def _is_only_a_host(processor: str, scans: list[FileScan]) -> bool:
    return all(
        (language_of(path) in ("yaml", "script") or path.startswith("."))
        and _MACHINE.search(one.evidence.subject or path)
        for one in strong_signs(scans, processor)
        if (path := one.evidence.path)
    )


def _is_passing_in_tests(backend: str, scans: list[FileScan], catalogue: Catalogue) -> bool:
    """Whether only shared tests name the backend, on a small share of the lines of the edits that do."""
    naming = [scan for scan in scans if scan.lines_by_backend(*STRONG)[backend]]
    if not all(is_test(scan.path) and not catalogue.backends_of_path(scan.path) for scan in naming):
        return False
    named = total = 0
    for scan in naming:
        signs = list(strong_signs([scan], backend))
        if any(sign.evidence.reason == LEFT_OUT for sign in signs):
            return False
        lines = set().union(*(sign.lines for sign in signs))
        named += len(lines)
        # Tests say "cuda" for any GPU, so a lender is measured against every edit.
        total += sum(len(edit) for edit in scan.edits if backend in catalogue.lenders or edit & lines)
    changes_product = any(scan.edits and not is_test(scan.path) for scan in scans)
    return named < total * (_MIN_TEST_SHARE_BESIDE_CODE if changes_product else _MIN_TEST_SHARE)


def _has_own_job(lender: str, scans: list[FileScan]) -> bool:
    """Workflows are not hipified, so a job that is named for CUDA is CUDA's, whatever other jobs change."""
    signs = (sign for scan in scans if language_of(scan.path) == "yaml" for sign in scan.signs)
    return any(
        (sign.evidence.backend, sign.evidence.kind) == (lender, "block") and len(sign.lines) >= _MIN_JOB_LINES
        for sign in signs
    )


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
