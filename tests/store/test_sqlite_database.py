import asyncio
import contextlib
import itertools
import shutil
import sqlite3
from dataclasses import replace
from pathlib import Path

import pytest

from bot.errors import UserError
from bot.model.observations import HeadSeen
from bot.store.changes import Changes
from bot.store.opening import open_store
from bot.store.sqlite_merge import merge
from bot.store.store import PUT_VALUE
from tests.support.payloads import comment_event, pull_event
from tests.support.server import WIDGETS, pull_work


@pytest.fixture
def path(tmp_path):
    return tmp_path / "new folder" / "bot.sqlite3"


@pytest.fixture
def database_url(path):
    return f"sqlite:///{path}"


async def test_writes_are_synced_and_the_file_is_private(server, path):
    pragmas = [await server.store.database.write([(f"PRAGMA {name}", ())]) for name in ("journal_mode", "synchronous")]
    assert pragmas == [[("wal",)], [(2,)]]
    assert path.stat().st_mode & 0o077 == 0


@contextlib.contextmanager
def writer_blocked(path):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


async def test_writes_that_wait_together_share_a_commit_but_not_a_fault(server, path):
    store = server.store

    async def behind_fifty_others(*writes):
        with writer_blocked(path):
            others = (store.put_value(str(number), "x") for number in range(50))
            outcomes = asyncio.gather(*others, *writes, return_exceptions=True)
            await asyncio.sleep(0)
        return [type(outcome) for outcome in (await outcomes)[50:]]

    before = int(await store.get_value("commits"))
    await behind_fifty_others()
    # The first write may have been taken alone.
    assert int(await store.get_value("commits")) - before in (1, 2)
    faulty = store.database.write([(PUT_VALUE, ("half", "x")), (PUT_VALUE, ("null", None))])
    assert await behind_fifty_others(faulty, store.put_value("sound", "x")) == [sqlite3.IntegrityError, type(None)]
    assert [await store.get_value(name) for name in ("half", "sound")] == [None, "x"]


async def test_joined_webhooks_store_what_they_would_one_by_one(server):
    await server.restart(workers=0)
    transactions = []
    for at in (3, 1, 39, 2, *range(4, 39)):
        changes = Changes(1000 + at, f"delivery-{at}")
        changes.put_repository(replace(WIDGETS, full_name=f"acme/name-{at}"), at)
        changes.put_pull(WIDGETS.id, at % 3, f"head-{at}", True, at)
        changes.add_record(WIDGETS.id, "scope", HeadSeen(sha=str(at), base="", at=0), str(at % 5))
        changes.schedule(pull_work(at % 2))
        transactions.append(changes.statements)
    joined = list(merge(transactions))
    assert len(joined) == 12
    database, tables, outcomes = server.store.database, ("repositories", "pulls", "records", "work"), []
    for statements in (joined, itertools.chain(*transactions)):
        await database.write([*((f"DELETE FROM {table}", ()) for table in tables), *statements])
        outcomes.append([await database.read(f"SELECT * FROM {table}") for table in tables])
    assert outcomes[0] == outcomes[1]
    assert [len(rows) for rows in outcomes[0]] == [1, 3, 5, 2]


async def test_a_blocked_write_holds_up_neither_the_server_nor_reads(server, path):
    with writer_blocked(path):
        sending = asyncio.create_task(server.send("pull_request", pull_event()))
        await asyncio.wait([sending], timeout=0.1)
        assert (await server.get("/metrics"))[0] == 200
        assert not sending.done()
    assert await sending == 202


async def test_a_full_disk_gives_503_and_stores_nothing(server):
    long_comment = comment_event("created", "@backendbot help " + "x" * 60_000)
    writer = server.store.database._writer
    writer.execute("PRAGMA max_page_count = 1")
    assert await server.send("issue_comment", long_comment) == 503
    assert await server.count("repositories") == 0
    writer.execute("PRAGMA max_page_count = 100000")
    assert await server.deliver("issue_comment", long_comment) == [("pull", "1")]


async def test_a_deleted_database_gives_503(server, path):
    path.unlink()
    assert await server.send("pull_request", pull_event()) == 503
    assert [(await server.get(route))[0] for route in ("/healthz", "/readyz")] == [200, 503]


async def test_a_second_process_is_refused_but_may_inspect(server, path, tmp_path):
    (tmp_path / "link").symlink_to(path)
    for url in (server.database_url, f"sqlite:///{tmp_path}/link"):
        with pytest.raises(UserError, match="another backendbot process"):
            await server.start(database_url=url)
    await server.store.put_value("name", "value")
    store = await open_store(server.database_url, server.clock, inspect=True)
    assert await store.get_value("name") == "value"
    await store.close()


async def test_created_at_outlasts_restarts_and_crashes_but_not_a_restore(server, path, tmp_path):
    made = server.store.created_at
    await server.advance(100)
    await server.bot.kill()
    await server.start()
    with contextlib.closing(sqlite3.connect(path)) as live:
        live.execute("VACUUM INTO ?", [str(tmp_path / "backup")])
    await server.deliver("pull_request", pull_event())
    await server.restart()
    assert server.store.created_at == made
    await server.bot.stop()
    shutil.copyfile(tmp_path / "backup", path)
    await server.start()
    assert server.store.created_at == made + 100


async def test_a_copy_of_the_whole_folder_counts_as_a_restore(server, path, tmp_path):
    await server.advance(100)
    await server.bot.stop()
    shutil.copytree(path.parent, tmp_path / "copy")
    await server.start(database_url=f"sqlite:///{tmp_path}/copy/{path.name}")
    assert server.store.created_at == server.clock.now()


@pytest.mark.parametrize(
    ("name", "cause"), [("notes.txt", "not a database"), ("notes.txt/bot.sqlite3", "cannot write"), (".", "cannot")]
)
async def test_an_unusable_file_is_named_and_left_as_it_was(tmp_path, name, cause):
    notes = Path(tmp_path, "notes.txt")
    notes.write_text("Some notes. " * 100)
    with pytest.raises(UserError, match=f"DATABASE_URL.*{cause}"):
        await open_store(f"sqlite:///{tmp_path}/{name}", None)
    assert notes.read_text() == "Some notes. " * 100
