"""Which handlers a delivery goes to."""

from typing import Any

from gidgethub.routing import Router
from gidgethub.sansio import Event
from msgspec import Struct

from bot.server.handlers import checks, ci_events, comments, installations, pulls, reviews
from bot.server.handlers.delivery import Delivery, MalformedPayload, Myself, decode
from bot.server.handlers.payloads import Envelope
from bot.store.changes import Changes

router = Router(checks.router, ci_events.router, comments.router, installations.router, pulls.router, reviews.router)

# For these events all handlers use one payload type, so the body is decoded once, for them and for routing.
PAYLOADS: dict[str, type[Envelope]] = {
    "pull_request": pulls.PullEvent,
    "pull_request_review": reviews.ReviewEvent,
    "issue_comment": comments.CommentEvent,
}


class Routing(Struct):
    action: Any = None
    installation: Any = None


def _open(event_name: str, body: bytes) -> Envelope:
    if event_name in PAYLOADS:
        # Whether a missing field matters is for the handler to say: the event may be one to ignore.
        try:
            return decode(body, PAYLOADS[event_name])
        except MalformedPayload:
            pass
    return decode(body, Envelope)


def _has_no_handler(event_name: str, delivery_id: str, body: bytes) -> bool:
    """Whether no handler wants the event. Its body then only has to be a JSON object."""
    payload = decode(body, Routing)
    event = Event({"action": str(payload.action)}, event=event_name, delivery_id=delivery_id)
    return payload.installation is None or not router.fetch(event)


async def handle(event_name: str, delivery_id: str, body: bytes, changes: Changes, myself: Myself) -> None:
    """Add to `changes` what the delivery tells. Raises MalformedPayload."""
    try:
        envelope = _open(event_name, body)
    except MalformedPayload:
        if _has_no_handler(event_name, delivery_id, body):
            return
        raise
    if envelope.installation is None:
        return
    event = Event({"action": envelope.action}, event=event_name, delivery_id=delivery_id)
    await router.dispatch(event, Delivery(delivery_id, body, envelope, envelope.installation.id, changes, myself))
