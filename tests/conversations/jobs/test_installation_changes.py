"""Installing, uninstalling, suspending, renaming and transferring, told by webhook or found by polling."""

import pytest

INTERVAL = 20
KERNEL = {"src/add.hip": "__global__ void add() {}\n"}
SHADER = {"src/add.metal": "kernel void add() {}\n"}
ROCM, MPS = "backend: rocm", "backend: mps"


@pytest.fixture(params=["webhooks", "polling"])
async def world(request, sandbox):
    """With webhooks the sweep is off, so that it cannot hide a handler's fault."""
    polling = request.param == "polling"
    await sandbox.start_bot(webhooks=not polling, sweep_seconds=INTERVAL if polling else 0)
    return sandbox


@pytest.fixture
async def pr(world, repo):
    opened = await repo.open_pr(KERNEL)
    await world.advance(2 * INTERVAL)
    assert opened.labels == {ROCM}
    return opened


async def stored_rows(world, repo):
    read = world.bot.services.store.database.read
    found = await read("SELECT id FROM repositories WHERE id = ?", repo.id)
    for table in ("records", "pulls", "work"):
        found += await read(f"SELECT repository_id FROM {table} WHERE repository_id = ?", repo.id)
    return len(found)


@pytest.mark.parametrize("first_of_its_owner", [True, False])
async def test_installing_on_a_busy_repository_causes_no_flood(world, first_of_its_owner):
    if not first_of_its_owner:
        await world.create_repo("acme/gadgets")
    await world.restart(sweep_seconds=INTERVAL)
    busy = await world.create_repo(install=False)
    pulls = [await busy.open_pr(KERNEL) for _ in range(5)]
    await pulls[0].comment("@backendbot help")
    run = await pulls[1].start_ci(["rocm test"])
    await busy.install()
    await world.advance(INTERVAL)
    await run.finish("failure")
    await world.advance(5 * INTERVAL)
    assert world.writes == []
    await pulls[0].push(SHADER)
    await world.advance(INTERVAL)
    assert [pull.labels for pull in pulls] == [{ROCM, MPS}, set(), set(), set(), set()]


async def test_an_installation_made_while_the_bot_was_down_is_caught_up(world):
    await world.stop_bot()
    repo = await world.create_repo(install=False)
    before = await repo.open_pr(KERNEL)
    await repo.install()
    after = await repo.open_pr(KERNEL)
    await world.advance(600)
    await world.start_bot(sweep_seconds=INTERVAL)
    await world.advance(2 * INTERVAL)
    assert (before.labels, after.labels) == (set(), {ROCM})


@pytest.mark.parametrize(("action", "other_owner"), [("uninstall", "other"), ("remove_from_installation", "acme")])
async def test_leaving_deletes_the_data_and_only_that(world, repo, pr, action, other_owner):
    other = await world.create_repo(f"{other_owner}/gadgets")
    await world.advance(INTERVAL)
    assert await stored_rows(world, repo) > 1
    await getattr(repo, action)()
    await world.advance(INTERVAL)
    assert await stored_rows(world, repo) == 0
    assert await stored_rows(world, other) > 0
    await pr.push(SHADER)
    await world.advance(INTERVAL)
    assert pr.labels == {ROCM}


async def test_reinstalling_repeats_neither_the_comment_nor_a_command(world, repo, pr):
    await pr.comment("@backendbot help")
    await world.advance(INTERVAL)
    pr.reply()
    await repo.uninstall()
    await world.advance(INTERVAL)
    await repo.install()
    await pr.push(SHADER)
    await world.advance(2 * INTERVAL)
    assert pr.labels == {ROCM, MPS}
    assert len(pr.comments) == 3


async def test_a_suspended_installation_is_left_alone_and_then_caught_up(world, repo, pr):
    await repo.suspend()
    await pr.push(SHADER)
    await world.advance(INTERVAL)
    world.requests.clear()
    await world.restart(sweep_seconds=INTERVAL)
    await world.advance(5 * INTERVAL)
    assert not any(request.installation_id or "access_tokens" in request.path for request in world.requests)
    await repo.unsuspend()
    await world.advance(INTERVAL)
    assert pr.labels == {ROCM, MPS}


async def test_a_renamed_repository_keeps_its_waivers(world, repo, pr):
    (item,) = pr.items
    await pr.comment(f"@backendbot waive {item} no hardware", by=repo.maintainer)
    await world.advance(2 * INTERVAL)
    await repo.rename("gadgets")
    world.requests.clear()
    await pr.push(SHADER)
    await world.advance(INTERVAL)
    assert (pr.labels, pr.item(item).state) == ({ROCM, MPS}, "waived")
    assert not any("/widgets" in request.path for request in world.requests)


async def test_a_transferred_repository_moves_to_its_new_owners_installation(world, repo, pr):
    other = await world.create_repo("other/gadgets")
    await pr.comment("@backendbot help")
    await world.advance(INTERVAL)
    pr.reply()
    await repo.transfer("other")
    await world.advance(2 * INTERVAL)
    await pr.push(SHADER)
    await world.advance(INTERVAL)
    assert pr.labels == {ROCM, MPS}
    assert world.writes[-1].installation_id == other.installation_id
    assert len(pr.comments) == 3


async def test_a_transfer_to_an_owner_without_the_app_deletes_the_data(world, repo, pr):
    await repo.transfer("other")
    await world.advance(INTERVAL)
    assert await stored_rows(world, repo) == 0
