"""Checks, statuses and Actions."""

import pytest

from bot.sandbox import Log

RELEASE = """
name: Release
run-name: Release ${{ inputs.family }} ${{ inputs.kind }} at ${{ inputs.ref || github.ref_name }}
on:
  workflow_dispatch:
    inputs:
      family: {type: choice, options: [gfx900, gfx94x], required: true}
      kind: {default: dev}
      wheels: {type: boolean}
      ref:
"""
DISPATCH = "actions/workflows/release.yml/dispatches"
BUTTON = {"label": "Verify", "identifier": "verify", "description": "Start the proof"}


@pytest.fixture
async def released(repo):
    await repo.commit({".github/workflows/release.yml": RELEASE, ".github/workflows/ci.yml": "on: [push]"})


async def test_a_dispatch_gives_its_run_only_when_asked_and_able(api, repo, released, sandbox):
    body = {"ref": "main", "inputs": {"family": "gfx900", "wheels": True}}
    assert await api.status("POST", DISPATCH, body) == 204
    reply = await api("POST", DISPATCH, {**body, "return_run_details": True})
    run = await api.get(reply.data["run_url"])
    assert (run["display_title"], run["head_sha"]) == ("Release gfx900 dev at main", repo.sha())
    sandbox.dispatch_returns_run_id = False
    assert await api.status("POST", DISPATCH, {**body, "return_run_details": True}) == 204
    assert len(repo.dispatches) == 3


async def test_a_dispatch_is_held_to_the_file_at_its_ref(api, repo, released):
    await repo.commit({".github/workflows/release.yml": RELEASE + "      extra:\n"}, branch="topic")
    await repo.commit({".github/workflows/new.yml": "on: workflow_dispatch"}, branch="topic")
    good = {"family": "gfx900"}
    for ref, inputs in [
        ("main", {}),
        ("main", {"family": "gfx942"}),
        ("main", {**good, "wheels": "yes"}),
        ("main", {**good, "extra": "1"}),
        (repo.sha(), good),
        ("refs/pull/1/merge", good),
    ]:
        assert await api.status("POST", DISPATCH, {"ref": ref, "inputs": inputs}) == 422, (ref, inputs)
    assert await api.status("POST", "actions/workflows/ci.yml/dispatches", {"ref": "main"}) == 422
    assert await api.status("POST", "actions/workflows/new.yml/dispatches", {"ref": "topic"}) == 404
    assert repo.runs == []
    assert await api.status("POST", DISPATCH, {"ref": "topic", "inputs": {**good, "extra": "1"}}) == 204
    assert [each["name"] for each in (await api.get("actions/workflows"))["workflows"]] == ["ci", "Release"]


async def test_a_rerun_is_a_new_attempt_of_the_same_run(api, repo):
    run = await repo.start_ci(["build", "test"])
    path = f"actions/runs/{run.id}"
    assert await api.status("POST", f"{path}/rerun") == 403
    await run.finish(jobs={"test": "failure"})
    assert (run.conclusion, await api.status("POST", f"{path}/cancel")) == ("failure", 409)
    assert await api.status("POST", f"{path}/rerun-failed-jobs") == 201
    jobs = (await api.get(f"{path}/jobs"))["jobs"]
    assert [(job["name"], job["conclusion"]) for job in jobs] == [("build", "success"), ("test", None)]
    assert (await api.get(f"{path}/attempts/1"))["conclusion"] == "failure"
    latest, every = [await api.get(f"commits/main/check-runs?filter={which}") for which in ("latest", "all")]
    assert ({check["id"] for check in latest["check_runs"]}, every["total_count"]) == ({job["id"] for job in jobs}, 4)
    assert await api.status("POST", f"{path}/cancel") == 202
    assert (run.attempt, run.conclusion) == (2, "cancelled")
    assert (await api.get("commits/main/check-suites"))["check_suites"][0]["conclusion"] == "cancelled"


async def test_runs_are_filtered(api, repo):
    pr = await repo.open_pr({"a": "a"})
    trunk, own = await repo.run_ci({"build": "failure"}), await pr.start_ci(["build"], "rocm.yml")
    started = (await api.get(f"actions/runs/{own.id}"))["created_at"]
    for query, expected in {
        "runs": [own, trunk],
        f"runs?head_sha={pr.head}": [own],
        "runs?branch=main&event=push": [trunk],
        "runs?status=failure": [trunk],
        "runs?status=in_progress": [own],
        f"runs?created=%3E%3D{started}": [own],
        "workflows/ci.yml/runs": [trunk],
    }.items():
        found = (await api.get(f"actions/{query}"))["workflow_runs"]
        assert [run["id"] for run in found] == [run.id for run in expected], query


async def test_a_log_is_on_another_origin_that_refuses_credentials(api, repo, sandbox):
    run = await repo.start_ci()
    await run.finish_job("test", "failure", Log("start\n", "123456789\n", 300_000, "end\n"))
    await run.finish_job("queued", "cancelled", runner=None)
    link = (await api("GET", f"actions/jobs/{run.jobs['test'].id}/logs")).headers["Location"]
    assert not link.startswith(sandbox.url + "/")
    assert await api.get(link, token="") == b"start\n" + b"123456789\n" * 30_000 + b"end\n"
    assert await api.status("GET", link) == 401
    await sandbox.advance(61)
    assert await api.status("GET", link, token="") == 403
    assert await api.status("GET", f"actions/jobs/{run.jobs['queued'].id}/logs") == 404
    assert (await api.get(f"actions/jobs/{run.jobs['queued'].id}"))["steps"] == []


@pytest.mark.parametrize(
    "fault",
    [
        {"status": "completed"},
        {"conclusion": "stale"},
        {"head_sha": "main"},
        {"output": {"title": "No summary"}},
        {"output": {"title": "Long", "summary": "é" * 32768}},
        {"actions": [BUTTON] * 4},
        {"actions": [{**BUTTON, "label": "x" * 21}]},
        {"actions": [{**BUTTON, "description": "x" * 41}]},
    ],
    ids=lambda fault: next(iter(fault)),
)
async def test_a_bad_check_run_is_refused(api, repo, sandbox, fault):
    sandbox.allow("contract")
    assert await api.status("POST", "check-runs", {"name": "backendbot", "head_sha": repo.sha(), **fault}) == 422
    assert repo.checks_at() == []


async def test_a_completed_check_stays_completed_and_only_then_has_buttons(api, repo, sandbox):
    pr = await repo.open_pr({"a": "a"})
    new = {"name": "backendbot", "head_sha": pr.head, "status": "in_progress", "actions": [BUTTON]}
    url = (await api("POST", "check-runs", new)).data["url"]
    with pytest.raises(AssertionError, match="no button"):
        await pr.press("Verify")
    await api("PATCH", url, {"conclusion": "neutral", "output": {"title": "Open", "summary": "One item"}})
    assert (await api("PATCH", url, {"status": "in_progress"})).data["status"] == "completed"
    await pr.rerequest()
    await pr.press("Verify")
    assert sandbox.webhooks.deliveries[-1].payload["requested_action"] == {"identifier": "verify"}
    assert (pr.check.conclusion, pr.check.title, pr.check.buttons) == ("neutral", "Open", ["Verify"])


async def test_another_apps_check_cannot_be_changed(api, repo):
    check = await repo.report_check("build", None)
    assert await api.status("PATCH", f"check-runs/{check.id}", {"conclusion": "success"}) == 403
    assert (await repo.report_check("build", "failure")).id == check.id
    assert (await api.get(f"check-runs/{check.id}"))["conclusion"] == "failure"


async def test_the_combined_status_is_pending_without_statuses(api, repo):
    assert (await api.get("commits/main/status"))["state"] == "pending"
    await repo.report_status("Jenkins", "failure")
    await repo.report_status("jenkins", "success")
    combined = await api.get("commits/main/status")
    assert (combined["state"], combined["total_count"]) == ("success", 1)
    assert [status["state"] for status in await api.get("commits/main/statuses")] == ["success", "failure"]
