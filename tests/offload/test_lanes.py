import asyncio
import os
import re
import signal
import time

import pytest

from bot.offload import lanes
from bot.offload.child import ask_server
from bot.offload.lanes import ChildFailed, LaneFull, Offload, Overrun
from bot.offload.parsing import MAX_LIGHT_MARKDOWN, is_light_markdown


@pytest.fixture
async def offload(monkeypatch):
    monkeypatch.setattr(lanes, "QUICK_CPU_SECONDS", 0.05)
    monkeypatch.setattr(lanes, "MAX_CPU_SECONDS", 0.2)
    started = Offload()
    yield started
    await started.close()


async def test_calls_share_one_child_which_has_no_secrets(offload, monkeypatch):
    monkeypatch.setenv("GITHUB_PRIVATE_KEY", "secret")
    assert await offload.run(os.getpid) == await offload.run(os.getpid) != os.getpid()
    assert await offload.run(os.getenv, "GITHUB_PRIVATE_KEY") is None


async def test_the_time_limit_stops_even_a_regular_expression(offload):
    with pytest.raises(Overrun, match=r"over 0\.2 seconds"):
        await offload.run(re.match, "(a+)+b", "a" * 60)
    assert await offload.run(abs, -1) == 1


async def test_memory_past_the_limit_is_refused(offload):
    with pytest.raises(Overrun, match="memory"):
        await offload.run(bytearray, lanes.MAX_MEMORY_BYTES + 1)


async def test_waiting_for_the_server_uses_none_of_the_time(offload):
    async def answer(question):
        await asyncio.sleep(0.3)
        return question * 2

    assert await offload.run(ask_server, 21, answer=answer) == 42


async def test_a_heavy_call_delays_no_other_and_can_be_cancelled(offload):
    heavy = asyncio.create_task(offload.run(time.sleep, 600, heavy=True))
    assert await offload.run(abs, -1) == 1
    heavy.cancel()
    assert await offload.run(abs, -2, heavy=True) == 2


async def test_a_heavy_call_past_their_number_is_turned_away():
    offload = Offload(most_heavy_calls=1)
    first, second = await asyncio.gather(*(offload.run(abs, -1, heavy=True) for _ in "12"), return_exceptions=True)
    await offload.close()
    assert (first, type(second)) == (1, LaneFull)


async def test_an_exception_comes_back_with_its_traceback(offload):
    with pytest.raises(ChildFailed, match="ValueError"):
        await offload.run(int, "x")


async def test_a_child_that_the_host_stops_is_no_overrun(offload):
    with pytest.raises(ChildProcessError):
        await offload.run(signal.raise_signal, signal.SIGTERM)


async def test_an_idle_child_ends(offload, monkeypatch):
    monkeypatch.setattr(lanes, "IDLE_SECONDS", 0)
    first = await offload.run(os.getpid)
    await asyncio.sleep(0.01)
    assert await offload.run(os.getpid) != first


def test_long_text_and_sparse_tables_are_not_light():
    assert is_light_markdown("a" * MAX_LIGHT_MARKDOWN)
    assert not is_light_markdown("a" * (MAX_LIGHT_MARKDOWN + 1))
    assert not is_light_markdown("|a" * 100 + "\n" + "|-" * 100 + "\n" + "a\n" * 100)
