import asyncio
import subprocess
import sys
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from typer.testing import CliRunner

from bot.cli import app
from bot.errors import UserError
from bot.model.observations import CommentSeen
from bot.sandbox.clock import SimulatedClock
from bot.store.ledger import Ledger
from bot.store.opening import open_store
from bot.store.revisions import REVISIONS
from bot.store.schema import is_current, migrate
from bot.store.tables import metadata
from bot.store.upgrade import MIGRATIONS, exclusive_transaction, upgrade
from tests.support.payloads import HEAD
from tests.support.server import POSTGRES, WIDGETS, pull_work

SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture
def postgres_url(databases):
    if not POSTGRES:
        pytest.skip("needs BACKENDBOT_TEST_DATABASE_URL")
    url = databases.create()
    with exclusive_transaction(url) as connection:
        connection.exec_driver_sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    yield url
    databases.drop_copies()


@pytest.fixture
def database_url(request, tmp_path):
    """With no tables yet."""
    return request.getfixturevalue("postgres_url") if POSTGRES else f"sqlite:///{tmp_path}/bot.sqlite3"


def fill(url, revision):
    upgrade(url, revision)
    with exclusive_transaction(url) as connection:
        for line in (SAMPLES / f"{revision}.sql").read_text(encoding="utf-8").splitlines():
            connection.exec_driver_sql(line)


async def assert_samples_read(store):
    assert await store.repository(WIDGETS.id) == WIDGETS
    assert await store.repository_added_at(WIDGETS.id) == 1770000001.5
    assert await store.installation_state(5) == "suspended"
    assert await store.open_pulls_at(WIDGETS.id, HEAD) == [1]
    assert (await Ledger.open(store, WIDGETS.id, "pull/1")).get(CommentSeen, "comment/500").body.endswith("verify ✅")
    assert [(each.work, each.parked) for each in await store.queue.troubled()] == [(pull_work(2), True)]


def test_the_migrations_make_exactly_the_tables(database_url):
    assert [script.revision for script in ScriptDirectory(MIGRATIONS).walk_revisions()] == list(reversed(REVISIONS))
    migrate(database_url)
    ours = {"include_name": lambda name, kind, parents: not (name or "").startswith("procrastinate_")}
    with exclusive_transaction(database_url) as connection:
        assert compare_metadata(MigrationContext.configure(connection, opts=ours), metadata) == []


def test_procrastinate_has_no_schema_change_that_we_lack_a_migration_for():
    from procrastinate.schema import SchemaManager

    newest = max(Path(SchemaManager.get_migrations_path()).glob("*.sql"))
    assert newest.name.startswith("03.04.00")


@pytest.mark.parametrize("revision", REVISIONS)
async def test_rows_of_every_released_schema_still_read(database_url, revision):
    fill(database_url, revision)
    store = await open_store(database_url, SimulatedClock())
    await assert_samples_read(store)
    await store.close()


async def test_a_newer_schema_is_refused(database_url):
    migrate(database_url)
    with exclusive_transaction(database_url) as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(UserError, match="schema 9999, from a newer backendbot"):
        await open_store(database_url, SimulatedClock())


def test_several_processes_can_migrate_together(postgres_url):
    script = "import sys; from bot.store.upgrade import upgrade; import bot.store.postgres; print(); input(); upgrade(sys.argv[1])"  # noqa: E501
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    processes = [subprocess.Popen([sys.executable, "-uc", script, postgres_url], **pipes) for _ in range(3)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.write(b"\n")
        process.stdin.flush()
    assert [(process.communicate()[1], process.returncode) for process in processes] == [(b"", 0)] * 3
    assert is_current(postgres_url)


async def test_an_unreachable_postgres_is_one_line_without_the_password(unused_tcp_port):
    for url in (f"postgres://bot:hunter22@127.0.0.1:{unused_tcp_port}/bot", "postgresql://bot:hunter22%zz@127.0.0.1/a"):
        with pytest.raises(UserError) as refusal:
            await open_store(url, SimulatedClock())
        assert "hunter22" not in str(refusal.value)
        assert "\n" not in str(refusal.value)


def move(source, target):
    return CliRunner().invoke(app, ["move-database", target], env={"DATABASE_URL": source})


async def test_move_database_carries_everything_over_once(postgres_url, tmp_path):
    source, clock = f"sqlite:///{tmp_path}/bot.sqlite3", SimulatedClock()
    fill(source, REVISIONS[-1])
    in_use = await open_store(source, clock)
    assert "another backendbot process" in (await asyncio.to_thread(move, source, postgres_url)).stderr
    await in_use.close()
    moved = await asyncio.to_thread(move, source, postgres_url)
    assert (moved.exit_code, "work: 2" in moved.stdout) == (0, True)
    clock.move_to(clock.now() + 100)
    store = await open_store(postgres_url, clock)
    await assert_samples_read(store)
    assert (store.created_at, await store.queue.next_due()) == (in_use.created_at, 1770000000)
    await store.close()
    assert "already in use" in (await asyncio.to_thread(move, source, postgres_url)).stderr


def test_move_database_refuses_the_wrong_ends(tmp_path):
    sqlite, postgres = f"sqlite:///{tmp_path}/none.sqlite3", "postgresql://127.0.0.1/unused"
    for source, target, cause in (
        (sqlite, postgres, "there is no database"),
        (sqlite, sqlite, "the target must be"),
        (postgres, postgres, "must name the SQLite"),
    ):
        result = move(source, target)
        assert (result.exit_code, cause in result.stderr, result.stderr.count("\n")) == (1, True, 1)


async def test_a_copy_of_a_postgres_database_counts_as_a_restore(postgres_url):
    clock = SimulatedClock()
    store = await open_store(postgres_url, clock)
    made = store.created_at
    clock.move_to(made + 100)
    await store.stamp()
    assert store.created_at == made
    # What restoring a dump does: the same rows in new tables.
    recreate = (
        "ALTER TABLE app_values RENAME TO old",
        "CREATE TABLE app_values (LIKE old INCLUDING ALL)",
        "INSERT INTO app_values SELECT * FROM old",
    )
    await store.database.write([(sql, ()) for sql in recreate])
    await store.stamp()
    assert store.created_at == made + 100
    await store.close()
