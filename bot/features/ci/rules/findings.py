"""What a failed job's log says."""

from enum import StrEnum
from typing import ClassVar

from msgspec import Struct

from bot.model.record import Record

# Raise it when findings gain evidence or change their keys. Older findings are then read again, and excuse nothing.
FORMAT = 1


class SignRole(StrEnum):
    # A line with a word such as "error" in it.
    MESSAGE = "message"
    # A line that gives the result of a test or check, or counts failed ones.
    VERDICT = "verdict"
    # A line in which a known test runner counts its failures.
    TOTAL = "total"
    # A line by which a build tool or the runner repeats that something failed.
    ECHO = "echo"


class FailureSign(Struct, frozen=True, kw_only=True):
    """A line of a failed step that looks like failure."""

    # Equal for two lines that differ only in times, ids, paths and the like.
    key: str
    line: str
    role: SignRole
    count: int
    # The test in whose report it was printed, if any.
    test: str = ""


class LogFindings(Record, frozen=True, kw_only=True):
    """All of it is outside text."""

    KIND: ClassVar[str] = "ci.log"

    # Failing test -> the reason on its line, if any. In the order of the log.
    tests: dict[str, str] = {}  # noqa: RUF012
    # Errors that name a cause, without the parts that differ from run to run.
    errors: tuple[str, ...] = ()
    # Ends that name no cause (a signal, a timeout, no memory left), and errors that the job got past.
    crashes: tuple[str, ...] = ()
    # Steps that failed and named no cause: the command, then the runner's closing line.
    silent_steps: tuple[str, ...] = ()
    signs: tuple[FailureSign, ...] = ()
    # The first real error as it was printed, or failing that a generic one.
    error: str = ""
    # Why the runner, rather than the job, was at fault.
    infrastructure: str = ""
    # More failed than is listed here.
    partial: bool = False
    missing: bool = False
    # Which of the repository's own patterns it was read with, and when.
    patterns: str = ""
    read_at: float = 0.0
    format: int = 0

    @property
    def specific(self) -> bool:
        return bool(self.tests or self.errors)

    @property
    def whole(self) -> bool:
        """Whether it holds all the evidence of its log. Only then can it excuse a failure, or be excused."""
        return self.format == FORMAT and not self.partial

    @property
    def headline(self) -> str:
        return next(iter(self.tests), self.error)
