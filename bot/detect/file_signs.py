"""The signs of backends that were found in one file, and how strong each is."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum

from bot.detect.outline import ChangedLine
from bot.model.detection import Evidence, Exclusion, VersionGuard

LEFT_OUT = "it is newly left out in"


class Strength(IntEnum):
    # This sign never makes a backend count as affected.
    WEAK = 0
    # A comment names the backend. This counts only for a borrower in its lender's file, as for ROCm in a .cu file.
    COMMENT = 1
    # This sign counts only when no stronger sign in the change points to any backend.
    LAST_RESORT = 2
    # A changed line of shared code names the backend.
    NAMED = 3
    # The backend's own code changed, but perhaps only for a borrower's sake: a ROCm edit shifts the CUDA lines
    # around it, and in hipified sources `if x.is_cuda` is true on ROCm too.
    BORROWABLE = 4
    # Code that only this backend runs changed.
    OWN = 5


STRONG = (Strength.OWN, Strength.BORROWABLE, Strength.NAMED)


@dataclass(slots=True)
class FileSign:
    """One kind of sign of one backend in one file."""

    # The first place where it was seen.
    evidence: Evidence
    strength: Strength
    # Line numbers: negative for removed lines, 0 for the file as a whole.
    lines: set[int] = field(default_factory=set)


class FileScan:
    def __init__(self, path: str) -> None:
        self.path = path
        self.version_guards: list[VersionGuard] = []
        self.exclusions: list[Exclusion] = []
        # The lenders whose changed lines in this file are all compiled by a borrower too.
        self.shared: set[str] = set()
        # The changed lines of code in each edit, numbered as in FileSign.
        self.edits: list[set[int]] = []
        # The changed lines of a build file that do not alter how anything ships.
        self.not_shipping: set[int] = set()
        # The signs on lines that earn no label: those of a deleted file, or of an edit that is repeated everywhere.
        self.set_aside: FileScan | None = None
        # What a limit kept from being read, if anything.
        self.unread: str | None = None
        self._signs: dict[tuple[Strength, str, str, str], FileSign] = {}

    @property
    def signs(self) -> list[FileSign]:
        return list(self._signs.values())

    def note(
        self,
        strength: Strength,
        backend: str,
        kind: str,
        reason: str,
        subject: str = "",
        *,
        line: ChangedLine | None = None,
        path: str | None = None,
    ) -> None:
        key = (strength, backend, kind, subject if kind == "arch" else "")
        if (sign := self._signs.get(key)) is None:
            evidence = Evidence(backend, kind, reason, subject, path or self.path, line.number if line else None)
            sign = self._signs[key] = FileSign(evidence, strength)
        sign.lines.add(0 if line is None else line.signed_number)

    def lines_by_backend(self, *strengths: Strength) -> Counter[str]:
        lines: defaultdict[str, set[int]] = defaultdict(set)
        for sign in self._signs.values():
            if sign.strength in strengths:
                lines[sign.evidence.backend] |= sign.lines
        return Counter({backend: len(numbers) for backend, numbers in lines.items()})


def strong_signs(scans: Iterable[FileScan], backend: str) -> Iterator[FileSign]:
    signs = (sign for scan in scans for sign in scan.signs)
    return (one for one in signs if one.evidence.backend == backend and one.strength in STRONG)
