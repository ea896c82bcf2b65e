"""Runs, checks and statuses expire together with the logs."""

from collections import deque

from bot.sandbox.core.part import Part
from bot.sandbox.state import Check, Run, Status


class Retention(Part):
    def reset(self) -> None:
        self.seconds = 90 * 86400
        # GitHub answers 410 for the logs of these jobs.
        self.expired_jobs: set[int] = set()
        self._runs: deque[Run] = deque()
        self._checks: deque[Check] = deque()
        # Each status comes with the list that holds it.
        self._statuses: deque[tuple[Status, list[Status]]] = deque()

    def keep_run(self, run: Run) -> None:
        self._runs.append(run)

    def keep_check(self, check: Check) -> None:
        self._checks.append(check)

    def keep_status(self, status: Status, holder: list[Status]) -> None:
        self._statuses.append((status, holder))

    def expire(self, until: float | None = None) -> None:
        """Forgets what was made by `until`, which defaults to the start of the retention period."""
        until = self.github.now() - self.seconds if until is None else until
        while self._runs and self._runs[0].suite.created_at <= until:
            run = self._runs.popleft()
            del run.repo.runs[run.id]
            run.repo.suites[run.suite.head_sha].remove(run.suite)
            for check in list(run.suite.checks):
                self._forget(check)
        while self._checks and self._checks[0].started_at <= until:
            self._forget(self._checks.popleft())
        while self._statuses and self._statuses[0][0].created_at <= until:
            status, holder = self._statuses.popleft()
            holder.remove(status)

    def _forget(self, check: Check) -> None:
        if check.suite.repo.checks.pop(check.id, None):
            check.suite.checks.remove(check)
            self.expired_jobs.add(check.id)
