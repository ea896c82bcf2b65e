"""The workflow runs whose end can show nothing new, so that a push with many workflows needs few visits."""

from collections.abc import Collection
from typing import ClassVar, NamedTuple, Self

from bot.model.ci import Outcome
from bot.model.record import Record

# A visit that began this soon after a job failed may not have found that failure in GitHub's lists.
LIST_LAG_SECONDS = 10


class RunEnding(NamedTuple):
    """A cause of COMMIT work. It names the run by its check suite, which both of GitHub's events have."""

    suite: int
    outcome: Outcome

    @property
    def cause(self) -> str:
        return f"ended {self.suite} {self.outcome}"

    @classmethod
    def of_cause(cls, cause: str) -> Self | None:
        _, found, rest = cause.partition("ended ")
        suite, _, outcome = rest.partition(" ")
        return cls(int(suite), Outcome(outcome)) if found else None


class RunEnded(Record, frozen=True, kw_only=True):
    """In the commit's scope, keyed by the run's check suite."""

    KIND: ClassVar[str] = "ci.run_ended"


class JobTrouble(Record, frozen=True, kw_only=True):
    """When a job last failed or was cancelled. In the commit's scope."""

    KIND: ClassVar[str] = "ci.job_trouble"

    at: float


class QuietRuns(Record, frozen=True, kw_only=True):
    """A visit deletes this before it reads CI, and stores it again only when it has done all of its work."""

    KIND: ClassVar[str] = "ci.quiet_runs"

    sha: str
    # When that visit began.
    at: float
    # The check suites of the pending runs that may pass without a visit, and of those that may fail without one.
    may_pass: tuple[int, ...]
    may_fail: tuple[int, ...]
    # Once every run of one group has ended, an item or the summary can reach its verdict.
    groups: tuple[tuple[int, ...], ...]
    # False when the comment has nothing left that one more failure would change.
    failures_matter: bool

    def expects(self, ending: RunEnding) -> bool:
        quiet = {Outcome.PASSED: self.may_pass, Outcome.FAILED: self.may_fail}
        return ending.suite in quiet.get(ending.outcome, ())

    def is_outdated(self, ended: Collection[int], trouble: JobTrouble | None) -> bool:
        """A failure that the visit did not see is shown as soon as any run has ended, whichever came first."""
        unseen_failure = trouble is not None and trouble.at >= self.at - LIST_LAG_SECONDS
        if unseen_failure and self.failures_matter and any(suite in ended for suite in self.may_pass):
            return True
        return any(all(suite in ended for suite in group) for group in self.groups)
