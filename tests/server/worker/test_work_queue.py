"""These hold for the one worker on SQLite and for a replica on PostgreSQL."""

import asyncio
import itertools
import json
import logging

import pytest

from bot.github.errors import InstallationGone, RateLimited
from bot.logs import JsonFormatter, get_logger
from bot.model.work import Repository, Work, WorkKind
from bot.server.worker import runner
from bot.store.crashes import PARK_AFTER_CRASHES
from tests.support.payloads import pull_event
from tests.support.server import Gate, pull_work, until

OTHER = Repository(2, 2, "other/kernels")


def raising(error, only=None):
    async def job(work):
        if only is None or only(work):
            raise error

    return job


async def run_next(server):
    await server.advance(await server.bot.next_due() - server.clock.now())


async def test_twenty_events_during_a_run_cause_one_more_run(server):
    server.job = gate = Gate()
    await server.send("pull_request", pull_event())
    await gate.holds(1)
    answers = await asyncio.gather(*(server.send("pull_request", pull_event("labeled", at=at)) for at in range(20)))
    gate.open()
    await server.bot.idle()
    assert answers == [202] * 20
    assert server.ran == [pull_work()] * 2
    assert gate.most_of_a_key[pull_work()] == 1
    assert await server.count("work") == 0


async def test_as_many_keys_run_at_once_as_there_are_workers(server):
    await server.restart(workers=3)
    server.job = gate = Gate()
    await server.schedule(*map(pull_work, range(7)))
    await gate.holds(3)
    assert (await server.store.queue.depth(server.clock.now())).by_state["due"] == 4
    gate.open()
    await server.bot.idle()
    assert len(server.ran) == len(set(server.ran)) == 7


async def test_no_workers_only_receives(server):
    await server.restart(workers=0)
    assert await server.deliver("pull_request", pull_event()) == []
    await server.restart()
    await server.bot.idle()
    assert server.ran == [pull_work()]


async def test_the_earliest_time_wins_and_a_job_can_ask_to_be_woken(server):
    start = server.clock.now()
    times = []

    async def wake_once(work):
        times.append(server.clock.now() - start)
        return start + 500 if len(times) == 1 else None

    server.job = wake_once
    for delay in (300, 100, 200):
        await server.schedule(pull_work(), at=start + delay)
    for step in (99, 1, 399, 1, 1000):
        await server.advance(step)
    assert times == [100, 500]


async def test_a_redelivery_after_a_failure_runs_again(server):
    server.job = raising(RuntimeError())
    await server.deliver("pull_request", pull_event(), "same")
    server.job = None
    assert await server.deliver("pull_request", pull_event(), "same") == [("pull", "1")]
    assert await server.store.queue.troubled() == []


async def test_failing_work_backs_off_and_is_parked_without_holding_up_the_rest(server):
    server.job = raising(ValueError("bad\0 ghs_1234567890abcdef"), only=lambda work: work.key == "1")
    await server.deliver("pull_request", pull_event())
    times = [server.clock.now()]
    while await server.bot.next_due():
        await run_next(server)
        times.append(server.clock.now())
    pauses = [later - earlier for earlier, later in itertools.pairwise(times)]
    assert (pauses[:5], max(pauses)) == ([5, 5, 10, 20, 40], 900)
    assert 6 * 3600 <= sum(pauses) < 6 * 3600 + 900
    [parked] = await server.store.queue.troubled()
    assert (parked.work, parked.repository, parked.parked) == (pull_work(), "acme/widgets", True)
    assert (parked.failure.count, parked.failure.error) == (len(times), "ValueError: bad  [redacted]")
    assert await server.deliver("pull_request", pull_event(number=2)) == [("pull", "2")]
    assert await server.deliver("pull_request", pull_event()) == [("pull", "1")]
    server.job = None
    await server.restart()
    await server.bot.idle()
    assert await server.count("work") == 0


async def test_a_burst_during_a_short_outage_parks_nothing(server):
    server.job = raising(RuntimeError())
    for at in range(12):
        await server.deliver("pull_request", pull_event(at=at))
    assert await server.bot.next_due() == server.clock.now() + 5


async def test_the_sweep_starts_with_the_server_and_is_never_parked(server):
    server.job = raising(RuntimeError())
    await server.restart(sweep_seconds=300)
    for _ in range(7):
        await server.advance(6 * 3600)
    assert set(server.ran) == {Work(WorkKind.INSTALLATION, 0, 0, "")}
    assert await server.bot.next_due() == server.clock.now() + 900


async def test_a_hung_job_is_failed(server, monkeypatch):
    monkeypatch.setattr(runner, "JOB_TIMEOUT_SECONDS", 0.05)
    server.job = Gate()
    await server.deliver("pull_request", pull_event())
    assert "TimeoutError" in (await server.store.queue.troubled())[0].failure.error


async def test_an_exhausted_quota_is_no_failure_and_delays_no_other_installation(server):
    await server.restart(workers=1)
    reset = server.clock.now() + 1800
    server.job = raising(RateLimited(403, "quota", retry_at=reset), only=lambda work: work.installation_id != 2)
    await server.schedule(*map(pull_work, range(5)), pull_work(1, OTHER))
    await server.bot.idle()
    assert pull_work(1, OTHER) in server.ran
    assert (len(server.ran), await server.bot.next_due(), await server.store.queue.troubled()) == (6, reset, [])


async def test_one_installations_backlog_does_not_keep_another_waiting(server):
    await server.restart(workers=2)
    turns = asyncio.Semaphore(0)

    async def take_a_turn(work):
        await turns.acquire()

    server.job = take_a_turn
    await server.schedule(*map(pull_work, range(10)), at=server.clock.now() - 60)
    await until(lambda: len(server.ran) == 2)
    await server.schedule(pull_work(1, OTHER))
    turns.release()
    await until(lambda: len(server.ran) == 3)
    assert server.ran[2] == pull_work(1, OTHER)


@pytest.mark.parametrize(("status", "kept"), [(404, 0), (403, 1)])
async def test_work_is_dropped_when_uninstalled_and_kept_when_suspended(server, status, kept):
    server.job = raising(InstallationGone(status, "no token"))
    await server.deliver("pull_request", pull_event())
    assert (await server.count("work"), await server.store.queue.troubled()) == (kept, [])


async def test_a_stop_lets_running_work_end_and_starts_no_more(server):
    await server.restart(workers=1)
    server.job = gate = Gate()
    await server.schedule(pull_work(1), pull_work(2))
    await gate.holds(1)
    stopping = asyncio.create_task(server.bot.stop())
    await asyncio.wait([stopping], timeout=0.1)
    gate.open()
    await stopping
    assert (len(server.ran), gate.cancelled) == (1, 0)
    await (await server.start()).idle()
    assert sorted(work.key for work in server.ran) == ["1", "2"]


async def test_work_that_outlasts_a_stop_runs_again_after_it(server):
    server.job = gate = Gate()
    await server.schedule(pull_work())
    await gate.holds(1)
    for _ in range(PARK_AFTER_CRASHES):
        await server.bot.stop(grace_seconds=0.01)
        await server.start()
        await gate.holds(1)
    gate.open()
    await server.bot.idle()
    assert (server.ran, gate.cancelled) == ([pull_work()] * (PARK_AFTER_CRASHES + 1), PARK_AFTER_CRASHES)


async def test_a_jobs_logs_and_the_work_it_asks_for_carry_the_delivery_id(server, caplog):
    async def pass_on(work):
        get_logger("bot.stage").info("looked")
        if work.key == "1":
            await server.store.schedule(pull_work(2))

    server.job = pass_on
    caplog.set_level(logging.INFO, "bot")
    caplog.handler.setFormatter(JsonFormatter())
    await server.deliver("pull_request", pull_event(), "guid-1")
    lines = [json.loads(line) for line in caplog.text.splitlines()]
    looks = [(line["key"], line["delivery"]) for line in lines if line["event"] == "looked"]
    assert looks == [("1", "guid-1"), ("2", "guid-1")]
