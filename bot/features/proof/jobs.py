"""Proof by CI jobs: matched to a backend by name, named in the config, or started by a ciflow tag."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from bot.config.globs import name_matches
from bot.features.proof.job_names import JobName, read_job_name, toolkit_side
from bot.features.proof.subject import Subject, all_of
from bot.model.checklist import Item, ItemState, ProofKind, Status
from bot.model.ci import CiState, Failure, FailureClass, Job, Outcome
from bot.render import markdown

# Any other event can build code that is not the run's head.
_OWN_CODE_EVENTS = ("pull_request", "push")
_EXCUSES = {
    FailureClass.BROKEN_TRUNK: "blocked by trunk",
    FailureClass.FLAKY: "flaky",
    FailureClass.UNSTABLE: "unstable",
    FailureClass.INFRASTRUCTURE: "blocked by infrastructure",
}
UNREADABLE = Status(note="CI could not be read in full")


@dataclass(frozen=True, slots=True)
class JobJudge:
    subject: Subject
    ci: CiState
    # Jobs of the runs that `verify` started for this commit.
    dispatched: tuple[Job, ...] = ()
    # The backends for which such a run has not ended yet.
    being_verified: frozenset[str] = frozenset()

    def backend(self, item: Item) -> Status:
        named = self._jobs_of(item.backends[0])
        name = self.subject.name(item.backends[0])
        if not item.archs:
            return self._built_and_tested(item, named, f"no CI job builds or tests {name}")
        parts = [
            self._built_and_tested(
                item,
                [(job, read) for job, read in named if self.subject.catalogue.covers_arch(read.text, arch)],
                f"no CI job builds or tests {markdown.text(arch)}",
            )
            for arch in item.archs
        ]
        # A failure elsewhere on the backend still counts against it.
        failed = [job for job, _ in named if job.outcome is Outcome.FAILED]
        return all_of([*parts, self.all_pass(item, failed)] if failed else parts)

    def toolkit(self, item: Item) -> Status:
        named = self._jobs_of(item.backends[0])
        parts = []
        for macro, version in dict.fromkeys((guard.macro, guard.version or "") for guard in item.guards):
            for side, words in (("below", "below"), ("above", "at or above")):
                jobs = [(job, read) for job, read in named if toolkit_side(read, macro, version) == side]
                builds = [job for job, read in jobs if read.activity == "build"] or [job for job, _ in jobs]
                missing = f"no CI job builds {words} {markdown.text(version)}"
                parts.append(self.all_pass(item, builds) if builds else self._absent(item, missing))
        return all_of(parts)

    def checks(self, item: Item, patterns: Iterable[str]) -> Status:
        jobs = self._counted(*_OWN_CODE_EVENTS, "pull_request_target")
        names = item.config.archs if item.config else {}
        parts = []
        for template in patterns:
            if "{arch}" in template and not item.archs:
                parts.append(Status(note=f"{markdown.code(template)} needs an architecture, and the change names none"))
            archs = [names.get(arch, arch) for arch in item.archs] if "{arch}" in template else [""]
            parts += [self.named(item, jobs, template.replace("{arch}", arch)) for arch in archs]
        return all_of(parts)

    def named(self, item: Item, jobs: Iterable[Job], pattern: str) -> Status:
        """Every job that matches must pass. One that is skipped under one event may pass under another."""
        matching = [job for job in jobs if name_matches(pattern, job.name) or name_matches(pattern, job.full_name)]
        if not matching:
            return self._absent(item, f"no CI job matches {markdown.code(pattern)}")
        ran = {job.full_name for job in matching if job.outcome is not Outcome.SKIPPED}
        return self.all_pass(
            item, [job for job in matching if job.outcome is not Outcome.SKIPPED or job.full_name not in ran]
        )

    def tagged(self, item: Item, tag: str) -> Status | None:
        """None when the tag started no run on this commit."""
        runs = [
            run
            for run in self.ci.runs
            if (run.event, run.head_branch) == ("push", tag) and run.created_at >= self.subject.retargeted_at
        ]
        if not runs:
            return None
        jobs = [job for job in self.ci.jobs if job.run in runs and job.outcome is not Outcome.SKIPPED]
        link = markdown.link(runs[0].name, runs[0].url)
        if any(run.outcome is Outcome.PENDING for run in runs) and not _with(jobs, Outcome.FAILED):
            return Status(ItemState.RUNNING, f"{link} is running", url=runs[0].url)
        if any(run.outcome in (Outcome.CANCELLED, Outcome.AWAITING_APPROVAL) for run in runs):
            return Status(note=f"{link} did not finish; comment {self.subject.line('rerun')}", url=runs[0].url)
        return self.all_pass(item, jobs) if jobs else Status(note=f"every job of {link} was skipped", url=runs[0].url)

    def all_pass(self, item: Item, jobs: list[Job]) -> Status:
        failed = _with(jobs, Outcome.FAILED)
        excused = [job for job in failed if self._failure(job).excused]
        if new := [job for job in failed if job not in excused]:
            return Status(ItemState.FAILED, f"{_links(new)} failed", url=new[0].url)
        if excused and not (item.config and item.config.allow_excused):
            note = f"{self._excuses(excused)}, which is not proof; a writer can {self.subject.waive_line(item)}"
            return Status(note=note, url=excused[0].url)
        if unfinished := _unfinished(jobs):
            return unfinished
        passed = _with(jobs, Outcome.PASSED)
        note = "; ".join(filter(None, [_links(passed), self._excuses(excused)]))
        workflows = tuple(dict.fromkeys(job.run.workflow for job in jobs if job.run))
        return Status(ItemState.PASSED, note, commit=self.ci.sha, url=(passed or jobs)[0].url, workflows=workflows)

    def _built_and_tested(self, item: Item, named: list[tuple[Job, JobName]], missing: str) -> Status:
        if not named:
            return self._absent(item, missing)
        tests = [job for job, read in named if read.activity == "test"]
        builds = [job for job, read in named if read.activity == "build"]
        # A matrix often skips some entries on purpose. Skipping every test, or everything, proves nothing.
        ran = [job for job in (*tests, *builds) if job.outcome is not Outcome.SKIPPED]
        all_skipped = [] if any(job in ran for job in tests or builds) else tests or builds
        status = self.all_pass(item, [*ran, *all_skipped])
        if status.state is not ItemState.PASSED:
            return status
        if pending := [job.run for job in ran if job.run and job.run.outcome is Outcome.PENDING]:
            # Jobs that wait for these ones do not exist yet.
            return Status(ItemState.RUNNING, f"{markdown.link(pending[0].name, pending[0].url)} is running")
        return replace(status, built_only=not tests)

    def _absent(self, item: Item, missing: str) -> Status:
        if item.kind is not ProofKind.CHECKS and self.being_verified.intersection(item.backends):
            return Status(ItemState.RUNNING, f"{missing}, but the run that `verify` started may")
        runs = [run for run in self.ci.runs if run.event in _OWN_CODE_EVENTS]
        if any(run.outcome is Outcome.PENDING for run in runs):
            return Status(ItemState.RUNNING, f"CI is running, but so far {missing}")
        if any(run.outcome is Outcome.AWAITING_APPROVAL for run in runs):
            return Status(note="CI awaits a maintainer's approval")
        return Status(note=missing)

    def _jobs_of(self, backend: str) -> list[tuple[Job, JobName]]:
        jobs = (*self._counted(*_OWN_CODE_EVENTS), *self.dispatched)
        named = ((job, read_job_name(job, self.subject.catalogue)) for job in jobs)
        return [(job, read) for job, read in named if read.activity and backend in _backends(read)]

    def _counted(self, *events: str) -> list[Job]:
        since, base = self.subject.retargeted_at, self.subject.pull.base_ref
        return [
            job
            for job in self.ci.jobs
            if (
                job.run.event in events and job.run.created_at >= since and base in (job.run.bases or (base,))
                if job.run
                # An Actions job whose run is unknown could belong to any event.
                else job.app != "github-actions" and (job.started_at or job.completed_at or since) >= since
            )
        ]

    def _failure(self, job: Job) -> Failure:
        return self.ci.failures.get(job.key, Failure()) if job not in self.dispatched else Failure()

    def _excuses(self, jobs: list[Job]) -> str:
        kinds = dict.fromkeys(self._failure(job).kind for job in jobs)
        return "; ".join(
            f"{_EXCUSES[kind]}: {_links([job for job in jobs if self._failure(job).kind is kind])}" for kind in kinds
        )


def _backends(read: JobName) -> tuple[str, ...]:
    """In "cuda-x86-build" the processor is only the host."""
    return tuple(backend for backend in read.backends if backend not in ("x86", "arm")) or read.backends


def _with(jobs: list[Job], outcome: Outcome) -> list[Job]:
    return [job for job in jobs if job.outcome is outcome]


def _unfinished(jobs: list[Job]) -> Status | None:
    for outcome, state, words in (
        (Outcome.PENDING, ItemState.RUNNING, "waiting for"),
        (Outcome.AWAITING_APPROVAL, ItemState.OPEN, "awaiting approval:"),
        (Outcome.CANCELLED, ItemState.OPEN, "cancelled, which is not a pass:"),
        (Outcome.SKIPPED, ItemState.OPEN, "skipped, which is not a pass:"),
    ):
        if found := _with(jobs, outcome):
            return Status(state, f"{words} {_links(found)}", url=found[0].url)
    return None


def _links(jobs: list[Job]) -> str:
    return markdown.series([markdown.link(job.name, job.url, limit=80) for job in jobs[:3]] + [""] * len(jobs[3:]), 3)
