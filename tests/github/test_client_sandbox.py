import asyncio

import pytest

from bot.github.app import GitHubApp
from bot.github.client import api_path
from bot.github.errors import DryRun, Forbidden, InstallationGone, NotFound, OutcomeUnknown, RateLimited

WIDGETS = api_path("repos", "acme", "widgets")


class Drifting:
    def __init__(self, clock):
        self.clock, self.sleep, self.drift = clock, clock.sleep, 0

    def now(self):
        return self.clock.now() + self.drift


@pytest.fixture
async def widgets(sandbox):
    return await sandbox.create_repo()


@pytest.fixture
def clock(sandbox):
    return Drifting(sandbox.clock)


@pytest.fixture
async def app(sandbox, clock):
    made = GitHubApp(sandbox.settings(), clock)
    yield made
    await made.close()


@pytest.fixture
def client(app, widgets):
    return app.installation(widgets.installation_id)


def tokens_made(sandbox):
    return sum(request.path.endswith("/access_tokens") for request in sandbox.requests)


async def test_the_identity_and_a_token_are_each_asked_for_once(sandbox, app, client):
    identities = await asyncio.gather(app.identity(), app.identity())
    await asyncio.gather(*(client.get(WIDGETS) for _ in range(10)))
    assert {identity.login for identity in identities} == {"backendbot[bot]"}
    assert (len(sandbox.requests), tokens_made(sandbox)) == (12, 1)


@pytest.mark.parametrize("drift", [-55, 0, 30, 55])
async def test_hours_on_a_drifting_clock_meet_no_401(sandbox, app, client, clock, drift):
    clock.drift = drift
    for _ in range(40):
        await sandbox.advance(299)
        await app.client.get(api_path("app"))
        await client.get(WIDGETS)
    assert {request.status for request in sandbox.requests} == {200, 201, 304}
    assert tokens_made(sandbox) == 4


async def test_a_revoked_token_is_replaced(sandbox, client):
    await client.get(WIDGETS)
    sandbox.github.apps.tokens.clear()
    assert (await client.get(WIDGETS))["full_name"] == "acme/widgets"
    assert tokens_made(sandbox) == 2


async def test_an_unchanged_reply_costs_no_quota_and_cannot_be_altered(sandbox, client):
    (await client.get(WIDGETS)).clear()
    assert (await client.get(WIDGETS))["name"] == "widgets"
    assert len(sandbox.counted) == 1


async def test_installations_share_no_cached_reply(sandbox, app, widgets):
    secret = await sandbox.create_repo("other/secret", private=True)
    path = api_path("repos", "other", "secret")
    assert await app.installation(secret.installation_id).find(path)
    assert await app.installation(widgets.installation_id).find(path) is None


@pytest.mark.parametrize("name", ["module: cuda", "ciflow/rocm", "100% #1?", "a%2Fb"])
async def test_a_label_is_removed_by_its_exact_name(widgets, client, name):
    pr = await widgets.open_pr({"a.txt": "a"}, labels=[name, "other"])
    path = api_path("repos", "acme", "widgets", "issues", pr.number, "labels", name)
    await client.delete(path)
    assert pr.labels == {"other"}
    with pytest.raises(NotFound):
        await client.delete(path)


async def test_the_only_failure_is_check_101(widgets, client):
    pr = await widgets.open_pr({"a.txt": "a"})
    await pr.run_ci({f"job {number}": "failure" if number in (0, 200) else "success" for number in range(201)})
    checks = await client.pages(f"{WIDGETS}/commits/{pr.head}/check-runs", key="check_runs")
    assert len({check["id"] for check in checks}) == 201
    assert [check["conclusion"] for check in checks[100:]].count("failure") == 1


async def test_a_log_comes_from_storage_that_refuses_credentials(widgets, client):
    await widgets.run_ci({"build": "failure"}, logs={"build": "error: no"})
    (job,) = await client.pages(f"{WIDGETS}/actions/runs/{widgets.last_run.id}/jobs", key="jobs")
    assert b"error: no" in b"".join(
        [chunk async for chunk in client.stream(f"{WIDGETS}/actions/jobs/{job['id']}/logs")]
    )


async def test_a_write_reaches_a_renamed_repository(widgets, client):
    pr = await widgets.open_pr({"a.txt": "a"})
    await widgets.rename("gadgets")
    await client.post(f"{WIDGETS}/issues/{pr.number}/comments", {"body": "hello"})
    assert pr.replies() == ["hello"]


async def test_a_write_whose_reply_is_lost_is_made_once(sandbox, widgets, client):
    pr = await widgets.open_pr({"a.txt": "a"})
    sandbox.faults.lose_reply("POST */comments")
    with pytest.raises(OutcomeUnknown):
        await client.post(f"{WIDGETS}/issues/{pr.number}/comments", {"body": "hello"})
    assert pr.replies() == ["hello"]


async def test_paced_writes_never_meet_githubs_limit(sandbox, client):
    made = 0
    while made < 200:
        try:
            await client.post(f"{WIDGETS}/labels", {"name": f"label {made}"})
            made += 1
        except RateLimited as limited:
            await sandbox.advance(limited.retry_at - sandbox.clock.now())
    assert {request.status for request in sandbox.writes} == {201}


async def test_an_exhausted_quota_is_waited_out_without_asking(sandbox, client):
    await client.get(WIDGETS)
    sandbox.faults.exhaust_quota()
    sandbox.requests.clear()
    for _ in range(3):
        with pytest.raises(RateLimited) as caught:
            await client.get(WIDGETS)
    assert len(sandbox.requests) == 1
    await sandbox.advance(caught.value.retry_at - sandbox.clock.now())
    assert await client.get(WIDGETS)


async def test_a_missing_permission_is_named_and_a_granted_one_noticed(sandbox, widgets, client):
    sandbox.withhold("contents:write")
    with pytest.raises(Forbidden) as caught:
        await client.post(f"{WIDGETS}/git/refs", {"ref": "refs/tags/x", "sha": widgets.sha()})
    assert (caught.value.needs, len(sandbox.writes)) == ("contents=write", 1)
    assert await client.permits("contents", "read")
    assert not await client.permits("contents")
    sandbox.grant("contents:write")
    await sandbox.advance(60)
    assert await client.permits("contents")


@pytest.mark.parametrize(("action", "status"), [("uninstall", 404), ("suspend", 403)])
async def test_a_lost_installation_does_not_read_as_a_missing_file(widgets, client, action, status):
    await client.get(WIDGETS)
    await getattr(widgets, action)()
    with pytest.raises(InstallationGone) as caught:
        await client.raw(f"{WIDGETS}/contents/README.md")
    assert caught.value.status == status


async def test_a_dry_run_client_refuses_every_write_but_the_check(sandbox, client, widgets):
    dry = client.for_dry_run()
    assert (await dry.get(WIDGETS))["name"] == "widgets"
    assert await dry.permits("checks")
    sandbox.requests.clear()
    for refused in (
        dry.post(f"{WIDGETS}/labels", {"name": "check-runs"}),
        dry.delete(f"{WIDGETS}/git/refs/tags/check-runs"),
        dry.graphql("mutation { x }", write=True),
        dry.token(),
    ):
        with pytest.raises(DryRun):
            await refused
    await dry.post(f"{WIDGETS}/check-runs", {"name": "backendbot", "head_sha": widgets.sha()})
    assert [write.path.rpartition("/")[2] for write in sandbox.writes] == ["check-runs"]
