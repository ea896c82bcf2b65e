"""Credentials, permissions and installations."""

import pytest

from bot.github.manifest import OPTIONAL_PERMISSIONS, read_manifest
from bot.sandbox.core import apps
from tests.support.keys import spare_key
from tests.support.raw_api import app_jwt


def test_the_app_is_the_one_in_the_manifest():
    manifest = read_manifest()
    assert manifest["default_permissions"] == apps.PERMISSIONS
    assert sorted(manifest["default_events"]) == sorted(apps.EVENTS)
    assert OPTIONAL_PERMISSIONS == apps.OPTIONAL_PERMISSIONS


async def test_a_jwt_is_held_to_its_key_issuer_and_times(api, sandbox):
    now = sandbox.github.now()
    assert (await api.get("/app", token=app_jwt(sandbox)))["slug"] == "backendbot"
    assert await api.status("GET", "/app", token=app_jwt(sandbox, iss=sandbox.github.apps.own.client_id)) == 200
    for fault in ({"key": spare_key()}, {"iss": "7"}, {"iat": now + 1}, {"exp": now}, {"exp": now + 601}):
        assert await api.status("GET", "/app", token=app_jwt(sandbox, **fault)) == 401, fault
    assert await api.status("GET", "/app") == 401
    assert await api.status("GET", "labels", token=app_jwt(sandbox)) == 401


async def test_a_token_lives_for_an_hour_of_the_sandboxs_clock(api, repo, sandbox):
    issued = await api("POST", f"/app/installations/{repo.installation_id}/access_tokens", token=app_jwt(sandbox))
    token = issued.data["token"]
    assert (len(token) > 500, token.count(".")) == (True, 2)
    await sandbox.advance(3599)
    assert await api.status("GET", "labels", token=token) == 200
    await sandbox.advance(1)
    assert await api.status("GET", "labels", token=token) == 401


async def test_a_token_can_be_narrowed_but_not_widened(api, repo, sandbox):
    path = f"/app/installations/{repo.installation_id}/access_tokens"
    narrow = await api("POST", path, {"permissions": {"contents": "read"}}, token=app_jwt(sandbox))
    assert await api.status("GET", "branches", token=narrow.data["token"]) == 200
    assert await api.status("GET", "pulls", token=narrow.data["token"]) == 403
    assert await api.status("POST", path, {"permissions": {"statuses": "write"}}, token=app_jwt(sandbox)) == 422


async def test_a_missing_permission_is_named_and_a_new_one_needs_a_new_token(api, repo, sandbox):
    tag = {"ref": "refs/tags/v1", "sha": repo.sha()}
    sandbox.withhold("contents:write")
    api.renew_token()
    refused = await api("POST", "git/refs", tag)
    assert (refused.status, refused.headers["X-Accepted-GitHub-Permissions"]) == (403, "contents=write")
    sandbox.grant("contents:write")
    assert await api.status("POST", "git/refs", tag) == 403
    api.renew_token()
    assert await api.status("POST", "git/refs", tag) == 201


async def test_write_access_to_pull_requests_does_not_reach_issues_or_create_labels(api, repo, sandbox):
    sandbox.withhold("issues:write")
    pr = await repo.open_pr({"a": "a"})
    repo.create_label("old")
    assert await api.status("POST", "labels", {"name": "new"}) == 403
    assert await api.status("POST", f"issues/{pr.number}/labels", {"labels": ["new"]}) == 403
    assert await api.status("POST", f"issues/{pr.number}/labels", {"labels": ["old"]}) == 200
    issue = await repo.open_issue("Owners")
    assert (await api.get(f"issues/{issue.number}"))["title"] == "Owners"
    assert await api.status("POST", f"issues/{issue.number}/comments", {"body": "Hello"}) == 403


async def test_another_installations_repository_is_readable_only_if_public_and_never_writable(api, sandbox):
    await sandbox.create_repo("other/open")
    await sandbox.create_repo("other/closed", private=True)
    assert await api.status("GET", "/repos/other/open") == 200
    assert await api.status("GET", "/repos/other/open", token="") == 200
    assert await api.status("POST", "/repos/other/open/labels", {"name": "x"}) == 403
    assert await api.status("POST", "/repos/other/open/labels", {"name": "x"}, token="") == 401
    assert await api.status("GET", "/repos/other/closed") == 404
    assert [each["name"] for each in (await api.get("/installation/repositories"))["repositories"]] == ["widgets"]


async def test_suspending_and_uninstalling_end_access(api, repo, sandbox):
    path = f"/app/installations/{repo.installation_id}"
    await repo.suspend()
    assert await api.status("GET", "labels") == 403
    assert await api.status("POST", f"{path}/access_tokens", token=app_jwt(sandbox)) == 403
    assert (await api.get("/app/installations", token=app_jwt(sandbox)))[0]["suspended_at"]
    await repo.unsuspend()
    assert await api.status("GET", "labels") == 200
    await repo.uninstall()
    assert await api.status("GET", "labels") == 401
    assert await api.status("GET", path, token=app_jwt(sandbox)) == 404
    assert [each.action for each in sandbox.webhooks.deliveries] == ["suspend", "unsuspend", "deleted"]


async def test_a_former_name_redirects(api, repo):
    await repo.rename("gadgets")
    moved = await api("GET", "/repos/acme/widgets/branches?per_page=1")
    assert moved.status == 301
    assert (await api.get(moved.headers["Location"]))[0]["name"] == "main"


async def test_a_transfer_moves_a_repository_between_installations(repo, sandbox):
    other = await sandbox.create_repo("other/tools")
    await repo.transfer("other")
    assert (repo.full_name, repo.installation_id) == ("other/widgets", other.installation_id)
    assert [each.action for each in sandbox.webhooks.deliveries] == ["created", "removed", "added", "transferred"]


@pytest.mark.parametrize(
    ("role", "permission"), [("admin", "admin"), ("maintain", "write"), ("triage", "read"), (None, "read")]
)
async def test_the_coarse_permission_hides_roles(api, repo, role, permission):
    repo.user("someone", role)
    found = await api.get("collaborators/Someone/permission")
    assert (found["permission"], found["role_name"]) == (permission, role or "read")


async def test_teams_need_the_members_permission(api, repo, sandbox):
    repo.team("rocm", [repo.reviewer])
    assert [user["login"] for user in await api.get("/orgs/acme/teams/rocm/members")] == ["reviewer"]
    assert (await api.get("/orgs/acme/teams/rocm/memberships/reviewer"))["state"] == "active"
    assert await api.status("GET", "/orgs/acme/teams/rocm/memberships/author") == 404
    assert await api.status("GET", "/orgs/acme/teams/cuda/members") == 404
    sandbox.withhold("members")
    assert await api.status("GET", "/orgs/acme/teams/rocm/members") == 403
