"""Webhooks that failed are asked for again, and the sweep finds what even that cannot bring back."""

import contextlib
import sqlite3

import pytest

from bot.store.database import is_postgres, sqlite_path
from tests.support.landing import enable, waiting_pr

INTERVAL = 300
KERNEL = {"src/add.hip": "__global__ void add() {}\n"}
ROCM = "backend: rocm"
pytestmark = pytest.mark.settings(sweep_seconds=INTERVAL)


@pytest.fixture(params=["redelivered", "swept"])
def outage(request, world):
    """The bot is down, and GitHub either can or cannot deliver again what it misses."""

    @contextlib.asynccontextmanager
    async def down():
        await world.stop_bot()
        world.webhooks.hold()
        yield
        world.webhooks.drop(listed=request.param == "redelivered")
        await world.advance(120)
        await world.start_bot()
        await world.advance(60)

    return down


def redeliveries(world):
    return [delivery for delivery in world.webhooks.deliveries if delivery.redelivery]


async def test_a_pull_request_opened_during_an_outage_is_labelled(repo, outage):
    async with outage():
        pr = await repo.open_pr(KERNEL)
    assert pr.labels == {ROCM}


async def test_the_last_check_completes_during_an_outage(repo, outage):
    pr = await repo.open_pr(KERNEL)
    run = await pr.start_ci(["rocm test"])
    async with outage():
        await run.finish("success")
    assert pr.check.conclusion == "success"


async def test_outside_ci_reports_during_an_outage(repo, outage):
    pr = await repo.open_pr(KERNEL)
    async with outage():
        await pr.report_status("rocm test", "success")
    assert pr.check.conclusion == "success"


async def test_a_command_typed_during_an_outage_runs_once(world, repo, outage):
    pr = await repo.open_pr(KERNEL)
    async with outage():
        await pr.comment("@backendbot help")
    assert "verify" in pr.reply()
    await pr.edit(title="Touched again")
    await world.restart()
    await world.advance(2 * INTERVAL)
    assert pr.replies() == []


async def test_a_lost_command_is_found_although_the_first_sweep_could_not_see_it_yet(world, repo):
    pr = await repo.open_pr(KERNEL)
    await world.advance(INTERVAL - 30)
    world.faults.read_lag = 50
    world.webhooks.hold()
    await pr.comment("@backendbot help")
    world.webhooks.drop(listed=False)
    await world.advance(2 * INTERVAL)
    assert "verify" in pr.reply()


async def test_a_late_webhook_does_not_repeat_a_recovered_command(world, repo):
    pr = await repo.open_pr(KERNEL)
    world.webhooks.hold()
    await pr.comment("@backendbot help")
    await world.advance(INTERVAL)
    assert len(pr.replies()) == 1
    await world.release(twice=True)
    assert pr.replies() == []


async def test_a_command_edited_during_an_outage_does_not_run(repo, outage):
    repo.create_label("one", description=""), repo.create_label("two", description="")
    pr = await repo.open_pr(KERNEL)
    async with outage():
        comment = await pr.comment("@backendbot label one", by=repo.admin)
        await comment.edit("@backendbot label two", by=repo.maintainer)
    assert pr.labels == {ROCM}


@pytest.mark.parametrize("pushed", [False, True])
async def test_a_recovered_command_counts_only_for_the_head_it_meant(repo, outage, pushed):
    pr = await repo.open_pr(KERNEL)
    (item,) = pr.items
    async with outage():
        await pr.comment(f"@backendbot waive {item} no hardware", by=repo.maintainer)
        if pushed:
            await pr.push({"src/add.hip": "__global__ void other() {}\n"})
    assert (pr.item(item).state == "waived") is not pushed
    assert any(pr.head[:7] in reply for reply in pr.replies()) is pushed


async def test_an_old_command_does_not_run(world, repo, outage):
    repo.create_label("one", description="")
    pr = await repo.open_pr(KERNEL)
    async with outage():
        await pr.comment("@backendbot label one", by=repo.maintainer)
        await world.advance(2 * 24 * 3600)
    assert pr.labels == {ROCM}
    world.allow("unread")


async def test_a_command_older_than_the_database_never_runs(world, repo):
    pr = await repo.open_pr(KERNEL)
    await pr.comment("@backendbot help")
    pr.reply()
    await world.stop_bot()
    await pr.comment("@backendbot help")
    await world.restart(lose_database=True)
    await pr.edit(title="Touched again")
    await world.advance(2 * INTERVAL)
    assert redeliveries(world)
    assert pr.replies() == []


async def test_a_command_from_before_a_restore_is_not_repeated(world, repo):
    url = world.settings().database_url
    if is_postgres(url):
        pytest.skip("restores a SQLite backup")
    repo.create_label("one", description="")
    pr = await repo.open_pr(KERNEL)
    with contextlib.closing(sqlite3.connect(":memory:")) as backup:
        with contextlib.closing(sqlite3.connect(sqlite_path(url))) as live:
            live.backup(backup)
        await pr.comment("@backendbot unlabel one", by=repo.maintainer)
        await pr.add_label("one", by=repo.maintainer)
        pr.replies()
        await world.stop_bot()
        with contextlib.closing(sqlite3.connect(sqlite_path(url))) as live:
            backup.backup(live)
    await world.restart()
    await world.advance(2 * INTERVAL)
    assert "one" in pr.labels
    await pr.comment("@backendbot unlabel one", by=repo.maintainer)
    assert "one" not in pr.labels


async def test_a_tick_survives_an_outage_by_redelivery(world, repo):
    await repo.configure("checklist: [{id: bench, text: Run the benchmark}]")
    pr = await repo.open_pr(KERNEL)
    await world.stop_bot()
    await pr.tick("bench", by=repo.maintainer)
    await world.start_bot()
    assert pr.item("bench").state == "passed"


async def test_a_failed_delivery_is_asked_for_on_a_timer_and_only_until_it_arrives(world, repo):
    world.webhooks.drop_next(1, event="pull_request")
    pr = await repo.open_pr(KERNEL)
    assert pr.labels == set()
    await world.advance(4 * INTERVAL)
    await world.restart()
    assert pr.labels == {ROCM}
    assert [(delivery.action, delivery.ok) for delivery in redeliveries(world)] == [("opened", True)]


async def test_a_delivery_that_keeps_failing_is_given_up_and_the_sweep_does_its_work(world, repo):
    world.webhooks.reachable = False
    pr = await repo.open_pr(KERNEL)
    await world.advance(10 * INTERVAL)
    assert sum(delivery.action == "opened" for delivery in redeliveries(world)) == 5
    assert pr.labels == {ROCM}


async def test_rotating_the_webhook_secret_loses_nothing(world, repo):
    pr = await repo.open_pr(KERNEL)
    world.webhooks.secret = "the new secret"
    await pr.comment("@backendbot help")
    assert (world.webhooks.deliveries[-1].status, pr.replies()) == (401, [])
    await world.restart()
    assert len(pr.replies()) == 1


async def test_a_backlog_is_redelivered_in_batches_with_commands_first(world, repo):
    pr = await repo.open_pr(KERNEL)
    await world.stop_bot()
    await repo.run_ci({f"job {number}": "success" for number in range(75)})
    await pr.comment("@backendbot help")
    failed = sum(not delivery.ok for delivery in world.webhooks.deliveries)
    await world.start_bot()
    assert (len(redeliveries(world)), redeliveries(world)[0].event) == (100, "issue_comment")
    await world.advance(60)
    assert 100 < len(redeliveries(world)) == failed
    pr.reply()


async def test_the_sweep_goes_on_when_deliveries_cannot_be_listed(world, repo):
    world.faults.fail("GET /app/hook/deliveries", status=500, times=None)
    world.webhooks.drop_next(1, event="pull_request")
    pr = await repo.open_pr(KERNEL)
    await world.advance(INTERVAL + 30)
    assert pr.labels == {ROCM}


async def test_one_failing_repository_does_not_stop_the_sweep_of_another(world, repo):
    other = await world.create_repo("acme/gadgets")
    world.faults.fail("GET /repos/acme/widgets/pulls", status=404, times=None)
    world.webhooks.hold()
    pr = await other.open_pr(KERNEL)
    await world.advance(INTERVAL)
    assert pr.labels == {ROCM}


async def test_a_sweep_that_is_cut_short_loses_no_command(world, repo):
    first, second = await repo.open_pr(KERNEL), await repo.open_pr(KERNEL)
    world.webhooks.hold()
    await second.comment("@backendbot help")
    await first.edit(title="First")
    await second.edit(title="Second")
    limit = world.faults.fail(f"GET */issues/{second.number}/comments", status=429, headers={"Retry-After": "60"})
    await world.advance(INTERVAL + 90)
    assert limit.hits == 1
    assert len(second.replies()) == 1


async def test_sweeping_a_quiet_repository_costs_no_quota(world, repo):
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"rocm test": "success"})
    await world.advance(2 * INTERVAL)
    world.requests.clear()
    await world.advance(3 * INTERVAL)
    assert world.requests
    assert (world.counted, world.writes) == ([], [])
    assert not any(request.path.endswith(f"/pulls/{pr.number}") for request in world.requests)


@pytest.mark.settings(sweep_seconds=0)
async def test_the_sweep_can_be_turned_off(world, repo):
    await world.advance(24 * 3600)
    assert world.requests == []


async def test_an_installation_wrongly_taken_for_removed_comes_back_and_repeats_nothing(world, repo):
    """As after a start with another App's credentials."""
    pr = await repo.open_pr(KERNEL)
    await pr.comment("@backendbot help")
    pr.reply()
    store = world.bot.services.store
    changes = store.changes()
    changes.forget_installation(repo.installation_id)
    await store.commit(changes)
    await world.restart(webhooks=False)
    await world.advance(INTERVAL)
    await pr.push({"src/add.metal": "kernel void add() {}\n"})
    await world.advance(INTERVAL)
    assert pr.labels == {ROCM, "backend: mps"}
    assert len(pr.comments) == 3


async def test_after_a_lost_database_a_quiet_pull_request_loses_only_the_bots_own_merging_label(world, repo):
    await enable(repo)
    ours, _ = await waiting_pr(repo)
    await world.stop_bot()
    world.webhooks.hold()
    theirs = await repo.open_pr(KERNEL)
    await theirs.add_label("merging", by=repo.maintainer)
    world.webhooks.drop(listed=False)
    await world.restart(lose_database=True)
    assert "lost track of the merge" in ours.reply()
    assert "merging" not in ours.labels
    assert (theirs.labels, theirs.check) == ({"merging"}, None)
