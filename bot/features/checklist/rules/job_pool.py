"""Which of a commit's runs and jobs can speak for a pull request."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bot.features.checklist.rules.judging import JudgedCommit
from bot.features.ci.rules.forecast import Forecast
from bot.features.ci.rules.known_jobs import KnownJob
from bot.model.ci import ACTIONS_APP, CiState, Job, Outcome, Run
from bot.workflows.by_name import backends_named

# A run of any other event can build code that is not its head, so its definition has to show that it does not.
OWN_CODE_EVENTS = ("pull_request", "push")


@dataclass(frozen=True, slots=True)
class JobPool:
    judged: JudgedCommit
    ci: CiState
    # The jobs of `ci`, with what each does.
    known: tuple[KnownJob, ...] = ()
    forecast: Forecast = field(default_factory=Forecast)
    # Run id -> its inputs, for the runs that `verify` dispatched.
    sent: Mapping[int, Mapping[str, str]] = field(default_factory=dict)
    # Jobs of the configured workflows that `verify` started for this commit, and of the runs that those started.
    dispatched: tuple[KnownJob, ...] = ()
    # The backends for which such a run has not ended yet.
    being_verified: frozenset[str] = frozenset()

    def runs(self, *events: str) -> list[Run]:
        return [run for run in self.ci.runs if run.event in events and self._is_for_this_base(run)]

    def jobs(self, *events: str) -> list[Job]:
        return [
            job
            for job in self.ci.jobs
            if (job.run.event in events and self._is_for_this_base(job.run) if job.run else self._is_outside(job))
        ]

    def of_backend(self, backend: str) -> list[KnownJob]:
        """Those that build or test it, and those whose failure may be its failure."""
        chained = {one.job.run.id for one in self.dispatched if one.job.run}
        own = [one for one in self.known if not (one.job.run and one.job.run.id in chained)]
        concerned = [one for one in own if one.concerns(backend) and self._speaks(one)]
        return [*concerned, *(one for one in self.dispatched if one.concerns(backend))]

    def may_hold_more(self, backend: str, *, any_workflow: bool) -> list[Run]:
        """Runs whose jobs for the backend may not exist yet, or never came to exist."""
        with_jobs = {job.run.id for job in self.ci.jobs if job.run and job.id is not None}
        for_backend = {one.job.run.id for one in self.of_backend(backend) if one.job.run}
        expected = {(job.workflow, job.event) for job in self.forecast.of_backend(backend) if job.runs is not False}
        found = []
        for run in self.runs(*OWN_CODE_EVENTS, "pull_request_target"):
            if run.workflow in self.forecast.defined:
                own, could_be = (run.workflow, run.event) in expected, False
            else:
                named = backends_named(run.name, self.judged.catalogue)
                own = named == (backend,) and run.event in OWN_CODE_EVENTS
                could_be = any_workflow and (backend in named or not named) and run.event in OWN_CODE_EVENTS
            pending = run.outcome is Outcome.PENDING
            cut_short = run.outcome not in (Outcome.PASSED, Outcome.SKIPPED) and run.id not in for_backend
            if ((own or could_be) and pending) or (cut_short and (own or (could_be and run.id not in with_jobs))):
                found.append(run)
        return found

    @property
    def predates_the_base(self) -> bool:
        return not self.runs(*OWN_CODE_EVENTS) and any(
            run.event in OWN_CODE_EVENTS and run.created_at < self.judged.retargeted_at for run in self.ci.runs
        )

    def _speaks(self, known: KnownJob) -> bool:
        run, reading = known.job.run, known.reading
        if run is None:
            return self._is_outside(known.job) or (known.job.app == ACTIONS_APP and known.job.outcome is Outcome.FAILED)
        if not self._is_for_this_base(run) or reading.other_code:
            return False
        if run.event in OWN_CODE_EVENTS or run.id in self.sent:
            return True
        if run.event == "pull_request_target" and known.job.outcome not in (Outcome.PASSED, Outcome.SKIPPED):
            # It may have run this commit, and a failure needs only a sign.
            return True
        checks_out_head = bool(known.leg_names) and not reading.may_build_other_ref
        return checks_out_head and run.event in ("pull_request_target", "workflow_dispatch")

    def _is_for_this_base(self, run: Run) -> bool:
        base = self.judged.pull.base_ref
        return run.created_at >= self.judged.retargeted_at and base in (run.bases or (base,))

    def _is_outside(self, job: Job) -> bool:
        """An Actions job whose run is unknown could belong to any event."""
        since = self.judged.retargeted_at
        return job.app != ACTIONS_APP and (job.started_at or job.completed_at or since) >= since
