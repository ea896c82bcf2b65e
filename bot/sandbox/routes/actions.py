"""Workflows, runs, jobs and logs."""

import operator
import re
import secrets

from bot.sandbox.http.routing import REPO, Body, Call, Reply, Routes, parse_time, present
from bot.sandbox.refusal import Refusal
from bot.sandbox.shapes import ci as shapes
from bot.sandbox.state import JSON, Attempt, Check, Run, Workflow

WORKFLOW = REPO + "/actions/workflows/{workflow_id}"
RUN = REPO + "/actions/runs/{run_id}"
JOB = REPO + "/actions/jobs/{job_id}"
READ, WRITE = "actions:read", "actions:write"
MOST_FILTERED_RUNS = 1000
LINK_SECONDS = 60
COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}

routes = Routes()


class Dispatch(Body):
    ref: str
    inputs: JSON | None = None
    return_run_details: bool = False


class Rerun(Body):
    enable_debug_logging: bool = False


@routes.get(REPO + "/actions/workflows", needs=READ)
def list_workflows(call: Call) -> Reply:
    repo = call.repo
    return call.page(call.github.actions.workflows(repo), lambda found: shapes.workflow(repo, found), "workflows")


def _workflow(call: Call) -> Workflow:
    known, wanted = call.github.actions.workflows(call.repo), call.params["workflow_id"]
    return present(next((found for found in known if wanted in (str(found.id), found.filename)), None))


@routes.get(WORKFLOW, needs=READ)
def get_workflow(call: Call) -> JSON:
    return shapes.workflow(call.repo, _workflow(call))


@routes.post(WORKFLOW + "/dispatches", needs=WRITE)
def dispatch(call: Call) -> Reply:
    body, actions = call.parse(Dispatch), call.github.actions
    run = actions.dispatch(call.repo, _workflow(call), body.ref, body.inputs or {}, call.actor)
    if not (body.return_run_details and actions.returns_run_id):
        return Reply(status=204)
    url = f"{call.repo.url}/actions/runs/{run.id}"
    return Reply({"workflow_run_id": run.id, "run_url": url, "html_url": run.html_url})


def _created_within(moment: int, span: str) -> bool:
    """`span` is in GitHub's search syntax: ">=TIME", "A..B" or a day."""
    if match := re.fullmatch("([<>]=?)(.+)", span):
        return bool(COMPARISONS[match[1]](moment, parse_time(match[2])))
    start, dots, end = span.partition("..")
    if not dots:
        return 0 <= moment - parse_time(span) < 86400
    return (start == "*" or parse_time(start) <= moment) and (end == "*" or moment <= parse_time(end))


def _matches(run: Run, filters: dict[str, str]) -> bool:
    values: dict[str, list[str | None]] = {
        "head_sha": [run.suite.head_sha],
        "branch": [run.head_branch],
        "event": [run.event],
        "status": [run.newest.status, run.newest.conclusion],
        "actor": [run.attempts[0].actor.login],
        "check_suite_id": [str(run.suite.id)],
    }
    return all(
        _created_within(run.attempts[0].started_at, wanted) if name == "created" else wanted in values[name]
        for name, wanted in filters.items()
    )


@routes.get(REPO + "/actions/runs", needs=READ)
@routes.get(WORKFLOW + "/runs", needs=READ)
def list_runs(call: Call) -> Reply:
    workflow = _workflow(call) if "workflow_id" in call.params else None
    names = ("head_sha", "branch", "event", "status", "actor", "check_suite_id", "created")
    filters = {name: call.query[name] for name in names if name in call.query}
    runs = [
        run for run in reversed(call.repo.runs.values()) if workflow in (None, run.workflow) and _matches(run, filters)
    ]
    if filters:
        runs = [run for run in runs if run.suite.created_at <= call.github.now() - call.github.faults.run_list_lag]
    return call.page(runs[:MOST_FILTERED_RUNS] if filters else runs, shapes.run, "workflow_runs", total_count=len(runs))


def _run(call: Call) -> Run:
    return present(call.repo.runs.get(call.number("run_id")))


def _attempt(call: Call) -> Attempt:
    run = _run(call)
    wanted = call.number("attempt_number") if "attempt_number" in call.params else run.newest.number
    return present(next((attempt for attempt in run.attempts if attempt.number == wanted), None))


@routes.get(RUN, needs=READ)
@routes.get(RUN + "/attempts/{attempt_number}", needs=READ)
def get_run(call: Call) -> JSON:
    return shapes.run(_run(call), _attempt(call))


@routes.get(RUN + "/jobs", needs=READ)
@routes.get(RUN + "/attempts/{attempt_number}/jobs", needs=READ)
def list_jobs(call: Call) -> Reply:
    run = _run(call)
    attempts = run.attempts if call.query.get("filter") == "all" else [_attempt(call)]
    jobs = [job for attempt in attempts for job in attempt.jobs]
    return call.page(jobs, lambda job: shapes.job(run, job), "jobs")


@routes.post(RUN + "/rerun", needs=WRITE)
def rerun(call: Call) -> Reply:
    call.parse(Rerun)
    call.github.actions.rerun(_run(call), call.actor)
    return Reply({}, 201)


@routes.post(RUN + "/rerun-failed-jobs", needs=WRITE)
def rerun_failed(call: Call) -> Reply:
    call.parse(Rerun)
    call.github.actions.rerun_failed(_run(call), call.actor)
    return Reply({}, 201)


@routes.post(RUN + "/cancel", needs=WRITE)
def cancel(call: Call) -> Reply:
    call.github.actions.cancel(_run(call))
    return Reply({}, 202)


def _job(call: Call) -> tuple[Run, Check]:
    job = present(call.repo.checks.get(call.number("job_id")))
    return present(job.suite.run if job.is_job else None), job


@routes.get(JOB, needs=READ)
def get_job(call: Call) -> JSON:
    return shapes.job(*_job(call))


@routes.post(JOB + "/rerun", needs=WRITE)
def rerun_job(call: Call) -> Reply:
    call.parse(Rerun)
    run, job = _job(call)
    if job not in run.jobs:
        raise Refusal(403, "Only jobs from the current attempt can be re-run")
    call.github.actions.rerun(run, call.actor, [job])
    return Reply({}, 201)


@routes.get(JOB + "/logs", needs=READ)
def get_log(call: Call) -> Reply:
    github = call.github
    if call.number("job_id") in github.retention.expired_jobs:
        raise Refusal(410, "Gone")
    _, job = _job(call)
    signature = secrets.token_urlsafe(24)
    github.actions.log_links[signature] = (present(job.log), github.now() + LINK_SECONDS)
    return Reply(status=302, headers={"Location": f"{github.storage_url}/logs/{job.id}.txt?sig={signature}"})
