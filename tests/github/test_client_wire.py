import asyncio
import contextlib

import aiohttp
import pytest
from aiohttp import web

from bot import metrics
from bot.github import transport
from bot.github.client import api_path, open_client
from bot.github.errors import (
    Forbidden,
    GitHubError,
    NotFound,
    OutcomeUnknown,
    RateLimited,
    TooLarge,
    Unauthorized,
    Unavailable,
    Unprocessable,
)
from bot.github.etags import EtagCache
from bot.github.urls import Endpoints
from tests.support.wire import hang_up, open_wire, reply


@pytest.fixture
async def wire():
    async with open_wire() as opened:
        yield opened


@pytest.fixture
async def elsewhere():
    async with open_wire() as opened:
        yield opened


@pytest.fixture
async def app(wire):
    made = wire.app("/api/v3")
    yield made
    await made.close()


@pytest.fixture
def client(app):
    return app.installation(1)


async def test_names_are_encoded_exactly_once(wire, client):
    await client.delete(api_path("labels", "ciflow/rocm: 50%25 #1?{x}é"))
    await client.get("/runs", {"branch": "a&b c+d", "draft": False, "page": 0, "event": None})
    assert [seen.path for seen in wire.seen] == [
        "/api/v3/labels/ciflow%2Frocm%3A%2050%2525%20%231%3F%7Bx%7D%C3%A9",
        "/api/v3/runs?branch=a%26b%20c%2Bd&draft=false&page=0",
    ]
    assert wire.seen[0].headers["x-github-api-version"] == "2022-11-28"


@pytest.mark.parametrize("name", ["..", ".", ""])
def test_a_name_cannot_climb_the_path(name):
    with pytest.raises(NotFound):
        api_path("issues", 1, "labels", name)


@pytest.mark.parametrize(
    ("api", "graphql", "git"),
    [
        ("https://api.github.com", "https://api.github.com/graphql", "https://github.com/a/b.git"),
        ("https://api.acme.ghe.com/", "https://api.acme.ghe.com/graphql", "https://acme.ghe.com/a/b.git"),
        ("https://api.test:8443/api/v3", "https://api.test:8443/api/graphql", "https://api.test:8443/a/b.git"),
        ("http://127.0.0.1:9", "http://127.0.0.1:9/graphql", "http://127.0.0.1:9/a/b.git"),
    ],
)
def test_graphql_and_git_follow_the_api_url(api, graphql, git):
    assert (str(Endpoints(api).graphql), Endpoints(api).git("a/b")) == (graphql, git)


async def test_a_301_keeps_a_write_a_write(wire, client):
    wire.script(reply(301, location="/api/v3/repositories/5/comments"), reply(201, {"id": 9}))
    assert await client.post("/repos/old/name/comments", {"body": "hi"}) == {"id": 9}
    moved = wire.seen[1]
    assert (moved.method, moved.body, moved.headers["authorization"]) == ("POST", b'{"body": "hi"}', "token token-1")


async def test_a_write_is_not_redirected_to_another_host(wire, elsewhere, client):
    wire.script(reply(307, location=elsewhere.url))
    with pytest.raises(GitHubError, match="another host"):
        await client.post("/comments", {})
    assert elsewhere.seen == []


@pytest.mark.parametrize(("location", "cause"), [("/again", "too many"), ("ftp://127.0.0.1/", "not safe")])
async def test_a_bad_redirect_is_an_error(wire, client, location, cause):
    wire.script(reply(302, location=location))
    with pytest.raises(GitHubError, match=cause):
        await client.get("/x")


async def test_a_log_is_streamed_from_storage_without_credentials(wire, elsewhere, client):
    wire.script(reply(302, location=f"{elsewhere.url}/log?sig=a%2Bb%3D"))
    elsewhere.script(lambda request: web.Response(body=b"\xff" * 300_000))
    chunks = [chunk async for chunk in client.stream("/logs")]
    assert sum(map(len, chunks)) == 300_000
    assert max(map(len, chunks)) <= 65_536
    assert elsewhere.seen[0].path == "/log?sig=a%2Bb%3D"
    assert "authorization" not in elsewhere.seen[0].headers


@pytest.mark.parametrize("status", [404, 410])
async def test_a_missing_or_expired_log_is_not_found(wire, client, status):
    wire.script(reply(status))
    with pytest.raises(NotFound):
        await anext(client.stream("/logs"))


async def test_a_refusal_by_storage_says_nothing_about_the_installation(wire, elsewhere, client):
    wire.script(lambda request: reply(302 if "logs" in request.path else 200, location=elsewhere.url)(request))
    elsewhere.script(reply(429, retry_after=600))
    with pytest.raises(GitHubError):
        await anext(client.stream("/logs"))
    assert await client.get("/x") == {}


async def test_a_log_that_breaks_off_is_not_taken_as_whole(wire, client):
    async def half(request):
        response = web.StreamResponse(headers={"content-length": "100"})
        await response.prepare(request)
        await response.write(b"half")
        request.transport.close()
        return response

    wire.script(half)
    with pytest.raises(Unavailable):
        _ = [chunk async for chunk in client.stream("/logs")]


async def test_raw_bytes_and_json_are_cached_apart(wire, client):
    wire.script(lambda request: web.Response(body=b"\xff\x00", headers={"etag": '"1"'}), reply(data={"size": 2}))
    assert await client.raw("/file") == b"\xff\x00"
    assert await client.get("/file") == {"size": 2}
    assert "if-none-match" not in wire.seen[1].headers
    with pytest.raises(TooLarge):
        await client.raw("/file", limit=1)


def test_the_etag_cache_is_bounded_in_bytes():
    cache = EtagCache(max_bytes=10_000)
    requests = [transport.Request("GET", f"/{number}") for number in range(50)]
    for request in requests:
        cache.put(request, transport.Reply(200, {"etag": "1"}, bytes(range(256))))
    assert 0 < sum(cache.get(request) is not None for request in requests) <= 10_000 // 256 // 3
    cache.put(requests[-1], transport.Reply(200, {"etag": "2", "link": "x" * 20_000}, b""))
    assert cache.get(requests[-1]) is None


@pytest.mark.parametrize("fault", [reply(500), reply(520), hang_up])
async def test_a_read_is_retried_a_bounded_number_of_times(wire, client, fault):
    wire.script(fault, fault, reply(data=[1]), fault)
    assert await client.get("/x") == [1]
    wire.seen.clear()
    with pytest.raises(Unavailable):
        await client.get("/x")
    assert len(wire.seen) == 4


@pytest.mark.parametrize("fault", [reply(502), hang_up, lambda request: web.Response(text="<html>")])
@pytest.mark.parametrize("verb", ["post", "put"])
async def test_a_write_with_an_unknown_outcome_is_never_repeated(wire, client, verb, fault):
    wire.script(reply(), fault)
    await client.get("/warms-the-connection")
    with pytest.raises(OutcomeUnknown):
        await getattr(client, verb)("/merge", {})
    assert len(wire.seen) == 2


async def test_an_idempotent_write_is_retried(wire, client):
    wire.script(hang_up, reply(data=["ok"]))
    assert await client.post("/labels", {}, idempotent=True) == ["ok"]


async def test_a_write_that_never_left_is_known_not_to_have_happened():
    async with open_wire() as wire:
        app = wire.app()
        await app.installation(1).token()
    await asyncio.sleep(0.01)  # for the pooled connection to see its end
    with pytest.raises(Unavailable):
        await app.installation(1).post("/comments", {})
    await app.close()


async def test_a_silent_server_times_out(wire, client, monkeypatch):
    await client.token()
    monkeypatch.setattr(transport, "TIMEOUT", aiohttp.ClientTimeout(sock_read=0.05))
    done = asyncio.Event()

    async def silent(request):
        await done.wait()
        return web.Response()

    wire.script(silent)
    with pytest.raises(OutcomeUnknown, match="Timeout"):
        await client.post("/comments", {})
    done.set()


async def test_a_401_gets_one_new_token_shared_by_all_who_met_it(wire, client):
    wire.script(lambda request: reply(401 if request.headers["authorization"].endswith("-1") else 200)(request))
    await asyncio.gather(*(client.post("/x", {}) for _ in range(5)))
    assert wire.tokens == 2
    wire.script(reply(401))
    with pytest.raises(Unauthorized):
        await client.get("/x")
    assert wire.tokens == 3


async def test_errors_keep_their_details(wire, client):
    invalid = {"message": "Validation Failed", "errors": [{"field": "name", "code": "already_exists"}]}
    needs = reply(403, {"message": "Resource not accessible"}, x_accepted_github_permissions="contents=write")
    wire.script(reply(422, invalid), reply(409, {"details": {"uuid": "u"}}), needs)
    with pytest.raises(Unprocessable, match="Validation Failed: name already_exists"):
        await client.post("/labels", {})
    with pytest.raises(GitHubError) as conflict:
        await client.put("/merge-async", {})
    with pytest.raises(Forbidden) as forbidden:
        await client.get("/x")
    assert (conflict.value.status, conflict.value.body["details"]) == (409, {"uuid": "u"})
    assert forbidden.value.needs == "contents=write"
    assert len(wire.seen) == 3


@pytest.mark.parametrize("status", [403, 429])
async def test_a_short_retry_after_is_waited_out(wire, client, status):
    wire.script(reply(status, retry_after=3), reply(201))
    start = wire.clock.now()
    await client.post("/comments", {})
    assert (len(wire.seen), wire.clock.now() - start) == (2, 3)


async def test_a_secondary_limit_without_retry_after_backs_off_and_stops_asking(wire, app, client):
    wire.script(reply(403, {"message": "You have exceeded a secondary rate limit"}, x_ratelimit_remaining=4000))
    waits = []
    for _ in range(3):
        refusals = await asyncio.gather(client.get("/a"), client.get("/b"), return_exceptions=True)
        asked = len(wire.seen)
        with pytest.raises(RateLimited):
            await client.graphql("{x}")
        assert len(wire.seen) == asked
        waits.append({refusal.retry_at - wire.clock.now() for refusal in refusals})
        wire.clock.time = refusals[0].retry_at
    assert waits == [{60}, {120}, {240}]


async def test_an_exhausted_quota_holds_only_that_installation_and_resource(wire, app, client):
    reset = int(wire.clock.now()) + 900
    wire.script(reply(403, x_ratelimit_remaining=0, x_ratelimit_reset=reset), reply(data={"data": {"x": 1}}))
    for _ in range(2):
        with pytest.raises(RateLimited) as caught:
            await client.get("/x")
        assert caught.value.retry_at == reset + 1
    assert len(wire.seen) == 1
    assert await client.graphql("{x}") == {"x": 1}
    assert await app.installation(2).get("/x")


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        ({"type": "NOT_FOUND", "message": "no node"}, NotFound),
        ({"type": "FORBIDDEN", "message": "no"}, Forbidden),
        ({"type": "UNPROCESSABLE", "message": "head moved"}, Unprocessable),
        ({"type": "RATE_LIMITED", "message": "slow down"}, RateLimited),
        ({"message": "Something went wrong while executing your query."}, OutcomeUnknown),
    ],
)
async def test_graphql_errors_arrive_under_a_200(wire, client, error, expected):
    wire.script(reply(data={"data": None, "errors": [error]}))
    with pytest.raises(expected):
        await client.graphql("mutation {x}", {"id": 1}, write=True)
    assert [seen.path for seen in wire.seen] == ["/api/graphql"]


async def test_concurrency_is_bounded(wire, client):
    active, most = 0, 0

    async def slow(request):
        nonlocal active, most
        active += 1
        most = max(most, active)
        await asyncio.sleep(0.03)
        active -= 1
        return web.json_response({})

    wire.script(slow)
    await asyncio.gather(*(client.get(f"/{number}") for number in range(60)))
    assert 1 < most <= 20


async def test_calls_quota_and_errors_are_counted(wire, app):
    def sample(name, **labels):
        return metrics.REGISTRY.get_sample_value(f"backendbot_{name}", labels)

    def counts():
        calls, errors = (
            sample("api_calls_total", method="GET", status="503"),
            sample("errors_total", source="github_server"),
        )
        return calls or 0, errors or 0

    calls, errors = counts()
    wire.script(reply(503), reply(x_ratelimit_remaining=4321))
    await app.installation(77).get("/x")
    assert counts() == (calls + 1, errors + 1)
    assert sample("quota_remaining", installation="77") == 4321
    app.forget(77)
    assert sample("quota_remaining", installation="77") is None


@pytest.mark.parametrize(("token", "header"), [(None, None), ("personal", "token personal")])
async def test_a_client_without_the_app(wire, token, header):
    async with open_client(wire.url, token) as client:
        await client.get("/x")
    assert wire.seen[0].headers.get("authorization") == header


class Shelf:
    """A list in pages, with ETags that cover the body alone and links that name `origin`."""

    def __init__(self, count, origin):
        self.items = list(range(count))
        self.origin = origin
        self.active = self.most = 0

    async def __call__(self, request):
        self.active += 1
        self.most = max(self.most, self.active)
        await asyncio.sleep(0.01)
        self.active -= 1
        page, size = int(request.query.get("page", 1)), int(request.query["per_page"])
        items, last = self.items[(page - 1) * size : page * size], -(-len(self.items) // size)
        headers = {"etag": f'"{hash(tuple(items))}"'}
        if request.headers.get("if-none-match") == headers["etag"]:
            return web.Response(status=304)
        if page < last:
            link = f"<{self.origin}/list?per_page={size}&page=%d>"
            headers["link"] = f'{link % (page + 1)}; rel="next", {link % last}; rel="last"'
        return web.json_response({"check_runs": items}, headers=headers)


async def test_later_pages_are_read_together_and_never_from_another_origin(wire, elsewhere, client):
    shelf = Shelf(2501, elsewhere.url)
    wire.script(shelf)
    assert await client.pages("/list", key="check_runs") == shelf.items
    assert (len(wire.seen), elsewhere.seen) == (26, [])
    assert 1 < shelf.most <= 8


async def test_item_101_is_found_though_page_one_is_unchanged(wire, client):
    shelf = Shelf(100, wire.url)
    wire.script(shelf)
    await client.pages("/list", key="check_runs")
    shelf.items.append(100)
    assert await client.pages("/list", key="check_runs") == shelf.items


@pytest.mark.parametrize(("limit", "requests"), [(5, 1), (100, 1), (250, 3)])
async def test_a_limit_reads_only_the_pages_it_needs(wire, client, limit, requests):
    wire.script(Shelf(1000, wire.url))
    assert await client.pages("/list", key="check_runs", limit=limit) == list(range(limit))
    assert len(wire.seen) == requests


async def test_each_stops_reading_when_its_caller_does(wire, client):
    wire.script(Shelf(1000, wire.url))
    async with contextlib.aclosing(client.each("/list", key="check_runs")) as items:
        assert await anext(item async for item in items if item > 150) == 151
    assert len(wire.seen) == 2


async def test_a_wrong_key_or_an_endless_list_is_an_error(wire, client):
    wire.script(reply(data={"check_runs": [1]}), reply(data=[1], link='</list?cursor=x>; rel="next"'))
    with pytest.raises(GitHubError, match="no list named jobs"):
        await client.pages("/list", key="jobs")
    with pytest.raises(TooLarge):
        await client.pages("/list")
