"""The sandbox's two listeners on loopback: the API, and the storage that serves logs."""

import contextlib
import socket
from pathlib import Path

from aiohttp import web

from bot.clock import Clock
from bot.sandbox.github import GitHub
from bot.sandbox.http.api import Api

HOST = "127.0.0.1"
SHUTDOWN_SECONDS = 0.5


class Server:
    def __init__(self, clock: Clock, directory: Path, port: int = 0) -> None:
        self._sockets = [socket.create_server((HOST, port), backlog=512), socket.create_server((HOST, 0))]
        url, storage_url = (f"http://{HOST}:{listener.getsockname()[1]}" for listener in self._sockets)
        self.github = GitHub(clock, url, storage_url, directory)
        self.api = Api(self.github)
        self._runners: list[web.ServerRunner] = []

    async def start(self) -> None:
        for listener, handler in zip(self._sockets, (self.api.handle, self._serve_log), strict=True):
            runner = web.ServerRunner(web.Server(handler, access_log=None), shutdown_timeout=SHUTDOWN_SECONDS)
            await runner.setup()
            await web.SockSite(runner, listener).start()
            self._runners.append(runner)

    async def stop(self) -> None:
        await self.github.webhooks.close()
        for runner in self._runners:
            await runner.cleanup()
        for repo in self.github.repos.by_id.values():
            repo.objects.close()

    async def _serve_log(self, request: web.BaseRequest) -> web.StreamResponse:
        if "Authorization" in request.headers:
            return web.Response(status=401, text="Server failed to authenticate the request.")
        log, expires_at = self.github.actions.log_links.get(request.query.get("sig", ""), (None, 0))
        if log is None or expires_at < self.github.now():
            return web.Response(status=403, text="Signature not valid in the specified time frame.")
        response = web.StreamResponse(headers={"Content-Type": "text/plain"})
        with contextlib.suppress(ConnectionError):  # a reader may stop early
            await response.prepare(request)
            for chunk in filter(None, log.chunks()):
                await response.write(chunk)
        return response
