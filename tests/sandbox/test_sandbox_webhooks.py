"""Which webhooks are sent, how, and what can happen to them."""

import pytest
from gidgethub.sansio import Event

from bot.sandbox import Refusal
from tests.support.raw_api import app_jwt


@pytest.fixture(autouse=True)
def subscribe_to_pushes(sandbox):
    sandbox.github.apps.own.events.append("push")


def kinds(inbox):
    return [each.headers["X-GitHub-Event"] for each in inbox]


@pytest.mark.parametrize("content_type", ["json", "form"])
async def test_the_apps_own_write_comes_back_signed(api, repo, sandbox, inbox, content_type):
    await api("PATCH", "/app/hook/config", {"content_type": content_type}, token=app_jwt(sandbox))
    await repo.open_pr({"a": "a"})
    await api("POST", "issues/1/labels", {"labels": ["rocm"]})
    await sandbox.settle()
    event = Event.from_http(inbox[-1].headers, inbox[-1].body, secret=sandbox.webhooks.secret)
    assert (event.data["action"], event.data["sender"]["login"]) == ("labeled", "backendbot[bot]")
    assert event.data["installation"]["id"] == repo.installation_id


async def test_an_event_needs_a_subscription_a_permission_and_an_installation(repo, sandbox, inbox):
    await repo.open_issue("Not subscribed")
    await (await sandbox.create_repo("acme/other", install=False)).open_pr({"a": "a"})
    pr = await repo.open_pr({"a": "a"}, by=repo.contributor)
    await pr.merge_group()
    sandbox.withhold("issues")
    await pr.comment("Needs the issues permission, even on a pull request")
    assert kinds(inbox) == ["pull_request", "push", "merge_group", "installation"]


async def test_held_webhooks_arrive_reordered_and_doubled(repo, sandbox, inbox):
    sandbox.webhooks.hold()
    await repo.open_pr({"a": "a"})
    assert inbox == []
    await sandbox.release(reverse=True, twice=True)
    assert kinds(inbox) == ["pull_request", "push"] * 2
    assert len({each.headers["X-GitHub-Delivery"] for each in inbox}) == 2


async def test_a_lost_webhook_is_listed_and_redelivered_under_its_guid(api, repo, sandbox, inbox):
    sandbox.webhooks.drop_next(event="pull_request")
    await repo.open_pr({"a": "a"})
    token = app_jwt(sandbox)
    assert await api.get("/app/hook/deliveries?status=failure", token=token) == []
    newest = await api("GET", "/app/hook/deliveries?per_page=1", token=token)
    [lost] = await api.get(newest.next, token=token)
    assert (lost["event"], lost["status_code"], kinds(inbox)) == ("pull_request", 0, ["push"])
    assert await api.status("POST", f"/app/hook/deliveries/{lost['id']}/attempts", token=token) == 202
    await sandbox.settle()
    assert inbox[-1].headers["X-GitHub-Delivery"] == lost["guid"]
    assert (await api.get(f"/app/hook/deliveries/{lost['id']}", token=token))["request"]["payload"]["number"] == 1
    await sandbox.advance(3 * 86400 + 1)
    assert await api.status("POST", f"/app/hook/deliveries/{lost['id']}/attempts", token=app_jwt(sandbox)) == 404


async def test_webhooks_go_to_loopback_only(sandbox):
    with pytest.raises(Refusal, match="loopback"):
        sandbox.webhooks.point_at("https://bot.invalid/webhook")
    assert sandbox.webhooks.url is None
