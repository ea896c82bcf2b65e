"""What a release has stored opens in every later one. samples/README.md says how to add a sample."""

import importlib
import json
import pkgutil
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest
import sqlalchemy

import bot
from bot.model.work import WorkKind
from bot.sandbox.clock import SimulatedClock
from bot.store.ledger import Ledger
from bot.store.opening import open_store
from bot.store.shared_queue import claim_of
from bot.store.upgrade import exclusive_transaction, upgrade
from tests.support.code import KERNEL
from tests.support.server import POSTGRES

SAMPLES = Path(__file__).parent / "samples"
RECORD_FILES = sorted(SAMPLES.glob("*/*-records.jsonl"))
WORK_FILES = {name: sorted(SAMPLES.glob(f"*/*-work.{name}.jsonl")) for name in ("sqlite", "postgresql")}


def rows_of(paths, table=None):
    rows = (json.loads(line) for path in paths for line in path.read_text(encoding="utf-8").splitlines())
    return [row for row in rows if table in (None, row["table"])]


def file_name(path):
    return path.name


def load(url, path):
    """Leave the database as the release that wrote the sample did."""
    upgrade(url, path.parent.name)
    with exclusive_transaction(url) as connection:
        for row in rows_of([path]):
            table = row.pop("table")
            insert = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join(f':{name}' for name in row)})"
            values = {name: json.dumps(value) if isinstance(value, dict) else value for name, value in row.items()}
            connection.execute(sqlalchemy.text(insert), values)


def as_stored(value):
    return json.loads(msgspec.json.encode(value))


def differences(stored, read, path=""):
    """Where `read` has lost or changed something. It may have more fields."""
    if isinstance(stored, dict) and isinstance(read, dict):
        for name, value in stored.items():
            if name in read:
                yield from differences(value, read[name], f"{path}.{name}")
            else:
                yield f"{path}.{name} is lost"
    elif isinstance(stored, list) and isinstance(read, list) and len(stored) == len(read):
        for index, pair in enumerate(zip(stored, read, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif stored != read:
        yield f"{path} was {stored!r} and reads as {read!r}"


@pytest.fixture(scope="module")
def record_types():
    """By kind. Found by walking the package, so that a class may move or be renamed."""
    found = {}
    for module in pkgutil.walk_packages(bot.__path__, "bot."):
        # Importing these would run them.
        if {"__main__", "migrations"} & set(module.name.split(".")):
            continue
        for value in vars(importlib.import_module(module.name)).values():
            if isinstance(value, type) and issubclass(value, msgspec.Struct) and hasattr(value, "KIND"):
                assert found.setdefault(value.KIND, value) is value, f"two classes are stored as {value.KIND}"
    return found


@pytest.fixture
def empty_url(databases, tmp_path):
    if POSTGRES:
        url = databases.create()
        with exclusive_transaction(url) as connection:
            connection.exec_driver_sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        return url
    return f"sqlite:///{tmp_path}/bot.sqlite3"


def test_every_kind_of_record_has_a_sample(record_types):
    assert set(record_types) == {row["kind"] for row in rows_of(RECORD_FILES)}


@pytest.mark.parametrize("path", RECORD_FILES, ids=file_name)
async def test_records_read_as_they_were_stored(empty_url, record_types, path):
    load(empty_url, path)
    store = await open_store(empty_url, SimulatedClock())
    problems = []
    try:
        for row in rows_of([path]):
            ledger = await Ledger.open(store, row["repository_id"], row["scope"])
            record = ledger.get(record_types[row["kind"]], row["key"])
            problems += differences(row["value"], as_stored(record), row["kind"])
    finally:
        await store.close()
    assert problems == []


def test_every_kind_of_work_has_a_sample():
    kinds = {kind.value for kind in WorkKind}
    for paths in WORK_FILES.values():
        assert {row["kind"] for row in rows_of(paths, "work")} == kinds
    assert {row["task_name"] for row in rows_of(WORK_FILES["postgresql"], "procrastinate_jobs")} == kinds


def test_the_arguments_of_a_job_read_as_they_were_stored():
    for row in rows_of(WORK_FILES["postgresql"], "procrastinate_jobs"):
        claim = claim_of(SimpleNamespace(task_kwargs=row["args"]))
        assert list(differences(row["args"], as_stored(claim))) == []


@pytest.mark.parametrize("path", WORK_FILES["postgresql" if POSTGRES else "sqlite"], ids=file_name)
async def test_pending_work_is_claimed_and_runs_once(empty_url, server, path):
    load(empty_url, path)
    await server.restart(database_url=empty_url)
    await server.advance(24 * 3600)
    ran = Counter((work.kind.value, work.installation_id, work.repository_id, work.key) for work in server.ran)
    stored = rows_of([path], "work")
    assert ran == Counter((row["kind"], row["installation_id"], row["repository_id"], row["key"]) for row in stored)
    assert await server.count("work") == 0


async def test_the_comments_of_version_1_are_read_back(world, repo):
    sample = json.loads((SAMPLES / "v1-comments.json").read_text(encoding="utf-8"))
    await repo.commit(sample["files"])
    world.webhooks.hold()
    pr = await repo.open_pr(KERNEL, by=repo.contributor, fork=False)
    sticky = await pr.comment(sample["sticky"], by=world.github.apps.own.bot)
    await pr.comment(sample["asked_owners"], by=world.github.apps.own.bot)
    pr.replies()
    await pr.tick("gpu", by=repo.maintainer)
    await world.release()
    assert [comment.id for comment in pr.comments if "item:gpu" in comment.body] == [sticky.id]
    assert pr.item("gpu").state == "passed"
    assert "cc @maintainer" in pr.sticky
    await pr.comment("@backendbot verify")
    assert "asked the owners already" in pr.reply()


async def test_a_comment_of_version_1_is_rewritten_in_place_with_its_ticks(world, repo):
    sample = json.loads((SAMPLES / "v1-ticked-comment.json").read_text(encoding="utf-8"))
    await repo.commit(sample["files"])
    world.webhooks.hold()
    pr = await repo.open_pr(sample["change"])
    sticky = await pr.comment(sample["sticky"], by=world.github.apps.own.bot)
    for row in sample["records"]:
        place = (repo.state.id, f"pull/{pr.number}", row["kind"], row["key"])
        await world.bot.services.store.put_record(*place, json.dumps(row["value"]))
    await pr.run_ci({"cuda test": "success"})
    await world.release()
    assert [comment.id for comment in pr.comments] == [sticky.id]
    assert "**1 of 1 backend proved, 1 other item open**" in pr.sticky
    assert (pr.item("gpu").ticked, pr.item("bench").ticked) == (True, False)
    await pr.tick("bench")
    assert pr.check.conclusion == "success"


async def test_a_tick_stands_when_fewer_files_raise_its_item_than_did(repo):
    item = "checklist: [{id: bench, text: Benchmarks hold, when: {paths: '%s'}}]"
    await repo.configure(item % "src/*")
    pr = await repo.open_pr({"src/a.c": "int a;\n", "src/b.h": "int b;\n", "lib/c.c": "int c;\n"})
    await pr.tick("bench")
    for paths, state in (("src/*.c", "passed"), ("**/*.c", "stale")):
        await repo.configure(item % paths)
        await pr.comment("@backendbot refresh")
        assert pr.item("bench").state == state


@pytest.mark.settings(sweep_seconds=300)
async def test_a_sweep_keeps_the_failed_webhooks_of_version_1(world, repo):
    stored = (SAMPLES / "v1-redelivery.json").read_text(encoding="utf-8")
    store = world.bot.services.store
    await store.put_value("redelivery", stored)
    await world.advance(600)
    rewritten = await store.get_value("redelivery")
    assert rewritten != stored
    assert list(differences(json.loads(stored)["failed"], json.loads(rewritten)["failed"])) == []
