import asyncio
import socket

import pytest
from typer.testing import CliRunner

from bot.cli import app
from bot.clock import SystemClock
from bot.doctor.examine import examine
from bot.sandbox import World
from bot.sandbox.clock import SimulatedClock
from tests.support.keys import pem_of, spare_key

KERNEL = {"src/add.hip": "__global__ void add() {}\n"}


@pytest.fixture
def doctor(world):
    """Topic -> "level: text fix", for what is not in order. The sandbox's webhook has no TLS, which is left out."""

    async def run(drift=0, **changes):
        variables = {**world.environment(), "DATABASE_URL": world.settings().database_url, **changes}
        variables = {name: value for name, value in variables.items() if value is not None}
        found = {}
        async for finding in examine(variables, SimulatedClock(world.clock.now() + drift)):
            if finding.level != "ok" and "others could read" not in finding.text:
                assert finding.fix
                found[finding.topic] = f"{finding.level}: {finding.text} {finding.fix}"
        return found

    return run


async def test_a_healthy_bot_has_no_problems_and_is_not_disturbed(world, repo, doctor):
    await repo.open_pr(KERNEL)
    world.requests.clear()
    assert await doctor() == {}
    assert {request.method for request in world.requests} == {"GET"}


async def test_no_app_yet(doctor):
    found = await doctor(GITHUB_APP_ID=None, GITHUB_PRIVATE_KEY=None, GITHUB_WEBHOOK_SECRET=None)
    assert list(found) == ["Settings"]
    assert "backendbot serve" in found["Settings"]


async def test_a_bad_setting_is_named(repo, doctor):
    assert "GITHUB_PRIVATE_KEY is not a PEM key" in (await doctor(GITHUB_PRIVATE_KEY="x"))["Settings"]


@pytest.mark.parametrize("change", [{"GITHUB_APP_ID": "1"}, {"GITHUB_PRIVATE_KEY": pem_of(spare_key())}])
async def test_credentials_of_another_app(repo, doctor, change):
    found = await doctor(**change)
    assert list(found) == ["Key"]
    assert "Private keys" in found["Key"]


async def test_a_drifting_clock(repo, doctor):
    assert (await doctor(drift=-30))["Clock"].startswith("warning: 30 s behind")
    found = await doctor(drift=300)
    assert found["Clock"].startswith("fault: 300 s ahead")
    assert "clock" in found["Key"]


async def test_github_out_of_reach_does_not_stop_the_database_check(repo, doctor, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        found = await doctor(GITHUB_API_URL=url, DATABASE_URL=f"sqlite:///{tmp_path}/absent")
    assert list(found) == ["GitHub", "Database"]
    assert list(tmp_path.iterdir()) == []


async def test_missing_permissions_and_events_are_named_but_optional_ones_are_no_fault(world, repo, doctor):
    world.withhold("contents:write", "workflows", "merge_queues:write")
    await world.settle()
    assert await doctor() == {}
    world.withhold("checks:write")
    world.github.apps.own.events.remove("issue_comment")
    found = await doctor()
    assert "lacks checks: write" in found["Permissions"]
    assert "/organizations/apps/settings/apps/backendbot/permissions" in found["Permissions"]
    assert "does not receive issue_comment " in found["Events"]
    assert "Events" not in await doctor(WEBHOOKS="off")


async def test_without_write_access_to_issues_only_new_labels_are_at_risk(world, repo, doctor):
    repo.installation.permissions["issues"] = "read"
    assert (await doctor())["Installations"].startswith("warning: acme has not accepted issues: write, so GitHub may")
    world.withhold("issues:write")
    await world.settle()
    found = await doctor()
    assert list(found) == ["Permissions"]
    assert found["Permissions"].startswith("warning: the App lacks issues: write")


async def test_installations(world, doctor):
    assert "/installations/new" in (await doctor())["Installations"]
    repo = await world.create_repo()
    repo.installation.permissions["actions"] = "read"
    assert "acme has not accepted actions: write" in (await doctor())["Installations"]
    await repo.suspend()
    assert "acme is suspended" in (await doctor())["Installations"]


async def test_the_webhooks_address(world, repo, doctor):
    world.webhooks.url = world.bot.url
    assert "does not end in /webhook" in (await doctor())["Webhook"]
    world.webhooks.url = None
    assert "WEBHOOKS=off" in (await doctor())["Webhook"]
    assert await doctor(WEBHOOKS="off") == {}
    assert "nothing reaches the bot" in (await doctor(WEBHOOKS="off", SWEEP_SECONDS="0"))["Webhook"]


async def test_a_server_that_lists_no_deliveries_is_no_fault(world, repo, doctor):
    world.faults.fail("GET /app/hook/deliveries", status=404)
    found = await doctor()
    assert list(found) == ["Deliveries"]
    assert found["Deliveries"].startswith("warning")


async def test_failed_deliveries_are_explained_by_their_status(world, repo, doctor):
    secret, world.webhooks.secret = world.webhooks.secret, "another"
    pr = await repo.open_pr(KERNEL)
    found = (await doctor())["Deliveries"]
    assert found.startswith("fault")
    assert "GITHUB_WEBHOOK_SECRET differs" in found
    world.webhooks.secret = secret
    await pr.edit(title="Now it arrives")
    assert (await doctor())["Deliveries"].startswith("warning")
    await world.restart(sweep_seconds=300)
    assert await doctor() == {}
    await world.stop_bot()
    await pr.edit(title="Nobody listens")
    assert "no answer" in (await doctor())["Deliveries"]


async def test_failing_then_parked_work_is_shown(world, repo, doctor):
    world.allow("errors")
    world.faults.fail("GET */pulls/1", status=409, message="Broken", times=None)
    await repo.open_pr(KERNEL)
    assert (await doctor())["Work"].startswith("warning: acme/widgets pull 1 is failing: GitHubError: Broken")
    await world.advance(7 * 3600)
    assert (await doctor())["Work"].startswith("fault: acme/widgets pull 1 is parked")


@pytest.mark.settings(workers=0)
async def test_work_that_nobody_does(world, repo, doctor):
    await repo.open_pr(KERNEL)
    await world.advance(600)
    assert "1 due, the oldest for 10 minutes" in (await doctor())["Queue"]


async def test_the_command_prints_fixes_and_fails_on_a_fault(tmp_path, monkeypatch, databases):
    monkeypatch.chdir(tmp_path)
    async with World(SystemClock()) as world:
        variables = {**world.environment(), "WEBHOOKS": "off", "DATABASE_URL": databases.create()}
        before = await asyncio.to_thread(CliRunner().invoke, app, ["doctor"], env=variables)
        world.github.apps.install([world.github.repos.create(world.github.account("acme"), "widgets")], None)
        after = await asyncio.to_thread(CliRunner().invoke, app, ["doctor"], env=variables)
    assert (before.exit_code, after.exit_code) == (1, 0)
    assert "Fix: Install the App at" in before.output
    assert "Fix:" not in after.output
