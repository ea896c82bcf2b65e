"""`pull_request_review` events."""

from gidgethub.routing import Router
from gidgethub.sansio import Event
from msgspec import Struct

from bot.model.observations import CommentSeen, HeadSeen, ReviewSeen
from bot.model.pull import GHOST, Account
from bot.server.handlers.delivery import Delivery
from bot.server.handlers.payloads import Envelope, Id, PullFields, Time

router = Router()


class ReviewFields(Struct):
    id: Id
    submitted_at: Time | None = None
    commit_id: str | None = None
    body: str | None = None
    user: Account | None = None


class ReviewEvent(Envelope):
    pull_request: PullFields
    review: ReviewFields


@router.register("pull_request_review")
async def review_changed(event: Event, delivery: Delivery) -> None:
    payload = delivery.decode(ReviewEvent)
    pull, review = payload.pull_request, payload.review
    delivery.look_at_pull(pull)
    if event.data["action"] != "submitted" or pull.as_of is None:
        return
    at = review.submitted_at.timestamp() if review.submitted_at else pull.as_of
    # The payload is made after the review, and may already show a later push.
    head_at = max(at, pull.as_of)
    delivery.observe(pull.number, HeadSeen(sha=pull.head.sha, base=pull.base.ref, at=head_at))
    seen = ReviewSeen(id=review.id, commit=review.commit_id or "", base=pull.base.ref, base_sha=pull.base.sha, at=at)
    delivery.observe(pull.number, seen)
    if review.body and "@" in review.body and not await delivery.myself.is_account(review.user):
        comment = CommentSeen(source="review", id=review.id, author=review.user or GHOST, body=review.body, at=at)
        delivery.observe(pull.number, comment)
