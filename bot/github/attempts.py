"""A commit can have several runs of a workflow, and a run several attempts. This picks the results that stand."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from bot.model.ci import ACTIONS_APP, Job, Outcome, Run, RunOwner

# The `{key}` in the title of a run that `verify` started, which is new at each try.
_DISPATCH_KEY = re.compile(r"bb[0-9a-f]{12}")


_BEST_FIRST = (
    Outcome.SKIPPED,
    Outcome.PASSED,
    Outcome.CANCELLED,
    Outcome.PENDING,
    Outcome.AWAITING_APPROVAL,
    Outcome.FAILED,
)
_NO_RESULT = (Outcome.SKIPPED, Outcome.CANCELLED)


class StandingResults(NamedTuple):
    runs: list[Run]
    jobs: list[Job]
    # Cancelled in an earlier run, and not run since. One that ran out of time is a failure that stands.
    cancelled_earlier: list[Job]


def standing_results(
    runs: list[Run], jobs_by_run: Mapping[int | None, list[Job]], owner: RunOwner | None
) -> StandingResults:
    """The jobs under the key None belong to no known run."""
    runs = [run for run in runs if not (owner and owner.rules_out(run))]
    current = _current_runs(runs, owner)
    jobs = [job for run in current for job in newest_attempts(jobs_by_run.get(run.id, ()))]
    jobs += _stand_ins(current, jobs)
    # Several runs stand side by side when their bases are unknown, and then the worst result holds.
    by_key = {job.key: job for job in sorted(jobs, key=_badness)}
    since = owner.retargeted_at if owner else 0
    replaced = [run for run in runs if run not in current and run.created_at >= since]
    earlier = [job for run in replaced for job in newest_attempts(jobs_by_run.get(run.id, ()))]
    earlier.sort(key=lambda job: job.id or 0)
    for job in list(_unanswered(earlier, by_key, current)):
        by_key[job.key] = job
        if job.run and job.run not in current and job.outcome is Outcome.FAILED:
            current.append(job.run)
    last_tried = {job.key: job for job in earlier if job.outcome is not Outcome.SKIPPED}
    cancelled = [
        job
        for key, job in last_tried.items()
        if job.outcome is Outcome.CANCELLED
        if _was_passed_over(job, by_key.get(key), current) or _came_after(job, by_key.get(key))
    ]
    return StandingResults(current, [*newest_attempts(jobs_by_run.get(None, ())), *by_key.values()], cancelled)


def _badness(job: Job) -> int:
    return _BEST_FIRST.index(job.outcome)


def _current_runs(runs: list[Run], owner: RunOwner | None) -> list[Run]:
    """The newest run of each workflow and trigger. One that skipped everything hides none that ran.

    A run that a person started blocks nothing, so it does not replace one that passed either.
    """
    runs = [run for run in runs if not _is_cancelled_twin(run, runs)]
    ranked = sorted(
        runs,
        key=lambda run: (
            run.outcome is not Outcome.SKIPPED,
            not run.started_by_hand or run.outcome is Outcome.PASSED,
            run.id,
        ),
    )
    newest = {(run.workflow, run.event): run for run in ranked}
    by_trigger = {(run.workflow, _trigger(run), owner and owner.is_unsure_of(run) and run.id): run for run in ranked}
    current = (
        run
        for run in by_trigger.values()
        # A push of one ref often cancels the run of another.
        if run.outcome is not Outcome.CANCELLED or run is newest[run.workflow, run.event]
    )
    return sorted(current, key=lambda run: run.id)


def _is_cancelled_twin(run: Run, runs: list[Run]) -> bool:
    """Of two runs that start together, a concurrency group may cancel either one, whatever their ids."""
    return run.outcome is Outcome.CANCELLED and any(
        (other.workflow, _trigger(other), other.bases) == (run.workflow, _trigger(run), run.bases)
        and other.outcome not in (Outcome.CANCELLED, Outcome.SKIPPED)
        and (other.outcome is Outcome.PENDING or other.updated_at > run.created_at)
        for other in runs
    )


def _trigger(run: Run) -> str:
    """At one commit, a workflow can run other jobs for each ref that is pushed and for each dispatch."""
    if run.event == "workflow_dispatch":
        return f"dispatch {'by hand ' if run.started_by_hand else ''}{_DISPATCH_KEY.sub('', run.title)}"
    return f"push {run.head_branch}" if run.event == "push" else run.event


def _unanswered(earlier: list[Job], current: Mapping[str, Job], runs: list[Run]) -> Iterable[Job]:
    """A result stands until that job runs again. A later run that skips or omits the job does not undo it."""
    last_ran = {job.key: job for job in earlier if job.outcome not in _NO_RESULT}
    for key, job in last_ran.items():
        later = current.get(key)
        if job.outcome is Outcome.FAILED or job.failed_attempt:
            if later is None and _is_under_way(job, runs):
                yield replace(job, outcome=Outcome.PENDING)
            elif later is None or later.outcome in _NO_RESULT or _came_after(job, later):
                yield job
        elif job.outcome is Outcome.PASSED and _was_passed_over(job, later, runs):
            yield job


def _was_passed_over(job: Job, later: Job | None, runs: list[Run]) -> bool:
    return later.outcome is Outcome.SKIPPED if later else not _is_under_way(job, runs)


def _came_after(job: Job, standing: Job | None) -> bool:
    """Whether the job is of a cancelled twin, and ended after the other twin's job had passed."""
    if standing is None or standing.outcome is not Outcome.PASSED or not (job.run and standing.run):
        return False
    is_twin = job.run.outcome is Outcome.CANCELLED and job.run.id > standing.run.id
    return is_twin and (job.completed_at or 0) > (standing.completed_at or 0)


def _is_under_way(job: Job, runs: list[Run]) -> bool:
    """Whether a later run that may still list the job has not ended."""
    pending = ((run.workflow, _trigger(run)) for run in runs if run.outcome is Outcome.PENDING)
    return job.run is not None and (job.run.workflow, _trigger(job.run)) in pending


def newest_attempts(jobs: Iterable[Job]) -> list[Job]:
    by_key: dict[str, list[Job]] = defaultdict(list)
    for job in jobs:
        by_key[job.key].append(job)
    return [_newest(sorted(attempts, key=lambda job: job.id or 0)) for attempts in by_key.values()]


def _newest(attempts: list[Job]) -> Job:
    """Jobs of one run can share a name. Those that ran side by side get the worst of their outcomes."""
    results = [job for job in attempts if job.outcome not in _NO_RESULT]
    if results and results[-1].outcome is Outcome.FAILED:
        # A later attempt that was skipped or cancelled does not undo the failure.
        attempts = results
    last = attempts[-1]
    replaced = [job for job in attempts[:-1] if _replaces(last, job)]
    standing = [job for job in attempts[:-1] if not _replaces(last, job)]
    newest = max([last, *standing], key=_badness)
    if _awaits_rerun(newest):
        return replace(newest, outcome=Outcome.PENDING, failed_attempt=newest)
    failed = [job for job in replaced if job.outcome is Outcome.FAILED]
    return replace(newest, failed_attempt=failed[-1]) if failed else newest


def _replaces(later: Job, earlier: Job) -> bool:
    if later.run is None:
        return True
    # Every run's reports join the commit's first run, so a later one of the same name is a later result.
    if later.run.attempt == 1 and not later.is_report:
        return False
    # A job that was not re-run is copied into the new attempt with its old times.
    return earlier.completed_at is None or later.started_at is None or later.started_at >= earlier.completed_at


def _awaits_rerun(job: Job) -> bool:
    """A re-run makes a job's new check run only once the jobs before it have ended."""
    run = job.run
    if job.outcome is not Outcome.FAILED or run is None or run.attempt == 1 or run.outcome is not Outcome.PENDING:
        return False
    return job.completed_at is not None and run.started_at is not None and job.completed_at < run.started_at


def _stand_ins(runs: list[Run], jobs: list[Job]) -> list[Job]:
    """Makes up a failed job for each run that failed without one, as with an invalid file, so that it is not green."""
    explained = {job.run.id for job in jobs if job.run and job.outcome not in (Outcome.PASSED, Outcome.SKIPPED)}
    return [
        Job(
            key=job_key(ACTIONS_APP, run, ""),
            name="(workflow)",
            outcome=Outcome.FAILED,
            url=run.url,
            run=run,
            completed_at=run.updated_at,
            app=ACTIONS_APP,
            summary="the workflow failed outside its jobs, or could not start",
        )
        for run in runs
        if run.outcome is Outcome.FAILED and run.id not in explained
    ]


def job_key(app: str, run: Run | None, name: str) -> str:
    return "|".join((app, run.workflow if run else "", _trigger(run) if run else "", name))
