import asyncio
import contextlib
import shutil
import sqlite3
from pathlib import Path

import pytest

from bot.errors import UserError
from bot.store.opening import open_store
from bot.store.store import PUT_VALUE
from tests.support.payloads import comment_event, pull_event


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


async def test_writes_that_wait_together_share_a_commit_but_not_a_fault(server):
    database = server.store.database
    before = int(await server.store.get_value("commits"))
    await asyncio.gather(*(server.store.put_value(str(number), "x") for number in range(50)))
    assert int(await server.store.get_value("commits")) == before + 1
    faulty = database.write([(PUT_VALUE, ("half", "x")), (PUT_VALUE, ("null", None))])
    outcomes = await asyncio.gather(faulty, server.store.put_value("sound", "x"), return_exceptions=True)
    assert [type(outcome) for outcome in outcomes] == [sqlite3.IntegrityError, type(None)]
    assert [await server.store.get_value(name) for name in ("half", "sound")] == [None, "x"]


async def test_a_blocked_write_holds_up_neither_the_server_nor_reads(server, path):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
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
