"""One HTTP exchange with GitHub: timeouts, redirects and size limits. It never repeats a request."""

import contextlib
import functools
import json
import urllib.request
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from typing import Any

import aiohttp
from gidgethub import sansio
from yarl import URL

from bot import metrics
from bot.github.errors import GitHubError, NotFound, TooLarge, Unavailable
from bot.github.urls import Endpoints

# Later versions drop `merge_commit_sha`, which revert and cherry-pick need.
API_VERSION = "2022-11-28"
USER_AGENT = "backendbot"
JSON = "application/vnd.github+json"
RAW = "application/vnd.github.raw+json"
MAX_REPLY_BYTES = 64 << 20
MAX_ERROR_BYTES = 1 << 20
MAX_REDIRECTS = 5
# GitHub ends a request after 10 seconds of its own work.
TIMEOUT = aiohttp.ClientTimeout(total=60, connect=10, sock_read=20)
STREAM_TIMEOUT = aiohttp.ClientTimeout(total=300, connect=10, sock_read=30)
_REDIRECTS = (301, 302, 307, 308)


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    url: URL
    body: bytes | None = None
    accept: str = JSON
    # Counts against the limits on writing.
    write: bool = False
    # Safe to send again when its outcome is unknown.
    idempotent: bool = True
    limit: int = MAX_REPLY_BYTES
    etag: str | None = None
    # Leave a successful reply's body unread, in `Reply.stream`.
    streamed: bool = False


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes
    stream: aiohttp.ClientResponse | None = None

    def json(self) -> Any:
        """The body of a refusal; None when it is not JSON."""
        with contextlib.suppress(ValueError):
            return json.loads(self.body)
        return None


class NoReply(Exception):
    """The network failed. `sent` is False only when GitHub cannot have seen the request."""

    def __init__(self, cause: BaseException) -> None:
        unsent = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)
        self.sent = not isinstance(cause, unsent)
        # Other errors can quote a URL, and a log's URL is signed.
        detail = str(cause) if isinstance(cause, aiohttp.ClientConnectorError) else type(cause).__name__
        super().__init__(f"no reply from GitHub: {detail}")


class Transport:
    def __init__(self, api_url: str) -> None:
        self.endpoints = Endpoints(api_url)
        self._session: aiohttp.ClientSession | None = None

    async def aclose(self) -> None:
        if self._session is not None:
            await self._session.close()

    async def send(self, request: Request, credentials: Mapping[str, str]) -> Reply:
        """`credentials` are keywords of gidgethub's `create_headers`: `jwt`, `oauth_token` or neither."""
        try:
            response = await self._follow_redirects(request, credentials)
            if request.streamed and response.status == 200:
                return Reply(response.status, response.headers, b"", response)
            async with response:
                if not response.ok and not self.endpoints.is_api(response.url):
                    raise _storage_refusal(response.status)
                body = await _read(response, request.limit if response.ok else MAX_ERROR_BYTES)
            return Reply(response.status, response.headers, body)
        except (aiohttp.ClientError, TimeoutError) as error:
            raise NoReply(error) from None

    async def _follow_redirects(self, request: Request, credentials: Mapping[str, str]) -> aiohttp.ClientResponse:
        """Repeat the request as it is. Left to aiohttp, a 301 would turn a write into a GET that looks successful."""
        url = request.url
        for _ in range(MAX_REDIRECTS + 1):
            response = await self._exchange(request, url, credentials)
            if response.status not in _REDIRECTS or "location" not in response.headers:
                return response
            response.release()
            url = _redirect_target(url, response)
            if not self.endpoints.is_api(url):
                if request.method != "GET":
                    raise GitHubError(response.status, "GitHub redirected a write to another host")
                credentials = {}
        raise GitHubError(response.status, "GitHub redirected too many times")

    async def _exchange(self, request: Request, url: URL, credentials: Mapping[str, str]) -> aiohttp.ClientResponse:
        headers = sansio.create_headers(USER_AGENT, accept=request.accept, **credentials)
        headers["x-github-api-version"] = API_VERSION
        if request.etag:
            headers["if-none-match"] = request.etag
        if request.body is not None:
            headers["content-type"] = "application/json"
        status = 0
        try:
            response = await self._open_session().request(
                request.method,
                url,
                headers=headers,
                data=request.body,
                allow_redirects=False,
                proxy=_proxy_for(url.host) if url.scheme == "https" else None,
                timeout=STREAM_TIMEOUT if request.streamed else TIMEOUT,
            )
            status = response.status
            return response
        finally:
            if self.endpoints.is_api(url):
                metrics.API_CALLS.labels(request.method, status).inc()

    def _open_session(self) -> aiohttp.ClientSession:
        if self._session is None:
            self._session = aiohttp.ClientSession(
                # Each installation bounds its own connections, so that a slow one cannot starve the rest.
                connector=aiohttp.TCPConnector(limit=0),
                cookie_jar=aiohttp.DummyCookieJar(),
                middlewares=(_never_resend,),
            )
        return self._session


async def read_chunks(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    try:
        async for chunk in response.content.iter_chunked(1 << 16):
            yield chunk
    except (aiohttp.ClientError, TimeoutError) as error:
        raise NoReply(error) from None


async def _read(response: aiohttp.ClientResponse, limit: int) -> bytes:
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if len(body) > limit:
            if response.ok:
                raise TooLarge(response.status, f"the reply is over {limit:,} bytes")
            break
    return bytes(body)


async def _never_resend(request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """Stops aiohttp from silently sending a PUT again after these errors, which could repeat a merge."""
    try:
        return await handler(request)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise NoReply(error) from None


def _storage_refusal(status: int) -> GitHubError:
    """Another host's 401 or 429 says nothing about our token or our quota."""
    error_type = NotFound if status in (404, 410) else Unavailable
    return error_type(status, "the host that GitHub redirected to refused the request")


def _redirect_target(url: URL, response: aiohttp.ClientResponse) -> URL:
    with contextlib.suppress(ValueError):
        target = url.join(URL(response.headers["location"], encoded=True))
        if target.scheme in ("https", url.scheme):
            return target
    raise GitHubError(response.status, "GitHub redirected to an address that is not safe to follow")


@functools.lru_cache(maxsize=32)
def _proxy_for(host: str) -> str | None:
    """HTTPS_PROXY and NO_PROXY. aiohttp's `trust_env` would also send what it finds in ~/.netrc."""
    return None if urllib.request.proxy_bypass(host) else urllib.request.getproxies().get("https")
