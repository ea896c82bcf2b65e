"""The real server with scripted jobs, for tests of the queue and the endpoint that need no pull request on GitHub."""

import asyncio
import hmac
import json
import os
import uuid
from collections import defaultdict

import aiohttp
import pytest

from bot.model.record import pull_scope
from bot.model.work import Repository, Work, WorkKind
from bot.sandbox.clock import SimulatedClock
from bot.server.app import start_bot
from bot.settings import Settings
from bot.store.ledger import Ledger
from tests.support import payloads
from tests.support.keys import pem_of, spare_key
from tests.support.wire import open_wire, reply

POSTGRES = os.environ.get("BACKENDBOT_TEST_DATABASE_URL")
SECRET = "It's a Secret to Everybody"
WIDGETS = Repository(payloads.REPOSITORY_ID, payloads.INSTALLATION_ID, "acme/widgets")


def pull_work(number=1, repository=WIDGETS):
    return Work.of(WorkKind.PULL, repository, number)


def signed_headers(event, body, delivery=None, secret=SECRET):
    return {
        "Content-Type": "application/json",
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": delivery or str(uuid.uuid4()),
        "X-Hub-Signature-256": "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex(),
    }


async def until(condition, seconds=30):
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.005)


class Gate:
    """A job that runs until it is let go."""

    def __init__(self):
        self.inside = []
        self.most_of_a_key = defaultdict(int)
        self.cancelled = 0
        self._open = asyncio.Event()

    async def __call__(self, work):
        self.inside.append(work)
        self.most_of_a_key[work] = max(self.most_of_a_key[work], self.inside.count(work))
        try:
            await self._open.wait()
        except asyncio.CancelledError:
            self.cancelled += 1
            raise
        finally:
            self.inside.remove(work)

    async def holds(self, count):
        await until(lambda: len(self.inside) == count)

    def open(self):
        self._open.set()


class Server:
    def __init__(self, url, github, http):
        self.database_url = url
        self.github = github
        self.http = http
        self.clock = SimulatedClock()
        self.bots = []
        self.ran = []
        # What every job does: an async function of the work.
        self.job = None

    @property
    def bot(self):
        return self.bots[-1]

    @property
    def store(self):
        return self.bot.services.store

    async def start(self, **overrides):
        values = {
            "app_id": payloads.APP_ID,
            "private_key": pem_of(spare_key()),
            "webhook_secret": SECRET,
            "api_url": self.github.url,
            "database_url": self.database_url,
            "host": "127.0.0.1",
            "port": 0,
            "sweep_seconds": 0,
        }
        handlers = dict.fromkeys(WorkKind, self._run)
        self.bots.append(await start_bot(Settings(**{**values, **overrides}), self.clock, handlers=handlers))
        return self.bot

    async def restart(self, **overrides):
        await self.bot.stop()
        await self.start(**overrides)

    async def _run(self, services, work):
        self.ran.append(work)
        return await self.job(work) if self.job else None

    async def post(self, body, headers):
        async with self.http.post(self.bot.url + "/webhook", data=body, headers=headers) as response:
            return response.status, await response.text()

    async def get(self, path):
        async with self.http.get(self.bot.url + path) as response:
            return response.status, await response.text()

    async def send(self, event, payload, delivery=None):
        body = json.dumps(payload).encode()
        return (await self.post(body, signed_headers(event, body, delivery)))[0]

    async def deliver(self, event, payload, delivery=None):
        """Returns the (kind, key) of the jobs that it caused."""
        already = len(self.ran)
        assert await self.send(event, payload, delivery) == 202
        await self.bot.idle()
        return sorted((work.kind, work.key) for work in self.ran[already:])

    async def schedule(self, *works, at=None):
        changes = self.store.changes()
        for work in works:
            changes.put_repository(Repository(work.repository_id, work.installation_id, "acme/widgets"))
            changes.schedule(work, at)
        await self.store.commit(changes)

    async def advance(self, seconds):
        self.clock.move_to(self.clock.now() + seconds)
        await self.bot.idle()

    async def records(self, record_type, number=1):
        return list((await Ledger.open(self.store, WIDGETS.id, pull_scope(number))).all(record_type).values())

    async def count(self, table):
        return (await self.store.database.read(f"SELECT COUNT(*) FROM {table}"))[0][0]


@pytest.fixture
def database_url(databases):
    yield databases.create()
    databases.drop_copies()


@pytest.fixture
async def server(database_url):
    async with open_wire() as github, aiohttp.ClientSession() as http:
        github.script(reply(200, {"id": payloads.APP_ID, "slug": "backendbot"}))
        harness = Server(database_url, github, http)
        await harness.start()
        yield harness
        for bot in harness.bots:
            await bot.kill()
