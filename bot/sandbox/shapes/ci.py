"""Checks, statuses and Actions."""

from collections.abc import Iterable

from bot.sandbox.shapes.basics import account, app, ids, minimal_repository, timestamp
from bot.sandbox.shapes.commits import simple_commit
from bot.sandbox.state import JSON, Attempt, Check, Repo, Run, Status, Suite, Workflow

WORST_FIRST = ("action_required", "failure", "timed_out", "cancelled", "success", "neutral", "skipped")
LONGEST_JOB_NAME = 100


def overall(checks: Iterable[Check]) -> str:
    conclusions = {check.conclusion for check in checks}
    return next((conclusion for conclusion in WORST_FIRST if conclusion in conclusions), "success")


def _pulls_at(repo: Repo, sha: str) -> list[JSON]:
    """GitHub lists no pull request from a fork."""
    name = {"id": repo.id, "url": repo.url, "name": repo.name}
    return [
        {
            "id": pull.id,
            "number": pull.number,
            "url": f"{repo.url}/pulls/{pull.number}",
            "head": {"ref": pull.head_ref, "sha": pull.head_sha, "repo": name},
            "base": {"ref": pull.base_ref, "sha": pull.base_sha, "repo": name},
        }
        for pull in repo.open_pulls
        if pull.head_sha == sha and pull.head_repo is repo
    ]


def suite_status(found: Suite) -> str:
    if found.run:
        return found.run.newest.status
    if found.rerequested:
        return "queued"
    statuses = {check.status for check in found.latest}
    return "queued" if statuses <= {"queued"} else "completed" if statuses == {"completed"} else "in_progress"


def _short_suite(found: Suite) -> JSON:
    status = suite_status(found)
    conclusion = found.run.newest.conclusion if found.run else overall(found.latest)
    return {
        **ids("CS", found.id),
        "url": f"{found.repo.url}/check-suites/{found.id}",
        "head_sha": found.head_sha,
        "head_branch": found.head_branch,
        "status": status,
        "conclusion": conclusion if status == "completed" else None,
        "before": None,
        "after": found.head_sha,
        "app": app(found.app),
        "pull_requests": _pulls_at(found.repo, found.head_sha),
        "created_at": timestamp(found.created_at),
        "updated_at": timestamp(_suite_updated_at(found)),
    }


def _suite_updated_at(found: Suite) -> int:
    if found.run:
        return found.run.newest.updated_at
    return max((each.completed_at or each.started_at for each in found.checks), default=found.created_at)


def suite(found: Suite) -> JSON:
    short = _short_suite(found)
    return {
        **short,
        "head_commit": simple_commit(found.repo, found.head_sha),
        "repository": minimal_repository(found.repo),
        "latest_check_runs_count": len(found.latest),
        "check_runs_url": f"{short['url']}/check-runs",
    }


def _progress(found: Check) -> JSON:
    repo, run = found.suite.repo, found.suite.run if found.is_job else None
    too_long = found.is_job and len(found.name) > LONGEST_JOB_NAME
    return {
        **ids("CR", found.id),
        "name": f"{found.name[: LONGEST_JOB_NAME - 3]}..." if too_long else found.name,
        "head_sha": found.suite.head_sha,
        "html_url": f"{run.html_url}/job/{found.id}" if run else f"{repo.html_url}/runs/{found.id}",
        "status": found.status,
        "conclusion": found.conclusion,
        "started_at": timestamp(found.started_at),
        "completed_at": timestamp(found.completed_at),
    }


def check(found: Check) -> JSON:
    repo, progress = found.suite.repo, _progress(found)
    url = f"{repo.url}/check-runs/{found.id}"
    return {
        **progress,
        "url": url,
        "details_url": found.details_url or progress["html_url"],
        "external_id": found.external_id,
        "check_suite": {"id": found.suite.id},
        "app": app(found.suite.app),
        "pull_requests": _pulls_at(repo, found.suite.head_sha),
        "output": {
            "title": found.title,
            "summary": found.summary,
            "text": found.text,
            "annotations_count": len(found.annotations),
            "annotations_url": f"{url}/annotations",
        },
    }


def check_with_suite(found: Check) -> JSON:
    return {**check(found), "check_suite": _short_suite(found.suite)}


def job(owner: Run, found: Check) -> JSON:
    repo = owner.repo
    return {
        **_progress(found),
        "url": f"{repo.url}/actions/jobs/{found.id}",
        "run_id": owner.id,
        "run_url": f"{repo.url}/actions/runs/{owner.id}",
        "run_attempt": found.attempt,
        "check_run_url": f"{repo.url}/check-runs/{found.id}",
        "workflow_name": owner.name,
        "head_branch": owner.head_branch,
        "created_at": timestamp(found.started_at),
        "labels": found.labels,
        "runner_id": 1 if found.runner else None,
        "runner_name": found.runner,
        "runner_group_id": None,
        "runner_group_name": None,
        "steps": [
            {"name": name, "number": number, "status": "completed", "conclusion": conclusion}
            for number, (name, conclusion) in enumerate(found.steps.items(), 1)
        ],
    }


def status(repo: Repo, sha: str, found: Status) -> JSON:
    return {
        **ids("SC", found.id),
        "url": f"{repo.url}/statuses/{sha}",
        "avatar_url": None,
        "context": found.context,
        "state": found.state,
        "description": found.description,
        "target_url": found.target_url,
        "created_at": timestamp(found.created_at),
        "updated_at": timestamp(found.created_at),
    }


def workflow(repo: Repo, found: Workflow) -> JSON:
    return {
        **ids("W", found.id),
        "name": found.name,
        "path": found.path,
        "state": found.state,
        "url": f"{repo.url}/actions/workflows/{found.id}",
        "html_url": f"{repo.html_url}/blob/{repo.default_branch}/{found.path}",
        "badge_url": f"{repo.html_url}/workflows/{found.id}/badge.svg",
        "created_at": timestamp(found.created_at),
        "updated_at": timestamp(found.created_at),
    }


def run(found: Run, attempt: Attempt | None = None) -> JSON:
    repo, first, shown = found.repo, found.attempts[0], attempt or found.newest
    url = f"{repo.url}/actions/runs/{found.id}"
    return {
        **ids("WFR", found.id),
        **{f"{link}_url": f"{url}/{link}" for link in ("jobs", "logs", "artifacts", "cancel", "rerun")},
        "url": url,
        "html_url": found.html_url,
        "name": found.name,
        "display_title": found.title,
        "path": found.workflow.path,
        "workflow_id": found.workflow.id,
        "workflow_url": f"{repo.url}/actions/workflows/{found.workflow.id}",
        "run_number": found.number,
        "run_attempt": shown.number,
        "previous_attempt_url": f"{url}/attempts/{shown.number - 1}" if shown.number > 1 else None,
        "event": found.event,
        "status": shown.status,
        "conclusion": shown.conclusion,
        "head_sha": found.suite.head_sha,
        "head_branch": found.head_branch,
        "head_commit": simple_commit(repo, found.suite.head_sha),
        "check_suite_id": found.suite.id,
        "check_suite_node_id": f"CS_{found.suite.id}",
        "check_suite_url": f"{repo.url}/check-suites/{found.suite.id}",
        "actor": account(first.actor),
        "triggering_actor": account(shown.actor),
        "created_at": timestamp(first.started_at),
        "run_started_at": timestamp(shown.started_at),
        "updated_at": timestamp(shown.updated_at),
        "repository": minimal_repository(repo),
        "head_repository": minimal_repository(found.head_repo),
        "pull_requests": _pulls_at(repo, found.suite.head_sha),
        "referenced_workflows": [],
    }
