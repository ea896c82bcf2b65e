import asyncio

from bot.model.record import REPOSITORY_SCOPE, branch_scope, commit_scope, pull_scope, run_scope
from bot.store.prune import prune
from tests.support.payloads import HEAD, OTHER, pull_event
from tests.support.server import WIDGETS

DAY = 24 * 3600


async def scopes(server):
    return {row[0] for row in await server.store.database.read("SELECT scope FROM records")}


async def test_old_rows_go_but_never_what_an_open_pull_request_needs(server):
    for number, sha, state in ((1, HEAD, "open"), (2, OTHER, "closed"), (3, OTHER, "closed")):
        await server.deliver("pull_request", pull_event(number=number, sha=sha, state=state))
    kept = {pull_scope(1), pull_scope(3), commit_scope(HEAD), run_scope(2), REPOSITORY_SCOPE, branch_scope("main")}
    old = {pull_scope(2), commit_scope(OTHER), run_scope(1)}
    for scope in kept | old:
        await server.store.put_record(WIDGETS.id, scope, "note", "early", "{}")
    await server.store.put_record(404, "of a removed repository", "note", "", "{}")
    await server.advance(89 * DAY)
    await prune(server.store.database, server.clock.now())
    assert await scopes(server) == kept | old
    for scope in (pull_scope(3), run_scope(2)):
        await server.store.put_record(WIDGETS.id, scope, "note", "late", "{}")
    # Nothing calls for it from here on but the timer.
    async with asyncio.timeout(30):
        while await scopes(server) != kept:
            await server.advance(DAY / 4)
            await asyncio.sleep(0.05)
    assert len(await server.store.load_records(WIDGETS.id, run_scope(2))) == 2
    assert await server.store.database.read("SELECT number FROM pulls ORDER BY number") == [(1,), (3,)]
