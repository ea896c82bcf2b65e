"""What a finished visit saw of a pull request. The bot's own writes change `updated_at`, so the sweep compares this."""

import hashlib
from collections.abc import Iterable
from typing import ClassVar

from bot.model.pull import AppIdentity, Comment, IssueEvent, PullRequest, Review
from bot.model.record import Record


class SeenState(Record, frozen=True, kw_only=True):
    KIND: ClassVar[str] = "pull.seen"

    conversation: str
    # Empty when nothing in the visit depended on reviews.
    reviews: str = ""


def conversation_digest(
    pull: PullRequest, comments: Iterable[Comment], events: Iterable[IssueEvent], app: AppIdentity
) -> str:
    """It uses only the fields that GitHub's list of pull requests has too."""
    return _digest(
        (pull.title, pull.body, pull.open, pull.draft, pull.merged, pull.maintainer_can_modify, sorted(pull.labels)),
        (pull.head_sha, pull.head_ref, pull.base_sha, pull.base_ref, pull.default_branch, pull.stack),
        [(comment.id, comment.body.strip()) for comment in comments],
        # A change that was undone leaves only its events.
        [event.id for event in events if not app.is_self(event.actor)],
    )


def reviews_digest(reviews: Iterable[Review]) -> str:
    return _digest([(review.id, review.state, review.commit, review.body) for review in reviews])


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]
