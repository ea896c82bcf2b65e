"""Here `repo` has no server behind it: these tests are about the sandbox itself."""

from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from tests.support.raw_api import raw_api


@pytest.fixture
async def inbox(sandbox):
    """The webhooks that a receiver got."""
    received = []

    async def receive(request):
        received.append(SimpleNamespace(headers=request.headers, body=await request.read()))
        return web.Response(status=202)

    async with RawTestServer(receive) as server:
        sandbox.webhooks.point_at(str(server.make_url("/webhook")))
        yield received


@pytest.fixture
async def repo(sandbox, inbox):
    created = await sandbox.create_repo()
    inbox.clear()
    sandbox.webhooks.deliveries.clear()
    return created


@pytest.fixture
async def api(repo):
    async with raw_api(repo) as client:
        yield client
