"""Brings the stored installations and repositories into line with GitHub's, then sweeps each repository."""

import asyncio
from collections.abc import Awaitable

from bot.github.errors import Forbidden, GitHubError, NotFound
from bot.github.installations import InstalledRepository, list_installations, list_repositories, read_installation
from bot.logs import get_logger
from bot.model.record import REPOSITORY_SCOPE
from bot.model.work import Repository, Work, WorkKind
from bot.services import Services
from bot.stages.sweep.position import SweepPosition
from bot.stages.sweep.redelivery import redeliver_failures
from bot.stages.sweep.repository import sweep_repository
from bot.store.ledger import Ledger

# Redelivered webhooks go first: they tell when each push was made, which a recovered command depends on.
REDELIVERY_HEAD_START_SECONDS = 20
REDELIVERY_BACKLOG_SECONDS = 60
REPOSITORIES_AT_ONCE = 8

log = get_logger(__name__)


async def sweep_app(services: Services) -> float:
    """Returns the time of the next sweep."""
    interval, asked, waiting = services.settings.sweep_interval, 0, 0
    if services.settings.webhooks:
        try:
            asked, waiting = await redeliver_failures(services)
        except GitHubError as error:
            log.warning("cannot redeliver failed webhooks", error=error)
    await _sync_installations(services, REDELIVERY_HEAD_START_SECONDS if asked else 0)
    return services.clock.now() + (min(interval, REDELIVERY_BACKLOG_SECONDS) if waiting else interval)


async def _sync_installations(services: Services, delay: float) -> None:
    store, github = services.store, services.github
    known = await store.installation_ids()
    listed = await list_installations(github.client)
    changes = store.changes()
    for installation in listed:
        state = await store.installation_state(installation.id)
        if installation.suspended:
            if state == "active":
                changes.suspend(installation.id)
            continue
        if state == "suspended":
            changes.resume(installation.id)
        changes.schedule(Work(WorkKind.INSTALLATION, installation.id, 0, ""), changes.now + delay)
    for missing in set(known) - {installation.id for installation in listed}:
        # An entry can slip between two pages, so ask again before deleting anything.
        if await read_installation(github.client, missing) is None:
            changes.forget_installation(missing)
            github.forget(missing)
    await store.commit(changes)


async def sweep_installation(services: Services, installation_id: int) -> None:
    known = {repository.id: repository for repository in await services.store.repositories(installation_id)}
    listed = await _sync_repositories(services, installation_id, known)
    ledgers = {
        entry.repository: await Ledger.open(services.store, entry.repository.id, REPOSITORY_SCOPE)
        for entry in listed
        if not entry.archived
    }
    await _start_new_positions(services, installation_id, ledgers, known)
    slots = asyncio.Semaphore(REPOSITORIES_AT_ONCE)

    async def in_turn(repository: Repository) -> None:
        async with slots:
            await _unless_refused(sweep_repository(services, repository, ledgers[repository]), repository)

    # One repository's failure must not keep the others from being swept.
    for outcome in await asyncio.gather(*map(in_turn, ledgers), return_exceptions=True):
        if outcome is not None:
            raise outcome


async def _sync_repositories(
    services: Services, installation_id: int, known: dict[int, Repository]
) -> list[InstalledRepository]:
    client = services.github.installation(installation_id)
    listed = await list_repositories(client, installation_id)
    if known.keys() - listed.keys():
        listed |= await list_repositories(client, installation_id)  # as above: ask again before deleting
    changes = services.store.changes()
    for repository_id in known.keys() - listed.keys():
        changes.forget_repository(repository_id, installation_id)
    for repository_id, entry in listed.items():
        if known.get(repository_id) != entry.repository:
            changes.put_repository(entry.repository, entry.updated_at)
    await services.store.commit(changes)
    return list(listed.values())


async def _start_new_positions(
    services: Services, installation_id: int, ledgers: dict[Repository, Ledger], known: dict[int, Repository]
) -> None:
    """Start each new repository at the moment it was installed, so that its older pull requests are left alone."""
    new = [repository for repository, ledger in ledgers.items() if ledger.get(SweepPosition) is None]
    if not new:
        return
    store, now = services.store, services.clock.now()
    installation = await read_installation(services.github.client, installation_id)
    earliest = max(store.created_at, installation.changed_at if installation else now)
    for repository in new:
        if repository.id in known:
            added_at = await store.repository_added_at(repository.id) or now
        else:
            # Added since the last sweep, if there was one.
            added_at = now - services.settings.sweep_interval if known else earliest
        # One second back, since what happened in that same second may have come after.
        await ledgers[repository].put(SweepPosition(pulls_until=max(earliest, added_at) // 1 - 1))


async def _unless_refused(sweep: Awaitable[None], repository: Repository) -> None:
    try:
        await sweep
    except (Forbidden, NotFound) as error:
        log.warning("cannot sweep a repository", repository=repository.id, error=error)
