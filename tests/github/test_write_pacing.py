import bisect

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.github.errors import RateLimited
from bot.github.pacing import MemoryWriteLog, Pacer, Urgency, writing_as
from tests.support.wire import JumpingClock


async def write(pacer, clock, installation=1):
    """Returns when the write was made, coming back as the queue would."""
    try:
        await pacer.wait_for_turn(installation)
    except RateLimited as limited:
        clock.time = limited.retry_at
        await pacer.wait_for_turn(installation)
    return clock.now()


def busiest(times, window):
    return max(bisect.bisect_right(times, start + window) - index for index, start in enumerate(times))


async def test_writes_are_spaced_only_once_a_backlog_builds():
    clock = JumpingClock()
    start, pacer = clock.now(), Pacer(MemoryWriteLog(), clock, 80, 500)
    assert [await write(pacer, clock) - start for _ in range(43)] == [0] * 40 + [1, 2, 3]
    clock.time += 120
    assert clock.now() == await write(pacer, clock) == await write(pacer, clock)


@pytest.mark.parametrize(("urgency", "most"), [(Urgency.ORDINARY, 450), (Urgency.CHECK, 475), (Urgency.LANDING, 500)])
async def test_a_flood_fills_its_share_of_both_windows_and_no_more(urgency, most):
    clock = JumpingClock()
    pacer = Pacer(MemoryWriteLog(), clock, 80, 500)
    with writing_as(urgency):
        times = [await write(pacer, clock) for _ in range(1200)]
    assert (busiest(times, 60), busiest(times, 3600)) == (80, most)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.integers(1, 8), st.integers(1, 30), st.lists(st.sampled_from([0, 0, 0, 1, 30, 59, 900]), min_size=1))
async def test_replicas_that_share_a_log_keep_to_the_limits(per_minute, per_hour, gaps):
    clock, log, times = JumpingClock(), MemoryWriteLog(), []
    for gap in gaps:
        clock.time += gap
        times.append(await write(Pacer(log, clock, per_minute, per_hour), clock))
    assert busiest(times, 60) <= per_minute
    assert busiest(times, 3600) <= per_hour


async def test_a_long_wait_frees_the_worker_and_spares_other_installations():
    clock = JumpingClock()
    start, pacer = clock.now(), Pacer(MemoryWriteLog(), clock, 80, 1)
    await pacer.wait_for_turn(1)
    for _ in range(3):
        with pytest.raises(RateLimited) as caught:
            await pacer.wait_for_turn(1)
        assert caught.value.retry_at == start + 3601
    assert await write(pacer, clock, installation=2) == start
