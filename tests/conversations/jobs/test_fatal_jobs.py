"""A job that kills the process every time."""

import asyncio

import pytest

from bot.store.crashes import PARK_AFTER_CRASHES, SECONDS_BETWEEN_SUSPECTS

CUDA = {"src/cuda/add.cu": "__global__ void add() {}\n"}


async def restart_while_it_dies(world):
    """Plays a supervisor."""
    for _ in range(12):
        if not world.webhooks.reachable:
            await world.start_bot()
        await world.advance(30)


async def test_it_is_parked_and_the_work_beside_it_gets_done(repo, world):
    world.allow("errors")
    fatal = world.faults.before("GET */pulls/1/files", world.crash, times=None)
    world.webhooks.hold()
    bad, *others = [await repo.open_pr(CUDA) for _ in range(3)]
    await world.release()
    await restart_while_it_dies(world)
    for delivery in list(world.webhooks.deliveries):
        if not delivery.ok and delivery.payload.get("number") != bad.number:
            world.webhooks.redeliver(delivery)
    await world.restart()
    assert fatal.hits == PARK_AFTER_CRASHES
    assert [pr.labels for pr in others] == [{"backend: cuda"}] * 2
    (parked,) = await world.bot.services.store.queue.troubled()
    assert (parked.work.key, parked.parked, parked.failure.error) == ("1", True, "the process ended while this ran")
    world.faults.clear()
    await bad.comment("@backendbot refresh")
    assert bad.labels == {"backend: cuda"}


async def test_jobs_that_only_shared_the_crashes_get_done_once_those_stop(repo, world):
    pulls = [await repo.open_pr(CUDA) for _ in range(2)]
    both_running = asyncio.Barrier(2)

    async def crash():
        # Suspects start apart, so the first has to be slow for the second to join it.
        world.clock.move_to(world.clock.now() + SECONDS_BETWEEN_SUSPECTS)
        if await both_running.wait() == 0:
            await world.crash()

    world.faults.before("GET */issues/*/events", crash, times=2 * PARK_AFTER_CRASHES)
    world.webhooks.hold()
    for pr in pulls:
        await pr.push({"src/a.hip": "int x;\n"})
    await world.release()
    await restart_while_it_dies(world)
    suspects = await world.bot.services.store.queue.troubled()
    assert [(each.failure.count, each.parked) for each in suspects] == [(PARK_AFTER_CRASHES, False)] * 2
    await world.advance(600)
    assert all(pr.head[:7] in pr.sticky for pr in pulls)


async def test_a_job_that_gets_further_each_time_is_not_parked(repo, world):
    await repo.configure("labeler: true")
    names = [f"area {number}" for number in range(2 * PARK_AFTER_CRASHES + 2)]
    await repo.commit({".github/labeler.yml": "".join(f"{name}: src/**\n" for name in names)})

    async def crash_at_every_other_label():
        if len(repo.labels) % 2 == 0:
            await world.crash()

    world.faults.after("POST /repos/acme/widgets/labels", crash_at_every_other_label, times=None)
    pr = await repo.open_pr({"src/a.py": "a\n"})
    await restart_while_it_dies(world)
    assert (world.faults.crashes, pr.labels) == (PARK_AFTER_CRASHES + 1, set(names))


@pytest.mark.settings(sweep_seconds=300)
async def test_a_sweep_rests_and_is_tried_again(repo, world):
    fatal = world.faults.before("GET /installation/repositories", world.crash, times=None)
    await world.advance(300)
    await restart_while_it_dies(world)
    assert fatal.hits == PARK_AFTER_CRASHES
    assert (await repo.open_pr(CUDA)).labels == {"backend: cuda"}
    world.faults.clear()
    await world.advance(600)
    assert await world.bot.services.store.queue.troubled() == []
