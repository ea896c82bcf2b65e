from dataclasses import replace

from bot.store.write_log import StoredWriteLog
from tests.support.payloads import INSTALLATION_ID, event, pull_event, repository
from tests.support.server import WIDGETS, pull_work

TABLES = ("repositories", "pulls", "records", "work", "api_writes")
LISTED = [{"id": WIDGETS.id, "full_name": WIDGETS.full_name}]


async def counts(server):
    return [await server.count(table) for table in TABLES]


async def stay_pending(work):
    return 2e9


async def test_installing_notes_the_repositories_and_starts_nothing(server):
    assert await server.deliver("installation", event("created", repositories=LISTED, repository=None)) == []
    assert await server.store.repositories(INSTALLATION_ID) == [WIDGETS]
    assert await server.store.repository_added_at(WIDGETS.id) == server.clock.now()


async def test_uninstalling_deletes_that_installations_data_and_late_events_bring_none_back(server):
    server.job = stay_pending
    await server.deliver("pull_request", pull_event())
    await server.deliver("pull_request", pull_event(installation=2, repository=repository("other/kernels", id=2)))
    for installation in (INSTALLATION_ID, 2):
        await StoredWriteLog(server.store.database).book_write(installation, 0, lambda times: 1.0)
    assert await counts(server) == [2] * 5
    await server.deliver("installation", event("deleted"))
    assert await counts(server) == [1] * 5
    await server.deliver("installation", event("unsuspend"))
    assert await server.deliver("pull_request", pull_event("synchronize", at=9)) == []
    assert await counts(server) == [1] * 5
    assert await server.store.installation_ids() == [2]


async def test_a_removed_or_deleted_repository_is_forgotten(server):
    server.job = stay_pending
    for name, payload in (
        ("installation_repositories", event("removed", repositories_removed=LISTED)),
        ("installation_repositories", event("removed", repositories_removed=[{"id": LISTED[0]["id"]}])),
        ("repository", event("deleted")),
    ):
        await server.deliver("pull_request", pull_event())
        assert await counts(server) == [1, 1, 1, 1, 0]
        await server.deliver(name, payload)
        assert await counts(server) == [0] * 5


async def test_a_suspended_installations_work_waits_for_it(server):
    await server.deliver("installation", event("suspend"))
    assert await server.deliver("pull_request", pull_event()) == []
    assert await server.deliver("installation", event("unsuspend")) == [("pull", "1")]


async def test_a_rename_is_not_undone_by_a_late_event(server):
    await server.deliver("repository", event("renamed", repository=repository("acme/gadgets", at=60)))
    await server.deliver("pull_request", pull_event())
    await server.deliver("installation", event("created", repositories=LISTED))
    assert (await server.store.repository(WIDGETS.id)).full_name == "acme/gadgets"


async def test_a_transfer_keeps_the_records_and_moves_pending_work(server):
    await server.deliver("pull_request", pull_event())
    await server.schedule(pull_work(), at=server.clock.now() + 10)
    await server.deliver("repository", event("transferred", 2, repository=repository("other/widgets", at=60)))
    await server.deliver("installation_repositories", event("removed", repositories_removed=LISTED))
    await server.deliver("installation", event("deleted"))
    await server.advance(10)
    assert server.ran[1:] == [replace(pull_work(), installation_id=2)]
    assert await server.count("records") == 1
