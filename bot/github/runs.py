"""The CI of one commit, from workflow runs, check runs and commit statuses. Every read is conditional."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Awaitable, Iterable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from bot.github.client import Client
from bot.github.errors import Forbidden, NotFound
from bot.github.fields import parse_time, repo_path
from bot.model.ci import ACTIONS_APP, CiState, Job, Outcome, Run
from bot.model.work import Repository

# GitHub lists no more than this for a filtered query.
MAX_RUNS = 1000
MAX_JOBS = 10_000
# The `{key}` in the title of a run that `verify` started, which is new at each try.
_DISPATCH_KEY = re.compile(r"bb[0-9a-f]{12}")

_CONCLUSIONS = {
    "success": Outcome.PASSED,
    "neutral": Outcome.SKIPPED,
    "skipped": Outcome.SKIPPED,
    "cancelled": Outcome.CANCELLED,
    "stale": Outcome.CANCELLED,
    "action_required": Outcome.AWAITING_APPROVAL,
}
_STATES = {"success": Outcome.PASSED, "pending": Outcome.PENDING}
_BEST_FIRST = (
    Outcome.SKIPPED,
    Outcome.PASSED,
    Outcome.CANCELLED,
    Outcome.PENDING,
    Outcome.AWAITING_APPROVAL,
    Outcome.FAILED,
)


async def read_ci(client: Client, repository: Repository, sha: str, own_app_id: int) -> CiState:
    """Three requests, and one more for each hundred jobs. A list that is refused leaves the state incomplete."""
    commit = repo_path(repository, "commits", sha)
    runs, checks, statuses = await asyncio.gather(
        _unless_refused(_runs_at(client, repository, sha)),
        _unless_refused(client.pages(f"{commit}/check-runs", {"filter": "all"}, key="check_runs", limit=MAX_JOBS)),
        _unless_refused(client.pages(f"{commit}/status", key="statuses", limit=MAX_JOBS)),
    )
    if runs is not None and _lacks_a_run(checks or [], runs):
        # The run began between the two reads.
        runs = await _unless_refused(list_runs(client, repository, head_sha=sha))
    complete = all(
        rows is not None and len(rows) < limit
        for rows, limit in ((runs, MAX_RUNS), (checks, MAX_JOBS), (statuses, MAX_JOBS))
    )
    others = [check for check in checks or [] if (check.get("app") or {}).get("id") != own_app_id]
    return assemble(sha, runs or [], others, statuses or [], complete=complete)


async def read_run(client: Client, repository: Repository, run_id: int) -> Run | None:
    data = await client.find(repo_path(repository, "actions", "runs", run_id))
    return None if data is None else parse_run(data)


async def list_runs(
    client: Client,
    repository: Repository,
    *,
    workflow: str | None = None,
    head_sha: str | None = None,
    branch: str | None = None,
    event: str | None = None,
    created_after: float | None = None,
    limit: int = MAX_RUNS,
) -> list[Run]:
    """Newest first. `created_after` includes that second. A workflow that does not exist has no runs."""
    created = None if created_after is None else f">={datetime.fromtimestamp(created_after, UTC):%Y-%m-%dT%H:%M:%SZ}"
    filters = {"head_sha": head_sha, "branch": branch, "event": event, "created": created}
    query = {name: value for name, value in filters.items() if value is not None}
    path = repo_path(repository, "actions", *(("workflows", workflow) if workflow else ()), "runs")
    try:
        rows = await client.pages(path, query, key="workflow_runs", limit=limit)
    except NotFound:
        if workflow is None:
            raise
        return []
    return sorted(map(parse_run, rows), key=lambda run: run.id, reverse=True)


async def read_jobs(client: Client, repository: Repository, run: Run) -> list[Job]:
    """The newest attempt of each of a run's jobs."""
    path = repo_path(repository, "actions", "runs", run.id, "jobs")
    rows = await client.pages(path, {"filter": "all"} if run.attempt > 1 else None, key="jobs", limit=MAX_JOBS)
    return _newest_attempts(_parse_job(row, ACTIONS_APP, run) for row in rows)


def assemble(sha: str, runs: list[Run], checks: list[Any], statuses: list[Any], *, complete: bool = True) -> CiState:
    current = _current_runs(runs)
    by_suite = {run.check_suite_id: run for run in runs}
    by_run: dict[int | None, list[Job]] = defaultdict(list)
    for check in checks:
        run = by_suite.get(_suite_id(check))
        by_run[run.id if run else None].append(_parse_job(check, (check.get("app") or {}).get("slug") or "", run))
    jobs = [job for run_id in (None, *(run.id for run in current)) for job in _newest_attempts(by_run[run_id])]
    jobs += _stand_ins(current, jobs)
    replaced = [job for run in runs if run not in current for job in _newest_attempts(by_run[run.id])]
    carried = _failed_and_then_skipped(replaced, jobs)
    jobs = list({job.key: job for job in (*jobs, *carried)}.values())
    current += {job.run.id: job.run for job in carried if job.run and job.outcome is not Outcome.PASSED}.values()
    jobs += {job.key: job for job in map(_parse_status, sorted(statuses, key=lambda row: row["id"]))}.values()
    return CiState(sha, tuple(current), tuple(sorted(jobs, key=lambda job: job.key)), complete=complete)


def parse_run(data: Any) -> Run:
    workflow = (data.get("path") or "").partition("@")[0].rpartition("/")[2]
    return Run(
        id=data["id"],
        name=data.get("name") or workflow,
        workflow=workflow,
        title=data.get("display_title") or "",
        event=data["event"],
        head_sha=data["head_sha"],
        head_branch=data.get("head_branch"),
        outcome=_outcome(data),
        attempt=data.get("run_attempt") or 1,
        url=data["html_url"],
        created_at=parse_time(data["created_at"]),
        updated_at=parse_time(data["updated_at"]),
        actor=(data.get("actor") or {}).get("login", ""),
        check_suite_id=data.get("check_suite_id"),
        bases=tuple(pull["base"]["ref"] for pull in data.get("pull_requests") or () if pull),
        started_at=_time(data.get("run_started_at")),
    )


async def _runs_at(client: Client, repository: Repository, sha: str) -> list[Run]:
    """An Enterprise Server with Actions turned off has no such list."""
    try:
        return await list_runs(client, repository, head_sha=sha)
    except NotFound:
        return []


async def _unless_refused(read: Awaitable[list[Any]]) -> list[Any] | None:
    try:
        return await read
    except (Forbidden, NotFound):
        return None


def _suite_id(check: Any) -> int:
    return int((check.get("check_suite") or {}).get("id") or 0)


def _lacks_a_run(checks: list[Any], runs: list[Run]) -> bool:
    known = {run.check_suite_id for run in runs}
    return any(
        (check.get("app") or {}).get("slug") == ACTIONS_APP and _suite_id(check) not in known for check in checks
    )


def _current_runs(runs: list[Run]) -> list[Run]:
    """Returns the newest run of each workflow and trigger, preferring one that ran to one that skipped everything."""
    ranked = sorted(runs, key=lambda run: (run.outcome is not Outcome.SKIPPED, run.id))
    newest = {(run.workflow, run.event): run for run in ranked}
    current = (
        run
        for run in {(run.workflow, _trigger(run)): run for run in ranked}.values()
        # A push of one ref often cancels another ref's run, so a cancelled run counts only if it is the newest.
        if run.outcome is not Outcome.CANCELLED or run is newest[run.workflow, run.event]
    )
    return sorted(current, key=lambda run: run.id)


def _trigger(run: Run) -> str:
    """Returns a key that tells runs of one commit apart, since each pushed ref and dispatch can run different jobs."""
    if run.event == "workflow_dispatch":
        return f"dispatch {_DISPATCH_KEY.sub('', run.title)}"
    return f"push {run.head_branch}" if run.event == "push" else run.event


def _failed_and_then_skipped(replaced: list[Job], current: list[Job]) -> list[Job]:
    """A run that a label starts often skips the tests. That does not undo their failure in the run before."""
    ran = (
        job for job in (*sorted(replaced, key=lambda job: job.id or 0), *current) if job.outcome is not Outcome.SKIPPED
    )
    last_ran = {job.key: job for job in ran}
    # A skipped matrix or reusable workflow is one job, whose name is not filled in.
    skipped = [job.key.partition("${{")[0] for job in current if job.outcome is Outcome.SKIPPED]
    return [
        job
        for job in replaced
        if (job.outcome is Outcome.FAILED or job.failed_attempt) and last_ran.get(job.key) is job
        if any(job.key.startswith(key) for key in skipped)
    ]


def _newest_attempts(jobs: Iterable[Job]) -> list[Job]:
    by_key: dict[str, list[Job]] = defaultdict(list)
    for job in jobs:
        by_key[job.key].append(job)
    return [_newest(sorted(attempts, key=lambda job: job.id or 0)) for attempts in by_key.values()]


def _newest(attempts: list[Job]) -> Job:
    """Jobs of one run can share a name. Those that ran side by side get the worst of their outcomes."""
    last = attempts[-1]
    replaced = [job for job in attempts[:-1] if _replaces(last, job)]
    standing = [job for job in attempts[:-1] if not _replaces(last, job)]
    newest = max([last, *standing], key=lambda job: _BEST_FIRST.index(job.outcome))
    if _awaits_rerun(newest):
        return replace(newest, outcome=Outcome.PENDING, failed_attempt=newest)
    failed = [job for job in replaced if job.outcome is Outcome.FAILED]
    return replace(newest, failed_attempt=failed[-1]) if failed else newest


def _replaces(later: Job, earlier: Job) -> bool:
    if later.run is None:
        return True
    if later.run.attempt == 1:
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
            key=_key(ACTIONS_APP, run, ""),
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


def _parse_job(data: Any, app: str, run: Run | None) -> Job:
    return Job(
        key=_key(app, run, data["name"]),
        name=data["name"],
        outcome=_outcome(data),
        url=data.get("html_url") or data.get("details_url") or "",
        id=data["id"],
        run=run,
        started_at=_time(data.get("started_at")),
        completed_at=_time(data.get("completed_at")),
        app=app,
        summary=(data.get("output") or {}).get("title") or "",
        timed_out=data.get("conclusion") == "timed_out",
        annotations=(data.get("output") or {}).get("annotations_count"),
    )


def _parse_status(data: Any) -> Job:
    outcome = _STATES.get(data["state"], Outcome.FAILED)
    return Job(
        key=_key("", None, data["context"].lower()),
        name=data["context"],
        outcome=outcome,
        url=data.get("target_url") or "",
        completed_at=None if outcome is Outcome.PENDING else _time(data.get("updated_at")),
        summary=data.get("description") or "",
    )


def _key(app: str, run: Run | None, name: str) -> str:
    return "|".join((app, run.workflow if run else "", _trigger(run) if run else "", name))


def _outcome(data: Any) -> Outcome:
    if data.get("status") in ("waiting", "action_required"):
        return Outcome.AWAITING_APPROVAL
    if data.get("status") != "completed" or not data.get("conclusion"):
        return Outcome.PENDING
    return _CONCLUSIONS.get(data["conclusion"], Outcome.FAILED)


def _time(value: str | None) -> float | None:
    return parse_time(value) if value else None
