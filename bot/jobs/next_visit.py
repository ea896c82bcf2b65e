"""Stores what a finished visit saw, so that a run's end or a sweep with nothing new causes no visit."""

from bot.features.ci.stack_members import gather_members
from bot.features.evaluation import Evaluation
from bot.features.publish.rules.quiet_runs import quiet_runs
from bot.features.pull.rules.seen_state import SeenState, conversation_digest, reviews_digest
from bot.features.pull.visit import Visit


async def note_what_was_seen(visit: Visit, evaluation: Evaluation, began_at: float) -> None:
    # Without webhooks nothing tells of a failed job, so every visit may be the one that finds it.
    if not (visit.saw_everything and visit.pull.open and visit.services.settings.webhooks):
        return
    conversation = conversation_digest(visit.pull, visit.comments, visit.events, visit.app)
    reviews = "" if visit.reviews_read is None else reviews_digest(visit.reviews_read)
    await visit.ledger.put(SeenState(conversation=conversation, reviews=reviews))
    quiet = quiet_runs(evaluation.ci, evaluation.items, visit.config, began_at)
    # The other members of a stack show each failure of this one.
    if quiet and not await gather_members(visit):
        await visit.ledger.put(quiet)
