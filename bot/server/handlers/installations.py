"""Tracks where the App is installed. No handler here schedules a pull request, so installing causes no flood."""

from gidgethub.routing import Router
from gidgethub.sansio import Event
from msgspec import Struct

from bot.model.work import Repository
from bot.server.handlers.delivery import Delivery
from bot.server.handlers.payloads import HasId, RepositoryFields

router = Router()


class InstallationEvent(Struct):
    repositories: tuple[RepositoryFields, ...] | None = None
    repositories_added: tuple[RepositoryFields, ...] = ()
    repositories_removed: tuple[HasId, ...] = ()


@router.register("installation")
async def access_changed(event: Event, delivery: Delivery) -> None:
    """Forgets the cached token, which has the old permissions or no longer works."""
    delivery.myself.github.forget(delivery.installation_id)


@router.register("installation", action="created")
@router.register("installation_repositories")
async def repositories_changed(event: Event, delivery: Delivery) -> None:
    payload = delivery.decode(InstallationEvent)
    for added in (*(payload.repositories or ()), *payload.repositories_added):
        delivery.changes.put_repository(Repository(added.id, delivery.installation_id, added.full_name))
    for removed in payload.repositories_removed:
        delivery.changes.forget_repository(removed.id, delivery.installation_id)


@router.register("installation", action="deleted")
async def uninstalled(event: Event, delivery: Delivery) -> None:
    delivery.changes.forget_installation(delivery.installation_id)


@router.register("installation", action="suspend")
async def suspended(event: Event, delivery: Delivery) -> None:
    delivery.changes.suspend(delivery.installation_id)


@router.register("installation", action="unsuspend")
async def unsuspended(event: Event, delivery: Delivery) -> None:
    delivery.changes.resume(delivery.installation_id)


@router.register("repository", action="renamed")
@router.register("repository", action="transferred")
async def repository_moved(event: Event, delivery: Delivery) -> None:
    delivery.repository()


@router.register("repository", action="deleted")
async def repository_deleted(event: Event, delivery: Delivery) -> None:
    if delivery.envelope.repository is not None:
        delivery.changes.forget_repository(delivery.envelope.repository.id, delivery.installation_id)
