"""Finds merges that were in progress when the database was lost. No webhook may ever wake them."""

from bot.features.landing.labels import MERGING
from bot.github.activity import list_labelled_pulls
from bot.github.issues import read_events
from bot.model.work import Repository, Work, WorkKind
from bot.services import Services


async def wake_orphaned_merges(services: Services, repository: Repository) -> None:
    """Wakes the pull requests that we labelled as merging, so that landing clears the label and explains why."""
    client, app = services.github.installation(repository.installation_id), await services.github.identity()
    for number in await list_labelled_pulls(client, repository, MERGING.name):
        events = await read_events(client, repository, number)
        added = [event for event in events if event.event == "labeled" and (event.label or "").lower() == MERGING.name]
        if added and app.is_self(added[-1].actor):
            await services.store.schedule(Work.of(WorkKind.PULL, repository, number))
