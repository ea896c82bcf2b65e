"""GitHub's published example payloads, which come from octokit/webhooks, reach the real server."""

import json

import pytest

from bot.sandbox.core.webhooks import Delivery
from tests.support.code import KERNEL
from tests.support.contract import github_files

pytestmark = pytest.mark.skipif(github_files() is None, reason="BACKENDBOT_GITHUB_FILES is not set")


def examples():
    paths = sorted((github_files() / "webhooks").glob("*/*.json"))
    assert paths
    return paths


async def deliver(world, path, body):
    delivery = Delivery(f"{path.parent.name}-{path.stem}", path.parent.name, None, None, None, body)
    assert 200 <= await world.webhooks.send(delivery) < 300, path
    await world.settle()
    assert world.errors == [], path


async def test_every_example_is_accepted_as_published(world):
    for path in examples():
        await deliver(world, path, path.read_bytes())
    assert world.writes == []


async def test_every_example_is_worked_on_when_it_names_a_real_repository(world, repo):
    """As published, most name no installation, and are dropped before a handler sees them."""
    prs = [await repo.open_pr(KERNEL) for _ in range(2)]
    before = [(pr.labels, pr.sticky) for pr in prs]
    world.requests.clear()
    for path in examples():
        payload = json.loads(path.read_bytes())
        if "repository" in payload:
            payload["repository"] |= {"id": repo.id, "name": repo.state.name, "full_name": repo.full_name}
            payload["installation"] = {"id": repo.installation_id}
            await deliver(world, path, json.dumps(payload).encode())
    assert any(request.path.endswith("/pulls/2") for request in world.requests)
    assert [(pr.labels, pr.sticky) for pr in prs] == before
