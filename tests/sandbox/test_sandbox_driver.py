"""The driver with the real server behind it: time, restarts, and the loose ends that fail a test."""

import asyncio
import logging

import pytest

from bot.model.work import Work, WorkKind
from bot.sandbox import SimulatedClock
from tests.support.code import KERNEL


@pytest.fixture
async def repo(world):
    return await world.create_repo()


async def test_an_action_returns_once_the_bot_has_answered(repo, world):
    pr = await repo.open_pr(KERNEL)
    assert pr.labels == {"backend: cuda"}
    assert [(item.state, item.required, item.ticked) for item in pr.items.values()] == [("open", True, False)]
    assert (world.webhooks.pending, pr.check.conclusion) == ([], "neutral")
    assert all(delivery.ok for delivery in world.webhooks.deliveries)


async def test_advancing_runs_work_at_the_moment_it_is_due(repo, world):
    pr = await repo.open_pr(KERNEL)
    start = world.clock.now()
    await world.bot.services.store.schedule(
        Work(WorkKind.PULL, repo.installation_id, repo.id, str(pr.number)), start + 100
    )
    world.requests.clear()
    await world.advance(99)
    assert world.requests == []
    await world.advance(50)
    assert ({request.at for request in world.requests}, world.clock.now()) == ({start + 100}, start + 149)


@pytest.mark.parametrize(("moment", "comments"), [("before", 0), ("after", 1)])
async def test_a_crash_falls_on_either_side_of_a_write(repo, world, moment, comments):
    getattr(world.faults, moment)("POST */comments", world.crash)
    pr = await repo.open_pr(KERNEL)
    assert len(pr.comments) == comments
    await world.start_bot()
    assert len(pr.comments) == 1


async def test_webhooks_fail_while_the_bot_is_down(repo, world):
    await world.stop_bot()
    pr = await repo.open_pr(KERNEL)
    await world.start_bot()
    assert (world.webhooks.deliveries[-1].status, pr.labels) == (0, set())


async def test_a_restart_keeps_the_database_unless_told_to_lose_it(repo, world):
    await world.restart()
    assert await world.bot.services.store.repository(repo.id)
    await world.restart(lose_database=True)
    assert await world.bot.services.store.repository(repo.id) is None


async def test_unread_replies_and_logged_errors_are_loose_ends(repo, world):
    pr = await repo.open_pr(KERNEL)
    assert world.loose_ends() == []
    await pr.comment("@backendbot help")
    logging.getLogger("bot.server.worker").error("job failed")
    error, unread = world.loose_ends()
    assert ("job failed" in error, unread.startswith("unread reply on #1")) == (True, True)
    with pytest.raises(AssertionError, match="no unread reply"):
        pr.reply()
    world.allow("errors")


async def test_a_second_copy_of_the_comment_fails_whoever_looks(repo, world):
    pr = await repo.open_pr(KERNEL)
    world.github.issues.comment(pr.record, pr.sticky, world.github.apps.own.bot)
    with pytest.raises(AssertionError, match="2 copies"):
        pr.item("cuda-tests")


async def test_only_a_writer_can_tick_a_box(repo):
    pr = await repo.open_pr(KERNEL, by=repo.contributor)
    with pytest.raises(PermissionError):
        await pr.tick(next(iter(pr.items)), by=repo.contributor)


async def test_waiting_ends_with_the_event_or_the_time_and_sleeps_overlap():
    clock, event = SimulatedClock(0), asyncio.Event()
    short, long = (asyncio.create_task(clock.wait(event, seconds)) for seconds in (10, 20))
    await asyncio.gather(clock.sleep(10), clock.sleep(10))
    await short
    assert (clock.now(), long.done()) == (10, False)
    event.set()
    await long
