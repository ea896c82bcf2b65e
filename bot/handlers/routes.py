"""Which handlers a delivery goes to."""

from gidgethub.routing import Router
from gidgethub.sansio import Event

from bot.handlers import checks, ci, comments, installations, pulls, reviews
from bot.handlers.delivery import Delivery, Myself, decode
from bot.handlers.payloads import Envelope
from bot.store.changes import Changes

router = Router(checks.router, ci.router, comments.router, installations.router, pulls.router, reviews.router)


async def handle(event_name: str, delivery_id: str, body: bytes, changes: Changes, myself: Myself) -> None:
    """Add to `changes` what the delivery tells. Raises MalformedPayload."""
    envelope = decode(body, Envelope)
    if envelope.installation is None:
        return
    event = Event({"action": envelope.action}, event=event_name, delivery_id=delivery_id)
    await router.dispatch(event, Delivery(delivery_id, body, envelope, envelope.installation.id, changes, myself))
