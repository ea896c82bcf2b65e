"""The contract must be able to fail."""

import pytest

from bot.sandbox.routes import all_routes
from bot.sandbox.shapes import issues
from tests.support.contract import Contract, description, github_files

needs_description = pytest.mark.skipif(github_files() is None, reason="BACKENDBOT_GITHUB_FILES is not set")


@pytest.fixture
def violations(sandbox):
    sandbox.allow("contract")
    return Contract(sandbox).violations


async def test_a_request_for_a_missing_route_is_a_violation(api, violations):
    assert await api.status("GET", "lables") == 404
    assert "no such route" in violations[0]


@needs_description
@pytest.mark.parametrize(
    ("method", "path", "body", "cause"),
    [
        ("GET", "pulls?perpage=5", None, "unknown query parameter perpage"),
        ("GET", "pulls?state=Open", None, "state is not one of"),
        ("GET", "pulls?per_page=many", None, "not a number"),
        ("POST", "labels", {"color": "ffffff"}, "'name' is a required property"),
        ("POST", "labels", None, "body is missing"),
    ],
)
async def test_a_wrong_request_is_a_violation(api, violations, method, path, body, cause):
    await api(method, path, body)
    [violation] = violations
    assert cause in violation


@needs_description
async def test_a_wrong_reply_or_webhook_is_a_violation_even_after_a_right_one(api, repo, violations, monkeypatch):
    pr = await repo.open_pr({"a": "a"}, labels=["rocm"])
    await api.get("labels")
    assert violations == []
    right = issues.label
    monkeypatch.setattr(issues, "label", lambda *args: right(*args) | {"name": 7})
    await api.get("labels")
    await pr.remove_label("rocm")
    assert [violation.split(": ")[1] for violation in violations] == [
        "reply to GET /repos/acme/widgets/labels",
        "webhook pull_request unlabeled",
    ]


@needs_description
def test_every_rest_route_is_an_operation_of_githubs():
    routes = [route for method in ("GET", "POST", "PUT", "PATCH", "DELETE") for route in all_routes(method)]
    unknown = [r.template for r in routes if r.auth != "none" and not description().operation(r.method, r.template)]
    # The description has the root folder only as an empty path, and leaves GraphQL out.
    assert set(unknown) <= {"/repos/{owner}/{repo}/contents", "/graphql"}
