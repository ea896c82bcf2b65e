"""What scanning one file gives."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from enum import IntEnum

from bot.detect.outline import ChangedLine
from bot.model.detection import Evidence, Exclusion, VersionGuard


class Strength(IntEnum):
    # Never raises a backend.
    WEAK = 0
    # Raises only a backend that borrows the file.
    COMMENT = 1
    # Raises one only when nothing else in the change raises any.
    LAST_RESORT = 2
    # Shared code that changed names the backend.
    NAMED = 3
    # The backend's own code changed, unless a borrower did it: a ROCm edit shifts the CUDA lines around it, and
    # where sources are hipified, `if x.is_cuda` holds on ROCm too.
    BORROWABLE = 4
    # Code that only this backend runs changed.
    OWN = 5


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
        # Backends whose changed lines here are only those that a borrower compiles too.
        self.shared: set[str] = set()
        self._findings: dict[tuple[Strength, str, str, str], FileSign] = {}

    @property
    def findings(self) -> list[FileSign]:
        return list(self._findings.values())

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
        if (finding := self._findings.get(key)) is None:
            evidence = Evidence(backend, kind, reason, subject, path or self.path, line.number if line else None)
            finding = self._findings[key] = FileSign(evidence, strength)
        finding.lines.add(0 if line is None else line.number if line.added else -line.number)

    def lines_by_backend(self, *strengths: Strength) -> Counter[str]:
        lines: defaultdict[str, set[int]] = defaultdict(set)
        for finding in self._findings.values():
            if finding.strength in strengths:
                lines[finding.evidence.backend] |= finding.lines
        return Counter({backend: len(numbers) for backend, numbers in lines.items()})
