"""Check runs, check suites and commit statuses."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from bot.sandbox.gitstore.objects import FULL_ID
from bot.sandbox.http.routing import REPO, Body, Call, Reply, Routes, given, present
from bot.sandbox.refusal import Refusal, lacks_permission
from bot.sandbox.shapes import basics
from bot.sandbox.shapes import ci as shapes
from bot.sandbox.state import JSON, Check, Suite

CHECK = REPO + "/check-runs/{check_run_id}"
COMMIT = REPO + "/commits/{ref*}"
# GitHub says characters, and may mean bytes. Bytes are the stricter reading.
LONGEST_OUTPUT = 65_535

routes = Routes()


class Button(Body):
    label: Annotated[str, Meta(max_length=20)]
    identifier: Annotated[str, Meta(max_length=20)]
    description: Annotated[str, Meta(max_length=40)]


class Output(Body):
    title: str
    summary: str
    text: str | None = None
    annotations: Annotated[list[JSON], Meta(max_length=50)] | None = None

    def __post_init__(self) -> None:
        if max(len(self.summary.encode()), len((self.text or "").encode())) > LONGEST_OUTPUT:
            raise ValueError(f"Only {LONGEST_OUTPUT} bytes are allowed in summary and in text")


class CheckEdit(Body, kw_only=True):
    name: str | None = None
    status: Literal["queued", "in_progress", "completed"] | None = None
    conclusion: str | None = None
    external_id: str | None = None
    details_url: str | None = None
    started_at: str | None = None
    completed_at: str | None = None
    output: Output | None = None
    actions: Annotated[list[Button], Meta(max_length=3)] | None = None

    def __post_init__(self) -> None:
        if (self.status == "completed" or self.completed_at) and not self.conclusion:
            raise ValueError("conclusion is required when status is completed or completed_at is given")

    def details(self) -> JSON:
        """As fields of a Check."""
        fields = {key: value for key, value in given(self).items() if key in ("external_id", "details_url")}
        if self.actions is not None:
            fields["actions"] = msgspec.to_builtins(self.actions)
        return fields | (given(self.output) if self.output else {})


class NewCheck(CheckEdit, kw_only=True):
    name: str
    head_sha: str


@routes.post(REPO + "/check-runs", needs="checks:write")
def create_check(call: Call) -> Reply:
    body, checks = call.parse(NewCheck), call.github.checks
    if not FULL_ID.fullmatch(body.head_sha):
        raise Refusal(422, f"No commit found for SHA: {body.head_sha}")
    suite = checks.suite_of(call.repo, call.github.apps.own, call.commit(body.head_sha))
    check = checks.create(suite, body.name, body.status or "queued", conclusion=body.conclusion, **body.details())
    return Reply(shapes.check(check), 201)


def _check(call: Call) -> Check:
    return present(call.repo.checks.get(call.number("check_run_id")))


@routes.get(CHECK, needs="checks:read")
def get_check(call: Call) -> JSON:
    return shapes.check(_check(call))


@routes.patch(CHECK, needs="checks:write")
def update_check(call: Call) -> JSON:
    """A completed check stays completed, and GitHub reports no error for trying."""
    body, check = call.parse(CheckEdit), _check(call)
    if check.suite.app is not call.github.apps.own:
        raise lacks_permission("checks:write")
    details = body.details()
    check.annotations += details.pop("annotations", [])
    for name, value in details.items():
        setattr(check, name, value)
    check.name = body.name or check.name
    if body.conclusion:
        call.github.checks.complete(check, body.conclusion)
    elif body.status and check.status != "completed":
        check.status = body.status
    return shapes.check(check)


@routes.get(CHECK + "/annotations", needs="checks:read")
def list_annotations(call: Call) -> Reply:
    defaults = {
        **dict.fromkeys(("start_column", "end_column", "title", "raw_details")),
        "path": ".github",
        "start_line": 1,
        "end_line": 1,
        "annotation_level": "failure",
        "blob_href": "",
    }
    return call.page(_check(call).annotations, lambda annotation: defaults | annotation)


def _suites(call: Call) -> list[Suite]:
    suites = call.repo.suites[call.commit(call.params["ref"])]
    return [suite for suite in suites if call.query.get("app_id") in (None, str(suite.app.id))]


@routes.get(COMMIT + "/check-runs", needs="checks:read")
def list_checks(call: Call) -> Reply:
    query = call.query
    found = [
        check
        for suite in _suites(call)
        for check in (suite.checks if query.get("filter") == "all" else suite.latest)
        if query.get("check_name") in (None, check.name) and query.get("status") in (None, check.status)
    ]
    return call.page(sorted(found, key=lambda check: -check.id), shapes.check, "check_runs")


@routes.get(COMMIT + "/check-suites", needs="checks:read")
def list_suites(call: Call) -> Reply:
    return call.page(_suites(call), shapes.suite, "check_suites")


@routes.get(COMMIT + "/status", needs="statuses:read")
def combined_status(call: Call) -> Reply:
    repo, sha = call.repo, call.commit(call.params["ref"], 404)
    latest = list({status.context.lower(): status for status in repo.statuses[sha]}.values())
    states = {status.state for status in latest}
    return call.page(
        latest,
        lambda status: shapes.status(repo, sha, status),
        "statuses",
        state="failure" if states & {"error", "failure"} else "success" if states == {"success"} else "pending",
        sha=sha,
        repository=basics.minimal_repository(repo),
        commit_url=f"{repo.url}/commits/{sha}",
        url=f"{repo.url}/commits/{sha}/status",
    )


@routes.get(COMMIT + "/statuses", needs="statuses:read")
def list_statuses(call: Call) -> Reply:
    repo, sha = call.repo, call.commit(call.params["ref"], 404)
    return call.page(
        repo.statuses[sha][::-1],
        lambda status: {**shapes.status(repo, sha, status), "creator": basics.account(status.creator)},
    )
