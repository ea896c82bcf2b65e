"""Several bots on one PostgreSQL. The heartbeat's real seconds are scaled down."""

import asyncio
import contextlib
from collections import Counter
from urllib.parse import urlsplit

import psycopg
import pytest

from bot.github.errors import WriteDeferred
from bot.github.pacing import Pacer
from bot.server.worker import replica, runner
from bot.server.worker.base import cancel
from bot.store import postgres
from bot.store.write_log import StoredWriteLog
from tests.support.payloads import pull_event
from tests.support.server import POSTGRES, Gate, pull_work, until

pytestmark = pytest.mark.skipif(not POSTGRES, reason="needs BACKENDBOT_TEST_DATABASE_URL")


@pytest.fixture
def quick(monkeypatch):
    for name in ("HEARTBEAT_SECONDS", "LEASE_SECONDS", "STALLED_SECONDS"):
        monkeypatch.setattr(replica, name, getattr(replica, name) / 15)
    monkeypatch.setattr(runner, "DATABASE_RETRY_SECONDS", 0.05)
    monkeypatch.setattr(postgres, "WAIT_SECONDS", 0.5)


@contextlib.contextmanager
def outage(url):
    name = urlsplit(url).path.strip("/")
    with psycopg.connect(POSTGRES, autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        admin.execute("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s", [name])
        yield
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")


def test_the_intervals_give_a_takeover_within_a_minute_and_after_the_lease():
    assert replica.HEARTBEAT_SECONDS * 2 < replica.LEASE_SECONDS < replica.STALLED_SECONDS
    assert replica.STALLED_SECONDS + replica.HEARTBEAT_SECONDS + replica.POLL_SECONDS < 60


async def test_replicas_share_the_work_and_never_hold_one_key_together(server):
    await server.restart(workers=2)
    bots = [server.bot, await server.start(workers=2), await server.start(workers=2)]
    server.job = gate = Gate()
    await server.schedule(*map(pull_work, range(6)))
    await gate.holds(6)
    gate.open()
    running, overlaps, asked, seen = set(), [], Counter(), {}

    async def look(work):
        overlaps.append(work in running)
        running.add(work)
        seen[work] = asked[work]
        await asyncio.sleep(0.01)
        running.discard(work)

    async def ask(bot):
        for turn in range(40):
            asked[pull_work(turn % 3)] += 1
            await bot.services.store.schedule(pull_work(turn % 3))

    server.job = look
    await asyncio.gather(*map(ask, bots))
    await server.bot.idle()
    assert not any(overlaps)
    assert {work: seen[work] for work in asked} == asked


async def test_a_dead_replicas_work_is_taken_over_with_the_event_that_came_meanwhile(quick, server):
    server.job = gate = Gate()
    await server.schedule(pull_work())
    await gate.holds(1)
    # Unlike `kill`, this leaves it registered, as SIGKILL would.
    worker = server.bot._worker
    await cancel(worker._dispatcher, worker._heart, *worker._running)
    gate.open()
    await server.start()
    await server.send("pull_request", pull_event())
    assert len(server.ran) == 1
    await asyncio.wait_for(server.bot.idle(), 30)
    assert server.ran == [pull_work()] * 2


async def test_a_live_replicas_long_job_is_left_alone(quick, server):
    server.job = gate = Gate()
    await server.schedule(pull_work())
    await gate.holds(1)
    await server.start()
    await asyncio.sleep(replica.STALLED_SECONDS + 2 * replica.HEARTBEAT_SECONDS)
    assert (len(server.ran), gate.cancelled) == (1, 0)


async def test_a_replica_without_its_database_answers_503_drops_its_jobs_and_recovers(quick, server):
    server.job = gate = Gate()
    await server.schedule(pull_work())
    await gate.holds(1)
    with outage(server.database_url):
        assert await server.send("pull_request", pull_event(number=2)) == 503
        assert [(await server.get(path))[0] for path in ("/healthz", "/readyz", "/metrics")] == [200, 503, 200]
        await until(lambda: gate.cancelled)
    gate.open()
    await asyncio.wait_for(server.bot.idle(), 30)
    assert server.ran == [pull_work()] * 2
    assert await server.deliver("pull_request", pull_event(number=2)) == [("pull", "2")]


async def test_dropped_connections_go_unnoticed(server):
    await asyncio.gather(*(server.send("pull_request", pull_event(number=number)) for number in range(1, 9)))
    await server.bot.idle()
    with outage(server.database_url):
        pass
    assert await server.deliver("pull_request", pull_event(number=9)) == [("pull", "9")]


async def test_write_pacing_holds_across_replicas(server):
    stores = [server.store, (await server.start()).services.store, (await server.start()).services.store]
    pacers = [Pacer(StoredWriteLog(store.database), server.clock, per_minute=80, per_hour=10) for store in stores]
    turns = await asyncio.gather(*(pacer.wait_for_turn(1) for pacer in pacers * 10), return_exceptions=True)
    # The hour's last write is kept for a check or a merge.
    assert Counter(map(type, turns)) == {type(None): 9, WriteDeferred: 21}
