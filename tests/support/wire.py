"""A scripted HTTP server, for the faults of the wire that the sandbox's well-behaved GitHub never shows."""

import contextlib
import inspect
from dataclasses import dataclass
from datetime import UTC, datetime

from aiohttp import web
from aiohttp.test_utils import RawTestServer

from bot.github.app import GitHubApp
from bot.settings import Settings
from tests.support.keys import pem_of, spare_key


class JumpingClock:
    def __init__(self):
        self.time = 1_800_000_000.0

    def now(self):
        return self.time

    async def sleep(self, seconds):
        self.time += seconds


@dataclass
class Seen:
    method: str
    path: str
    headers: dict
    body: bytes


def reply(status=200, data=None, **headers):
    headers = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    return lambda request: web.json_response({} if data is None else data, status=status, headers=headers)


def hang_up(request):
    request.transport.abort()
    return web.Response()


class Wire:
    """Grants tokens itself, and gives every other request to the next step of its script. The last step repeats."""

    def __init__(self, clock):
        self.clock = clock
        self.seen = []
        self.tokens = 0
        self.script(reply())

    def script(self, *steps):
        self._steps = list(steps)

    async def handle(self, request):
        if request.path.endswith("/access_tokens"):
            self.tokens += 1
            expiry = datetime.fromtimestamp(self.clock.now() + 3600, UTC).isoformat()
            return web.json_response({"token": f"token-{self.tokens}", "expires_at": expiry}, status=201)
        self.seen.append(Seen(request.method, request.raw_path, request.headers, await request.read()))
        step = self._steps.pop(0) if len(self._steps) > 1 else self._steps[0]
        response = step(request)
        return await response if inspect.iscoroutine(response) else response

    def app(self, prefix="", **settings):
        credentials = {"app_id": 1, "private_key": pem_of(spare_key()), "webhook_secret": "unused"}
        return GitHubApp(Settings(api_url=self.url + prefix, **credentials, **settings), self.clock)


@contextlib.asynccontextmanager
async def open_wire():
    wire = Wire(JumpingClock())
    async with RawTestServer(wire.handle) as server:
        wire.url = str(server.make_url("")).rstrip("/")
        yield wire
