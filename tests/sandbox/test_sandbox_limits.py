"""Paging, caching, sizes, rates and injected faults."""

import asyncio

import pytest

from bot.sandbox import Refusal


async def test_lists_are_paged(api, repo):
    for number in range(130):
        repo.create_label(f"area {number:03}")
    assert len(await api.get("labels")) == 30
    first = await api("GET", "labels?per_page=500")
    second = await api("GET", first.next)
    assert (len(first.data), len(second.data), second.next) == (100, 30, None)
    assert second.data[-1]["name"] == "area 129"


async def test_an_unchanged_reply_is_a_304_that_costs_no_quota(api, repo, sandbox):
    first = await api("GET", "labels")
    again = await api("GET", "labels", If_None_Match=first.headers["ETag"])
    assert (again.status, again.headers["X-RateLimit-Remaining"], len(sandbox.counted)) == (304, "4999", 1)
    api.renew_token()
    renewed = await api("GET", "labels", If_None_Match=first.headers["ETag"])
    assert renewed.status == 200
    repo.create_label("new")
    assert await api.status("GET", "labels", If_None_Match=renewed.headers["ETag"]) == 200


async def test_spent_quota_returns_after_an_hour(api, sandbox):
    sandbox.github.limits.requests_per_hour = 2
    assert [await api.status("GET", "labels") for _ in range(2)] == [200, 200]
    refused = await api("GET", "labels")
    assert (refused.status, refused.headers["X-RateLimit-Remaining"]) == (403, "0")
    assert (await api.get("/rate_limit"))["rate"]["used"] == 2
    await sandbox.advance(int(refused.headers["X-RateLimit-Reset"]) - sandbox.clock.now())
    api.renew_token()
    assert await api.status("GET", "labels") == 200


async def test_writes_are_limited_by_the_minute_and_by_the_hour(api, repo, sandbox):
    sandbox.github.limits.writes_per_hour = 81
    assert {await api.status("POST", "labels", {"name": f"label {number}"}) for number in range(80)} == {201}
    refused = await api("POST", "labels", {"name": "more"})
    assert (refused.status, refused.headers["Retry-After"], len(repo.labels)) == (403, "60", 80)
    assert await api.status("GET", "labels") == 200
    await sandbox.advance(60)
    assert await api.status("POST", "labels", {"name": "more"}) == 201
    assert (await api("POST", "labels", {"name": "yet more"})).headers["Retry-After"] == "3540"


async def test_points_are_counted_for_each_route(api, sandbox):
    sandbox.github.limits.points_per_minute = 5
    assert [await api.status("GET", "labels") for _ in range(6)] == [200] * 5 + [403]
    assert [await api.status("POST", "labels", {"name": name}) for name in "ab"] == [201, 403]


async def test_too_many_requests_at_once_are_refused(api, sandbox):
    sandbox.github.limits.concurrent = 1
    waiting, released = asyncio.Event(), asyncio.Event()
    sandbox.faults.before("GET */labels", waiting.set)
    sandbox.faults.before("GET */labels", released.wait)
    slow = asyncio.create_task(api.status("GET", "labels"))
    await waiting.wait()
    assert await api.status("GET", "branches") == 403
    released.set()
    assert await slow == 200


@pytest.mark.parametrize(
    ("path", "fits", "too_much"),
    [
        ("issues/1/comments", {"body": "x" * 65536}, {"body": "x" * 65537}),
        ("issues/1/comments", {"body": "x"}, {"body": " "}),
        ("issues/1/comments", {"body": "x"}, {"body": "x", "bdoy": "x"}),
        ("labels", {"name": "x" * 50}, {"name": "y" * 51}),
        ("labels", {"name": "x", "description": "x" * 100}, {"name": "y", "description": "x" * 101}),
        ("labels", {"name": "x", "color": "00ff00"}, {"name": "y", "color": "#00ff00"}),
        ("labels", {"name": "rocm"}, {"name": "ROCm"}),
        ("issues/1/labels", {"labels": [str(n) for n in range(100)]}, {"labels": ["one more"]}),
    ],
)
async def test_what_github_refuses_is_refused(api, repo, sandbox, path, fits, too_much):
    sandbox.allow("unread")
    await repo.open_pr({"a.txt": "a"})
    assert await api.status("POST", path, fits) in (200, 201)
    assert await api.status("POST", path, too_much) == 422


async def test_files_stop_at_3000_and_comparisons_at_300(api, repo):
    pr = await repo.open_pr({f"docs/{number}.md": f"{number}\n" for number in range(3001)})
    assert (await api.get("pulls/1"))["changed_files"] == 3001
    last = await api("GET", "pulls/1/files?per_page=100&page=30")
    assert (len(last.data), last.next) == (100, None)
    assert len((await api.get(f"compare/main...{pr.head}"))["files"]) == 300
    assert await api.status("GET", "pulls/1", accept="diff") == 406


async def test_a_failed_request_changes_nothing_and_a_lost_reply_does(api, repo, sandbox):
    sandbox.faults.fail("POST */labels", 503, times=2)
    assert [await api.status("POST", "labels", {"name": "a"}) for _ in range(3)] == [503, 503, 201]
    sandbox.faults.lose_reply("POST */labels")
    assert await api.status("POST", "labels", {"name": "b"}) == 502
    assert list(repo.labels) == ["a", "b"]
    assert len(sandbox.writes) == 4


async def test_a_hook_acts_just_before_its_request(api, repo, sandbox):
    pr = await repo.open_pr({"a.txt": "a"})
    before = pr.head
    sandbox.faults.before("GET */pulls/1", lambda: pr.push({"a.txt": "b"}))
    assert (await api.get("pulls/1"))["head"]["sha"] == pr.head != before


async def test_a_hook_may_refuse_and_one_that_breaks_is_reported(api, sandbox):
    def refuse():
        raise Refusal(429, "Slow down")

    sandbox.faults.before("GET *", refuse)
    assert await api.status("GET", "labels") == 429
    sandbox.faults.before("GET *", lambda: 1 / 0)
    assert await api.status("GET", "labels") == 500
    assert "ZeroDivisionError" in sandbox.loose_ends()[0]
    sandbox.api.exceptions.clear()


async def test_latency_passes_on_the_sandboxs_clock(api, sandbox):
    sandbox.faults.latency, start = 3, sandbox.clock.now()
    await api.get("labels")
    assert sandbox.clock.now() == start + 3
