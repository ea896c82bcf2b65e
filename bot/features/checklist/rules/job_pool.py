"""Which of a commit's runs and jobs can speak for a pull request."""

from dataclasses import dataclass

from bot.features.checklist.rules.judging import JudgedCommit
from bot.features.ci.rules.job_names import JobName, backends_named, read_job_name
from bot.model.ci import ACTIONS_APP, CiState, Job, Outcome, Run

# Any other event can build code that is not the run's head.
OWN_CODE_EVENTS = ("pull_request", "push")


@dataclass(frozen=True, slots=True)
class JobPool:
    judged: JudgedCommit
    ci: CiState
    # Jobs of the runs that `verify` started for this commit.
    dispatched: tuple[Job, ...] = ()
    # The backends for which such a run has not ended yet.
    being_verified: frozenset[str] = frozenset()

    def runs(self, *events: str) -> list[Run]:
        return [run for run in self.ci.runs if self._counts(run, events)]

    def jobs(self, *events: str) -> list[Job]:
        return [job for job in self.ci.jobs if (self._counts(job.run, events) if job.run else self._is_outside(job))]

    def of_backend(self, backend: str) -> list[tuple[Job, JobName]]:
        jobs = (*self.jobs(*OWN_CODE_EVENTS), *self.dispatched)
        named = ((job, read_job_name(job, self.judged.catalogue)) for job in jobs)
        return [(job, read) for job, read in named if read.activity and backend in read.backends]

    def may_hold_more(self, backend: str, *, any_workflow: bool) -> list[Run]:
        """Runs whose jobs for the backend may not exist yet, or never came to exist."""
        with_jobs = {job.run.id for job in self.ci.jobs if job.run and job.id is not None}
        for_backend = {job.run.id for job, _ in self.of_backend(backend) if job.run}
        found = []
        for run in self.runs(*OWN_CODE_EVENTS):
            named = backends_named(run.name, self.judged.catalogue)
            pending = run.outcome is Outcome.PENDING
            cut_short = run.outcome not in (Outcome.PASSED, Outcome.SKIPPED) and run.id not in for_backend
            own = named == (backend,)
            could_be = any_workflow and (backend in named or not named)
            if ((own or could_be) and pending) or (cut_short and (own or (could_be and run.id not in with_jobs))):
                found.append(run)
        return found

    @property
    def predates_the_base(self) -> bool:
        return not self.runs(*OWN_CODE_EVENTS) and any(
            run.event in OWN_CODE_EVENTS and run.created_at < self.judged.retargeted_at for run in self.ci.runs
        )

    def _counts(self, run: Run, events: tuple[str, ...]) -> bool:
        base = self.judged.pull.base_ref
        return run.event in events and run.created_at >= self.judged.retargeted_at and base in (run.bases or (base,))

    def _is_outside(self, job: Job) -> bool:
        """An Actions job whose run is unknown could belong to any event."""
        since = self.judged.retargeted_at
        return job.app != ACTIONS_APP and (job.started_at or job.completed_at or since) >= since
