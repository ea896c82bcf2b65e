"""The `sandbox`, `world` and `repo` fixtures; docs/sandbox.md describes them."""

import os
import tempfile
from pathlib import Path

import pytest

# In memory where there is such a place: the bot syncs every commit to disk.
FAST_DIRECTORY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
PASSED = pytest.StashKey[bool]()


def pytest_configure(config):
    config.addinivalue_line("markers", "settings(**values): settings of the server that the `world` fixture starts")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    result = yield
    item.stash[PASSED] = True
    return result


@pytest.fixture(scope="session")
def databases():
    from tests.support.databases import PostgresCopies, SqliteCopies

    url = os.environ.get("BACKENDBOT_TEST_DATABASE_URL")
    with tempfile.TemporaryDirectory(prefix="backendbot-test-", dir=FAST_DIRECTORY) as directory:
        copies = PostgresCopies(url) if url else SqliteCopies(Path(directory))
        yield copies
        copies.close()


@pytest.fixture
async def sandbox(request, databases):
    """GitHub alone, with no server."""
    from bot.sandbox import World
    from tests.support.contract import Contract

    settings = {}
    for marker in reversed(list(request.node.iter_markers("settings"))):
        settings |= marker.kwargs
    async with World(databases=databases, **settings) as world:
        contract = Contract(world)
        yield world
    databases.drop_copies()
    loose_ends = world.loose_ends() + ([] if "contract" in world.allowed else contract.violations)
    if loose_ends and request.node.stash.get(PASSED, False):
        pytest.fail("\n\n".join(dict.fromkeys(loose_ends)), pytrace=False)


@pytest.fixture
async def world(sandbox):
    """GitHub and the real server."""
    await sandbox.start_bot()
    return sandbox


@pytest.fixture
async def repo(world):
    created = await world.create_repo()
    world.requests.clear()
    return created
