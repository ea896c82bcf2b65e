"""What a failed job's log says."""

from typing import ClassVar

from bot.model.record import Record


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

    @property
    def specific(self) -> bool:
        return bool(self.tests or self.errors)

    @property
    def headline(self) -> str:
        return next(iter(self.tests), self.error)
