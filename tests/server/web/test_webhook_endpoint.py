import asyncio
import gzip
import io
import json
import os
from pathlib import Path
from urllib.parse import urlencode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.server.handlers.delivery import MalformedPayload, Myself
from bot.server.handlers.routes import handle
from bot.server.web import webhook
from bot.store.changes import Changes
from tests.support.payloads import pull_event
from tests.support.server import Gate, pull_work, signed_headers

BODY = json.dumps(pull_event()).encode()


async def test_answers_once_the_work_is_stored_and_before_it_is_done(server):
    server.job = Gate()
    assert await server.post(BODY, signed_headers("pull_request", BODY)) == (202, "stored\n")
    await server.bot.kill()
    server.job, server.ran = None, []
    await (await server.start()).idle()
    assert server.ran == [pull_work()]


async def test_githubs_published_signature_verifies(server):
    signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    status, text = await server.post(b"Hello, World!", signed_headers("ping", b"") | {"X-Hub-Signature-256": signature})
    assert (status, "malformed payload" in text) == (400, True)


async def test_a_wrong_or_missing_signature_gets_401(server):
    good = signed_headers("pull_request", BODY)
    signature = good.pop("X-Hub-Signature-256")
    for headers in (
        good,
        good | {"X-Hub-Signature": "sha1=" + "0" * 40},
        good | {"X-Hub-Signature-256": ""},
        good | {"X-Hub-Signature-256": signature[:-2]},
        good | {"X-Hub-Signature-256": "sha256=" + "é" * 64},
        signed_headers("pull_request", BODY, secret="another"),
        signed_headers("pull_request", BODY, secret=""),
        signed_headers("pull_request", BODY + b" "),
    ):
        assert (await server.post(BODY, headers))[0] == 401, headers
    assert await server.count("repositories") == 0


async def test_a_malformed_body_gets_400_and_the_cause(server):
    for body, cause in (
        (b"", "truncated"),
        (BODY[:-9], "truncated"),
        (b"[]", "Expected `object`"),
        (b"null", "Expected `object`"),
        (b'{"action": "\xff"}', "UTF-8"),
        (b'{"a":' * 100_000, "nested too deeply"),
        (json.dumps(pull_event(number="1")).encode(), "$.pull_request.number"),
        (json.dumps(pull_event(number=2**63)).encode(), "$.pull_request.number"),
        (json.dumps(pull_event(sha="../../x")).encode(), "$.pull_request.head.sha"),
        (json.dumps(pull_event(repository=None)).encode(), "`repository`"),
    ):
        status, text = await server.post(body, signed_headers("pull_request", body))
        assert (status, cause in text) == (400, True), text
    assert await server.count("repositories") == 0


async def test_an_event_of_no_use_is_ignored_whatever_its_fields(server):
    odd = {"action": "created", "repository": {"id": 1}}
    assert await server.send("star", odd | {"installation": {"id": 1}}) == 202
    assert await server.send("issue_comment", odd) == 202
    assert await server.send("issue_comment", odd | {"installation": {"id": 1}}) == 400


async def test_missing_event_headers_get_400(server):
    for name in ("X-GitHub-Event", "X-GitHub-Delivery"):
        headers = signed_headers("pull_request", BODY)
        assert (await server.post(BODY, headers | {name: "x" * 101}))[0] == 400
        del headers[name]
        assert (await server.post(BODY, headers))[0] == 400


async def test_a_compressed_body_is_not_unpacked(server):
    packed = gzip.compress(BODY)
    assert (await server.post(packed, signed_headers("pull_request", BODY) | {"Content-Encoding": "gzip"}))[0] == 401


async def test_a_form_encoded_body_is_accepted(server):
    form_type = {"Content-Type": "Application/X-WWW-Form-Urlencoded; charset=utf-8"}
    body = urlencode({"payload": json.dumps(pull_event(note="a+b & c=é"), ensure_ascii=False, indent=1)}).encode()
    assert await server.post(body, signed_headers("pull_request", body) | form_type) == (202, "stored\n")
    assert (await server.post(b"other=1", signed_headers("pull_request", b"other=1") | form_type))[0] == 400


async def test_25_megabytes_are_accepted_and_more_get_413(server):
    largest = BODY.ljust(25 * 1024 * 1024)
    assert (await server.post(io.BytesIO(largest), signed_headers("pull_request", largest)))[0] == 202

    async def without_a_length():
        yield largest
        yield b" "

    for body in (io.BytesIO(largest + b" "), without_a_length()):
        assert (await server.post(body, signed_headers("pull_request", largest + b" ")))[0] == 413


async def test_a_body_that_never_ends_gets_408(server, monkeypatch):
    monkeypatch.setattr(webhook, "BODY_TIMEOUT_SECONDS", 0.05)

    async def stalled():
        yield BODY[:10]
        await asyncio.Event().wait()

    assert (await server.post(stalled(), signed_headers("pull_request", BODY)))[0] == 408


async def test_large_bodies_take_turns_while_small_ones_go_through(server):
    large, finish = BODY.ljust(3 * 1024 * 1024), asyncio.Event()
    headers = signed_headers("pull_request", large)

    async def slow():
        yield large[:-1]
        await finish.wait()
        yield large[-1:]

    sends = [asyncio.create_task(server.post(slow(), headers)) for _ in range(webhook.LARGE_BODIES_AT_ONCE)]
    async with asyncio.timeout(30):
        # Until the slow ones have every turn, another large body still gets through.
        late = None
        while late is None or late.done():
            late = asyncio.create_task(server.post(io.BytesIO(large), headers))
            await asyncio.wait([late], timeout=0.5)
    assert await server.send("pull_request", pull_event()) == 202
    assert not late.done()
    finish.set()
    assert [status for status, _ in await asyncio.gather(*sends, late)] == [202] * 5


async def test_an_unused_event_or_one_with_no_installation_is_ignored(server):
    without_installation = {key: value for key, value in pull_event().items() if key != "installation"}
    for event, payload in (
        ("ping", {"zen": "Keep it simple."}),
        ("star", pull_event()),
        ("push", pull_event(repository={"id": 1, "full_name": "a/b", "updated_at": 1557933657})),
        ("pull_request", without_installation),
    ):
        body = json.dumps(payload).encode()
        assert await server.post(body, signed_headers(event, body)) == (202, "ignored\n")


async def test_githubs_example_payloads_are_accepted(server):
    if "BACKENDBOT_GITHUB_FILES" not in os.environ:
        pytest.skip("needs BACKENDBOT_GITHUB_FILES")
    files = sorted(Path(os.environ["BACKENDBOT_GITHUB_FILES"]).glob("webhooks/*/*.json"))
    for number, file in enumerate(files, 1):
        await server.deliver(file.parent.name, json.loads(file.read_bytes()) | {"installation": {"id": number}})
    assert {work.kind for work in server.ran} == {"pull", "commit", "run", "merge_group"}


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["id", "sha", "base"]), inner),
    max_leaves=4,
)


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(st.data())
def test_any_damaged_field_is_refused_or_stored_in_range(data):
    payload = holder = pull_event()
    key = data.draw(st.sampled_from(sorted(holder)))
    while isinstance(holder[key], dict) and data.draw(st.booleans()):
        holder[key] = holder = dict(holder[key])
        key = data.draw(st.sampled_from(sorted(holder)))
    holder[key] = data.draw(JUNK)
    changes = Changes(0)
    try:
        asyncio.run(handle("pull_request", "1", json.dumps(payload).encode(), changes, Myself(None, 1)))
    except MalformedPayload:
        return
    for _, values in changes.statements:
        assert all(abs(value) < 2**63 for value in values if isinstance(value, int))
        assert all("\0" not in value for value in values if isinstance(value, str))
