"""Plain HTTP calls to the sandbox, for tests that must not depend on the bot's client."""

import contextlib
import json
from types import SimpleNamespace

import aiohttp
import jwt
from yarl import URL

from bot.private_key import load_private_key
from bot.sandbox.core.apps import private_key


def app_jwt(world, key=None, **claims):
    now = world.github.now()
    usual = {"iat": now - 60, "exp": now + 540, "iss": str(world.github.apps.own.id)}
    return jwt.encode(usual | claims, key or load_private_key(private_key()), "RS256")


class RawApi:
    """Acts as the installation on one repository. A path that starts without a slash is below that repository."""

    def __init__(self, session, repo):
        self.session, self.repo, self.world = session, repo, repo.world
        self.renew_token()

    def renew_token(self):
        self.token = self.world.github.apps.issue_token(self.repo.installation).text

    async def __call__(self, method, path, body=None, *, token=None, accept=None, **headers):
        """`token=""` sends none."""
        if not path.startswith(("/", "http")):
            path = f"/repos/{self.repo.full_name}/{path}"
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        if token != "":
            headers["Authorization"] = f"Bearer {token or self.token}"
        if accept:
            headers["Accept"] = f"application/vnd.github.{accept}"
        url = URL(self.world.url).join(URL(path, encoded=True))
        async with self.session.request(method, url, json=body, headers=headers, allow_redirects=False) as response:
            raw = await response.read()
            data = json.loads(raw) if response.content_type == "application/json" else raw
            following = response.links.get("next")
            return SimpleNamespace(
                status=response.status, headers=response.headers, data=data, next=following and str(following["url"])
            )

    async def get(self, path, **options):
        reply = await self("GET", path, **options)
        assert reply.status == 200, reply.data
        return reply.data

    async def status(self, method, path, body=None, **options):
        return (await self(method, path, body, **options)).status


@contextlib.asynccontextmanager
async def raw_api(repo):
    async with aiohttp.ClientSession() as session:
        yield RawApi(session, repo)
