"""Starts and keeps up what has been asked for: dispatches, ciflow tags and labels that start CI."""

from bot.features.checklist.ciflow import managed_labels, sync_tags, withdraw_expired_permits
from bot.features.checklist.dispatcher import advance_dispatches
from bot.features.checklist.routes import add_route_labels
from bot.features.checklist.rules.workflow_edits import edited_automation
from bot.features.pull.visit import Visit
from bot.model.change import Change
from bot.model.pull import Role


async def start_proof(visit: Visit, change: Change) -> bool:
    """True when the checklist may have changed."""
    await withdraw_expired_permits(visit)
    labelled = await add_route_labels(visit)
    edits_tagged_ci = bool(managed_labels(visit) and edited_automation(change.paths))
    untrusted_edits = edits_tagged_ci and await visit.role(visit.pull.author) < Role.WRITE
    dispatched = await advance_dispatches(visit)
    return await sync_tags(visit, untrusted_edits=untrusted_edits) or dispatched or labelled
