"""A workflow run, as a test or the demo handles it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from bot.sandbox.driver.stage import Stage
from bot.sandbox.state import JSON, Account, Check, Log, Run

Jobs = Iterable[str]
Logs = Mapping[str, str | bytes | Log | None]
# Each job's `runs-on`, and the conclusion of each of its steps, by the job's name.
Labels = Mapping[str, Sequence[str]]
Steps = Mapping[str, Mapping[str, str]]

EXIT_CODE = "Process completed with exit code 1."
GENERIC_FAILURE = f"##[error]{EXIT_CODE}\n"
TIME_LIMIT = "The job has exceeded the maximum execution time of 6h0m0s"
# The conclusion to give a step that fails under `continue-on-error`.
CONTINUED = "continue-on-error"


@dataclass(frozen=True)
class RunHandle:
    world: Stage = field(repr=False, compare=False)
    record: Run

    @property
    def id(self) -> int:
        return self.record.id

    @property
    def url(self) -> str:
        return self.record.html_url

    @property
    def workflow(self) -> str:
        return self.record.workflow.filename

    @property
    def title(self) -> str:
        return self.record.title

    @property
    def event(self) -> str:
        return self.record.event

    @property
    def inputs(self) -> JSON:
        """As they were sent, without defaults."""
        return self.record.inputs

    @property
    def ref(self) -> str | None:
        return self.record.head_branch

    @property
    def head_sha(self) -> str:
        return self.record.suite.head_sha

    @property
    def status(self) -> str:
        return self.record.newest.status

    @property
    def conclusion(self) -> str | None:
        return self.record.newest.conclusion

    @property
    def attempt(self) -> int:
        return self.record.newest.number

    @property
    def jobs(self) -> dict[str, Check]:
        return {job.name: job for job in self.record.jobs}

    async def start_jobs(self, jobs: Jobs) -> None:
        async with self.world.action():
            for name in jobs:
                self.world.github.actions.add_job(self.record, name)

    async def finish_job(
        self,
        name: str,
        conclusion: str = "success",
        log: str | bytes | Log | None = GENERIC_FAILURE,
        *,
        runner: str | None = "runner-1",
        steps: Mapping[str, str] | None = None,
        annotations: Iterable[str] = (),
        labels: Sequence[str] = (),
    ) -> None:
        """`log=None` leaves it without one. `runner=None` is a job that never started: no steps, and no log."""
        async with self.world.action():
            self.end_job(name, conclusion, log, runner=runner, steps=steps, annotations=annotations, labels=labels)

    async def finish(
        self, conclusion: str | None = None, jobs: Mapping[str, str] | None = None, logs: Logs | None = None
    ) -> None:
        """Jobs that `jobs` does not name end as the run does. A run that has no job gets one, unless `jobs` is {}."""
        if jobs is None and not self.record.jobs and conclusion not in ("startup_failure", "action_required"):
            jobs = {"run": conclusion or "success"}
        async with self.world.action():
            self.end(conclusion, jobs or {}, logs)

    async def rerun(self, failed_only: bool = False, by: Account | None = None) -> None:
        actions = self.world.github.actions
        async with self.world.action():
            start = actions.rerun_failed if failed_only else actions.rerun
            start(self.record, by or self.world.github.account("maintainer"))

    def end_job(
        self,
        name: str,
        conclusion: str,
        log: str | bytes | Log | None = GENERIC_FAILURE,
        *,
        runner: str | None = "runner-1",
        steps: Mapping[str, str] | None = None,
        annotations: Iterable[str] = (),
        labels: Sequence[str] = (),
    ) -> None:
        """`finish_job` without waiting for the bot, for use inside `world.action()`."""
        actions = self.world.github.actions
        job = next((job for job in self.record.jobs if job.name == name and not job.conclusion), None)
        job = job or actions.add_job(self.record, name)
        job.labels = list(labels) or job.labels
        if conclusion == "timed_out":
            conclusion, annotations = "cancelled", [TIME_LIMIT, *annotations]
            log = "##[error]The operation was canceled.\n" if log is GENERIC_FAILURE else log
        if runner and conclusion != "skipped":
            job.runner, job.labels = runner, job.labels or [runner]
            steps = {"Set up job": "success", "Run": conclusion} if steps is None else steps
            job.steps = {step: "success" if result == CONTINUED else result for step, result in steps.items()}
            continued = [EXIT_CODE for result in steps.values() if result == CONTINUED]
            annotations = [*continued, *annotations]
            if log is GENERIC_FAILURE and conclusion == "success" and not continued:
                log = "Done\n"
            job.log = Log(log) if isinstance(log, str | bytes) else log
        job.annotations = [{"message": message} for message in annotations]
        actions.finish_job(self.record, job, conclusion)

    def end(
        self,
        conclusion: str | None,
        jobs: Mapping[str, str],
        logs: Logs | None = None,
        labels: Labels | None = None,
        steps: Steps | None = None,
    ) -> None:
        """`finish` without waiting for the bot."""
        unfinished = [job.name for job in self.record.jobs if not job.conclusion]
        for name in (*unfinished, *(name for name in jobs if name not in unfinished)):
            result = jobs.get(name, conclusion or "success")
            log = (logs or {}).get(name, GENERIC_FAILURE)
            self.end_job(name, result, log, labels=(labels or {}).get(name, ()), steps=(steps or {}).get(name))
        self.world.github.actions.finish(self.record, "cancelled" if conclusion == "timed_out" else conclusion)
