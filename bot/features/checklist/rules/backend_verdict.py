"""Whether CI has proved one backend. A pass needs evidence, and a failure needs only a sign."""

from dataclasses import dataclass, replace
from functools import cached_property

from bot import markdown
from bot.features.checklist.rules.items import Item, ItemState, Status
from bot.features.checklist.rules.jobs import JobJudge, run_in_the_way, still_running
from bot.features.checklist.rules.judging import all_of
from bot.features.checklist.rules.not_run import unstarted, why_not_run
from bot.features.checklist.rules.shown import EvidenceByJob, GreenJob, green_jobs, objection, passing, showing
from bot.features.checklist.rules.wording import job_links
from bot.features.ci.rules.forecast import ExpectedJob
from bot.features.ci.rules.known_jobs import KnownJob, jobs_needed_by
from bot.model.ci import Outcome, Run
from bot.workflows.by_name import toolkit_side
from bot.workflows.readings import JobLevel, JobReading
from bot.workflows.routes import Route


@dataclass(frozen=True)
class BackendJudge:
    """Ask `unsettled` first. When that gives nothing, gather the evidence of `passed` and ask for a verdict."""

    jobs: JobJudge
    item: Item

    @property
    def backend(self) -> str:
        return self.item.backends[0]

    @cached_property
    def concerned(self) -> list[KnownJob]:
        return self.jobs.pool.of_backend(self.backend)

    @cached_property
    def expected(self) -> list[ExpectedJob]:
        return self.jobs.pool.forecast.of_backend(self.backend)

    @property
    def passed(self) -> list[KnownJob]:
        return [one for one in self.concerned if one.job.outcome is Outcome.PASSED and one.level(self.backend)]

    @property
    def has_tests(self) -> bool:
        """Whether the repository tests the backend on some pull requests."""
        return bool(self._tests(self.expected) or self._skipped_tests(self.concerned))

    def could_be_proved_by(self, route: Route) -> bool:
        """Another build is no use where the item needs a test, nor a run that lacks the item's architectures."""
        if self.has_tests and route.level is not JobLevel.TESTED:
            return False
        archs = (*route.archs, *(one.reading.archs for one in self.passed))
        wanted = self.item.archs if route.archs else self.item.required_archs
        return all(any(self._counts_for(own, arch) for own in archs) for arch in wanted)

    def unsettled(self) -> Status | None:
        """The status while a job has failed, was cancelled, or may still come."""
        status = self._unsettled()
        if status is None or status.state is not ItemState.RUNNING:
            return status
        # A pending job may yet be skipped, so it does not show that its run holds the item.
        green = [one.job for one in self.concerned if one.job.outcome is Outcome.PASSED]
        runs = (*still_running(green), *self.jobs.pool.may_hold_more(self.backend, any_workflow=False))
        return replace(status, awaited_runs=tuple(sorted({run.id for run in runs if run.outcome is Outcome.PENDING})))

    def _unsettled(self) -> Status | None:
        ran = [one.job for one in self.concerned if one.job.outcome is not Outcome.SKIPPED]
        if ran and (status := self.jobs.all_pass(self.item, ran)).state is not ItemState.PASSED:
            return status
        tested = any(one.level(self.backend) is JobLevel.TESTED for one in self.passed)
        more = self.jobs.pool.may_hold_more(self.backend, any_workflow=bool(ran) and not tested)
        return run_in_the_way([*still_running(ran), *more])

    def verdict(self, evidence: EvidenceByJob) -> Status:
        green = green_jobs(self.passed, evidence, self.backend)
        status = self._of_whole_backend(green)
        if status.state is ItemState.PASSED and self.item.archs:
            status = all_of([self._of_arch(arch, green) for arch in self.item.archs])
        # Only `allow_excused` lets a failure get this far.
        failed = [one for one in self.concerned if one.job.outcome is Outcome.FAILED]
        would_prove = not self.has_tests or any(one.level(self.backend) is JobLevel.TESTED for one in failed)
        if not failed or not (status.state is ItemState.PASSED or (status.not_run and would_prove)):
            return status
        excused = self.jobs.all_pass(self.item, [one.job for one in failed])
        if status.state is ItemState.PASSED:
            return replace(status, note=f"{status.note}; {excused.note}", has_failure=True)
        return replace(excused, built_only=True)

    def toolkit_verdict(self, evidence: EvidenceByJob) -> Status:
        green = green_jobs(self.passed, evidence, self.backend)
        guards = dict.fromkeys((guard.macro, guard.version or "") for guard in self.item.guards)
        sides = ("below", "above")
        return all_of([self._of_side(green, macro, version, side) for macro, version in guards for side in sides])

    def _of_whole_backend(self, green: list[GreenJob]) -> Status:
        if problem := objection(green) or self._left_out() or self._stopped_by_failure():
            return problem
        if showing(green, JobLevel.TESTED) or (green and not self.has_tests):
            return self._unless_more_is_due(passing(green, self.jobs.ci.sha))
        skipped = self._skipped_tests(self.concerned) or [one for one in self.concerned if self._was_skipped(one)]
        archs = markdown.series([markdown.text(arch) for arch in self.item.archs])
        missing = f"no CI job builds or tests {archs or self.jobs.judged.name(self.backend)}"
        status = self._not_run(self._tests(self.expected) or self.expected, skipped, missing)
        return replace(status, note=f"built, but not tested; {status.note}") if green and status.not_run else status

    def _unless_more_is_due(self, status: Status) -> Status:
        """A workflow that has not started gets its time. After that it may be switched off, so it is only named."""
        absent = unstarted([job for job in self.expected if job.certain], self.jobs.pool)
        # Somebody who started the jobs on purpose has stopped waiting for the others.
        if not absent or all(job.run and self._was_asked_for(job.run) for job in status.jobs):
            return status
        late = why_not_run(absent, self.jobs.pool) or Status()
        return late if late.state is ItemState.RUNNING else replace(status, note=f"{status.note}; {late.note}")

    def _was_asked_for(self, run: Run) -> bool:
        by_tag = run.event == "push" and run.head_branch != self.jobs.judged.pull.head_ref
        return by_tag or run.event == "workflow_dispatch"

    def _of_arch(self, arch: str, green: list[GreenJob]) -> Status:
        name = markdown.text(arch)
        own = [self._as_proof_of(arch, one) for one in green if self._counts_for(one.known.reading.archs, arch)]
        skipped = [one for one in self._skipped_tests(self.concerned) if self._covers(one.reading, arch)]
        expected = [job for job in self.expected if self._covers(job.reading, arch)]
        on_arch = [job for job in expected if self._may_run_on(job.reading, arch)]
        needs_test = skipped or (arch in self.item.required_archs and self._tests(on_arch))
        if not own or (needs_test and not showing(own, JobLevel.TESTED)):
            is_unsure = any(self._covers(one.known.reading, arch) is None for one in green)
            verb = "is shown to run on" if is_unsure else "builds or tests"
            return self._not_run(expected, skipped, f"no CI job {verb} {name}")
        if problem := objection(own):
            return problem
        sure = [one for one in own if one.shown.level and self._covers(one.known.reading, arch)]
        status = passing([*sure, *(one for one in own if one not in sure)], self.jobs.ci.sha)
        if sure and (status.built_only or showing(sure, JobLevel.TESTED)):
            return status
        caveat = f"{name} is built, but the tests are not shown to run on it" if sure else f"{name} is not confirmed"
        return replace(status, note=f"{status.note}; {caveat}")

    def _as_proof_of(self, arch: str, job: GreenJob) -> GreenJob:
        """A job can build for many architectures, but it tests only that of its runner."""
        if job.shown.level is JobLevel.TESTED and not self._may_run_on(job.known.reading, arch):
            return replace(job, shown=replace(job.shown, level=JobLevel.BUILT))
        return job

    def _of_side(self, green: list[GreenJob], macro: str, version: str, side: str) -> Status:
        def side_of(reading: JobReading) -> str | None:
            return toolkit_side(reading.version_text, macro, version)

        if own := [one for one in green if side_of(one.known.reading) == side]:
            builds = [one for one in own if one.promised is JobLevel.BUILT] or own
            return objection(builds) or replace(passing(builds, self.jobs.ci.sha), built_only=False)
        readings = (*(one.reading for one in self.concerned), *(job.reading for job in self.expected))
        missing = f"no CI job builds {'below' if side == 'below' else 'at or above'} {markdown.text(version)}"
        skipped = [one for one in self.concerned if self._was_skipped(one) and side_of(one.reading) == side]
        expected = [job for job in self.expected if side_of(job.reading) == side]
        return self._not_run(
            expected, skipped, f"CI has one side only: {missing}" if any(map(side_of, readings)) else missing
        )

    def _left_out(self) -> Status | None:
        """A job that every run of its workflow has, and that this commit's run skipped or lacks."""
        pool = self.jobs.pool
        for run in pool.runs("pull_request", "pull_request_target", "push"):
            ran = [one for one in pool.known if _is_like(one.job.run, run) and one.job.outcome is not Outcome.SKIPPED]
            # A job that fits no definition may be the one that seems to be missing.
            is_own_branch = run.event != "push" or run.head_branch == pool.judged.pull.head_ref
            if not is_own_branch or not all(one.leg_names for one in ran):
                continue
            names = {name for one in ran for name in one.leg_names}
            for job in self.expected:
                if job.certain and (job.workflow, job.event) == (run.workflow, run.event) and job.name not in names:
                    link = markdown.link(run.name, run.url)
                    note = f"{markdown.code(job.name, 80)} was skipped in {link}, or is missing from it"
                    return Status(note=note, url=run.url)
        return None

    def _stopped_by_failure(self) -> Status | None:
        """A job that was skipped because a job that it needs did not pass."""
        for one in self.concerned:
            run = one.job.run
            is_wanted = self._was_skipped(one) or (run is not None and self._was_asked_for(run))
            if one.job.outcome is Outcome.SKIPPED and one.level(self.backend) and is_wanted:
                needed = jobs_needed_by(one, self.jobs.pool.known) if one.needs else []
                if causes := [need.job for need in needed if need.job.outcome in (Outcome.FAILED, Outcome.CANCELLED)]:
                    note = f"{job_links([one.job])} was skipped, as {job_links(causes)} did not pass"
                    return Status(note=note, url=causes[0].url)
        return None

    def _not_run(self, expected: list[ExpectedJob], skipped: list[KnownJob], missing: str) -> Status:
        absent = self.jobs.absent(self.item, missing)
        if not absent.not_run:
            return absent
        if status := why_not_run(expected, self.jobs.pool):
            return status
        if skipped:
            jobs = [one.job for one in skipped]
            return Status(note=f"skipped, which is not a pass: {job_links(jobs)}", url=jobs[0].url, not_run=True)
        return absent

    def _tests(self, jobs: list[ExpectedJob]) -> list[ExpectedJob]:
        return [job for job in jobs if job.reading.backends[self.backend] is JobLevel.TESTED]

    def _skipped_tests(self, jobs: list[KnownJob]) -> list[KnownJob]:
        return [one for one in jobs if self._was_skipped(one) and one.level(self.backend) is JobLevel.TESTED]

    def _was_skipped(self, known: KnownJob) -> bool:
        """A job that never runs for a pull request, such as one for the nightly, is listed as skipped too."""
        on_pulls = not known.leg_ids or any(job.id_path in known.leg_ids for job in self.expected)
        return known.job.outcome is Outcome.SKIPPED and bool(known.level(self.backend)) and on_pulls

    def _covers(self, reading: JobReading, arch: str) -> bool | None:
        return self._holds_arch(reading.archs, arch)

    def _may_run_on(self, reading: JobReading, arch: str) -> bool:
        return self._holds_arch(reading.runner_archs, arch) is not False

    def _counts_for(self, archs: frozenset[str], arch: str) -> bool:
        """A job whose architectures are unknown may cover this one. That will do, unless a reviewer asked for it."""
        holds = self._holds_arch(archs, arch)
        return arch not in self.item.required_archs if holds is None else holds

    def _holds_arch(self, archs: frozenset[str], arch: str) -> bool | None:
        catalogue, text = self.jobs.judged.catalogue, " ".join(sorted(archs))
        return catalogue.covers_arch(text, arch) if self.backend in catalogue.archs_in(text).values() else None


def _is_like(other: Run | None, run: Run) -> bool:
    """A job's result can stand from an earlier run of the same workflow and trigger."""
    return other is not None and (other.workflow, other.event, other.head_branch) == (
        run.workflow,
        run.event,
        run.head_branch,
    )
