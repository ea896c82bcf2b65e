"""What CI must show before a merge."""

import re
from dataclasses import dataclass

from bot import markdown as md
from bot.config.merge import MergeConfig
from bot.features.landing.rules.blocker import Blocker, codes
from bot.features.landing.rules.merge_rules import ApprovalRule, MandatoryCheck
from bot.model.ci import UNFINISHED, CiState, Failure, FailureClass, Job, Outcome, Run

_BAD = (Outcome.FAILED, Outcome.CANCELLED)
_CLA = re.compile(r"(?<![A-Z])CLA(?![A-Za-z])|(?<![A-Za-z])[Cc]la(?![A-Za-z])|CLAA?ssistant")
_UNREAD = Blocker("CI could not be read in full.", "Ask again in a few minutes. If this stays, merge it by hand.")
_LAGGING = Blocker("GitHub to list the runs of this commit")


def failure_token(job: Job) -> str:
    """Names one failure, so that `-i` does not cover the job's next one."""
    return f"{job.key}@{job.id or job.completed_at}"


def run_token(run: Run) -> str:
    return f"run {run.id}@{run.attempt}"


def current_failures(ci: CiState, at: float, by_name: bool) -> tuple[str, ...]:
    """Lists the failures that `-i` ignores when typed at `at`. A rebase gives jobs new ids, so it needs `by_name`."""
    jobs = [job for job in ci.jobs if job.outcome in _BAD and (job.completed_at or at) <= at]
    runs = [run for run in _failed_without_jobs(ci) if run.updated_at <= at]
    return (*(job.key if by_name else failure_token(job) for job in jobs), *map(run_token, runs))


def _failed_without_jobs(ci: CiState) -> list[Run]:
    explained = {job.run.id for job in ci.jobs if job.run and job.outcome in _BAD}
    return [run for run in ci.runs if run.outcome in _BAD and run.id not in explained]


def _links(jobs: list[Job]) -> str:
    return md.series([md.link(job.full_name, job.url, 100) for job in jobs])


@dataclass(frozen=True, slots=True)
class CiGate:
    ci: CiState
    config: MergeConfig
    handle: str
    now: float
    base: str
    # The pattern of the CLA check, when the config names one.
    cla: str | None = None
    force: bool = False
    ignored: tuple[str, ...] = ()
    # True while CI still has time to appear.
    starting: bool = False
    # The workflows that ran before the bot's rebase, and so should run again.
    expected: tuple[str, ...] = ()
    # The workflows whose triggers match this change, and that have no run for it.
    unstarted: tuple[str, ...] = ()
    # `-i` gets past those, once they have had their time to start.
    waives_unstarted: bool = False
    retargeted_at: float | None = None
    reverted_at: float | None = None

    @property
    def may_grow(self) -> bool:
        return not self.ci.finished or (self.starting and (not self._passed or bool(self._absent_workflows)))

    @property
    def excused(self) -> list[Job]:
        return [job for job in self._failed if self._is_excused(job)]

    @property
    def ignored_names(self) -> list[str]:
        jobs = [job.full_name for job in self._failed if self._is_ignored(job) and not self._is_excused(job)]
        return jobs + [run.name for run in _failed_without_jobs(self.ci) if run_token(run) in self.ignored]

    def blockers(self) -> list[Blocker]:
        if self._lacks_what_it_needs:
            return [_LAGGING if self.ci.lagging else _UNREAD]
        mandatory = [blocker for pattern in self.config.checks for blocker in self._mandatory(MandatoryCheck(pattern))]
        if self.force:
            return [*self._cla_blockers(), *mandatory]
        results = self._failures() or self._unfinished() or self._absent() or self._outdated()
        return [*self._cla_blockers(), *results, *mandatory]

    def reported_cla_blockers(self) -> list[Blocker]:
        """Blocks on the CLA checks seen so far. A rebase asks first, since its new commit will have no check yet."""
        if self._lacks_what_it_needs:
            return [_LAGGING if self.ci.lagging else _UNREAD]
        jobs = [job for job in self.ci.jobs if self._is_cla(job)]
        if failed := [job for job in jobs if job.outcome in (*_BAD, Outcome.AWAITING_APPROVAL)]:
            return [Blocker(f"The CLA check {_links(failed)} did not pass.", "Sign the CLA; no flag skips it.")]
        return [Blocker("the CLA check")] if any(job.outcome is Outcome.PENDING for job in jobs) else []

    def rule_blockers(self, rule: ApprovalRule) -> list[Blocker]:
        blockers = [blocker for check in rule.checks for blocker in self._mandatory(check)]
        flaky = [job for job in self.excused if self.failure(job).kind is not FailureClass.UNSTABLE]
        flaky = [job for job in flaky if not self._is_ignored(job)]
        if flaky and not rule.excuses_flaky and not self.force:
            blockers.append(Blocker(f"The rule {md.code(rule.name)} does not excuse {_links(flaky)}.", self._rerun))
        return blockers

    def failure(self, job: Job) -> Failure:
        return self.ci.failures.get(job.key, Failure())

    @property
    def _lacks_what_it_needs(self) -> bool:
        """`-f` needs only the CLA check. That has to be seen to pass, or to be absent from a full list of checks."""
        if self.ci.complete or self.ci.lagging or not self.force:
            return not self.ci.complete
        signed = any(job.outcome is Outcome.PASSED and self._is_cla(job) for job in self.ci.jobs)
        return not (signed or self.ci.has_all_jobs)

    @property
    def _rerun(self) -> str:
        return f"Push a fix, or comment `@{self.handle} rerun failed`."

    @property
    def _failed(self) -> list[Job]:
        return [job for job in self.ci.jobs if job.outcome in _BAD and not self._is_cla(job)]

    @property
    def _passed(self) -> list[Job]:
        """Returns the passed jobs that ran this code. A `pull_request_target` job runs the base branch's code."""
        return [
            job
            for job in self.ci.jobs
            if (job.outcome is Outcome.PASSED or (job.outcome is Outcome.FAILED and self._is_ignored(job)))
            and not self._is_cla(job)
            and not (job.run and (job.run.event == "pull_request_target" or self._is_for_other_base(job.run)))
        ]

    @property
    def _absent_workflows(self) -> list[str]:
        absent = set(self.expected) - {run.workflow for run in self.ci.runs}
        return sorted(absent if self.waives_unstarted else absent.union(self.unstarted))

    def _is_for_other_base(self, run: Run) -> bool:
        if run.event != "pull_request":
            return False
        before_retarget = self.retargeted_at is not None and run.created_at < self.retargeted_at
        return before_retarget or (bool(run.bases) and self.base not in run.bases)

    def _is_cla(self, job: Job) -> bool:
        named = self.cla is not None and MandatoryCheck(self.cla).matches(job.name, job.full_name)
        return named or _CLA.search(job.full_name) is not None

    def _is_excused(self, job: Job) -> bool:
        return self.failure(job).excused

    def _is_ignored(self, job: Job) -> bool:
        return job.key in self.ignored or failure_token(job) in self.ignored

    def _cla_blockers(self) -> list[Blocker]:
        return self.reported_cla_blockers() or (self._must_pass(MandatoryCheck(self.cla)) if self.cla else [])

    def _failures(self) -> list[Blocker]:
        new = [job for job in self._failed if not self._is_excused(job) and not self._is_ignored(job)]
        runs = [run for run in _failed_without_jobs(self.ci) if run_token(run) not in self.ignored]
        names = [
            md.link(name, url, 100) + (" (cancelled)" if outcome is Outcome.CANCELLED else "")
            for name, url, outcome in (
                *((job.full_name, job.url, job.outcome) for job in new),
                *((run.name, run.url, run.outcome) for run in runs),
            )
        ]
        if not names:
            return []
        step = f"{self._rerun} A writer can ignore what fails now with `@{self.handle} merge -i`."
        return [Blocker(f"CI has {md.plural(len(names), 'new failure')}: {md.series(names)}.", step)]

    def _unfinished(self) -> list[Blocker]:
        held = [run.name for run in self.ci.runs if run.outcome is Outcome.AWAITING_APPROVAL]
        held += [job.full_name for job in self.ci.jobs if job.outcome is Outcome.AWAITING_APPROVAL]
        if held:
            return [Blocker(f"{codes(held)} cannot run until approved.", "Ask a maintainer to approve the run.")]
        pending = [job for job in self.ci.jobs if job.outcome is Outcome.PENDING]
        return [] if self.ci.finished else [Blocker(f"CI to finish ({_links(pending)})" if pending else "CI to finish")]

    def _absent(self) -> list[Blocker]:
        if self.config.no_ci:
            return []
        if self.may_grow:
            return [Blocker("CI to start" + (f" ({codes(self.unstarted)})" if self.unstarted else ""))]
        if self.unstarted and not self.waives_unstarted:
            step = f"Push again, or close and reopen. A writer can go on without it: `@{self.handle} merge -i`."
            return [Blocker(f"{codes(self.unstarted)} should have run for this change, and did not start.", step)]
        if self._passed:
            return []
        cause = f"No CI job has passed on {md.commit(self.ci.sha)} for {md.code(self.base)}."
        return [Blocker(cause, "Start CI. A repository that has none sets `no_ci: true` under `merge`.")]

    def _outdated(self) -> list[Blocker]:
        times = [job.completed_at for job in self._passed if job.completed_at is not None]
        step = f"Run it again, or comment `@{self.handle} merge -r` to rebase first."
        if times and self.reverted_at is not None and min(times) <= self.reverted_at:
            return [Blocker("CI ran before this change was reverted.", step)]
        hours = self.config.max_ci_age_hours
        if times and hours and self.now - min(times) > hours * 3600:
            return [Blocker(f"CI ran more than {md.plural(hours, 'hour')} ago.", step)]
        return []

    def _mandatory(self, check: MandatoryCheck) -> list[Blocker]:
        return [] if self.force and not _CLA.search(check.pattern) else self._must_pass(check)

    def _must_pass(self, check: MandatoryCheck) -> list[Blocker]:
        jobs = [job for job in self.ci.jobs if check.matches(job.name, job.full_name)]
        jobs = [job for job in jobs if not (job.run and self._is_for_other_base(job.run))]
        name = f"mandatory check {md.code(check.pattern)}"
        let_off = [job for job in self._failed if self._is_excused(job) or self._is_ignored(job)]
        tolerated = {job.key for job in let_off} if check.substring else set()
        if failed := [job for job in jobs if job.outcome in _BAD and job.key not in tolerated]:
            return [Blocker(f"The {name} failed: {_links(failed)}.", self._rerun)]
        if any(job.outcome in UNFINISHED for job in jobs):
            return [Blocker(f"the {name}")]
        if not jobs and (self.starting or not self.ci.finished):
            return [Blocker(f"the {name} to start")]
        if not jobs:
            return [Blocker(f"The {name} never ran.", "Start it, or correct its name in the config.")]
        skipped = [job for job in jobs if job.outcome is Outcome.SKIPPED]
        if skipped and (len(skipped) == len(jobs) or not check.substring):
            return [Blocker(f"The {name} was skipped: {_links(skipped)}.", "Make it run on this commit.")]
        return []
