"""Decides which reviews still count, and which commit each one is for."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import Enum, auto

from bot import markdown as md
from bot.features.landing.rules.blocker import Blocker, codes
from bot.model.observations import ReviewSeen
from bot.model.pull import Account, IssueEvent, PullRequest, Review

RETARGETS = ("base_ref_changed", "automatic_base_change_succeeded")
_REWRITES = ("head_ref_force_pushed", "base_ref_force_pushed", *RETARGETS)


class ReviewStanding(Enum):
    VALID = auto()
    CHANGES_REQUESTED = auto()
    # The approval counts only if a comparison shows that the diff is unchanged.
    UNCOMPARED = auto()
    OTHER_DIFF = auto()
    OTHER_BASE = auto()
    UNTRACEABLE = auto()
    ASKED_AGAIN = auto()
    BEFORE_REVERT = auto()


_WHY_VOID = {
    ReviewStanding.UNCOMPARED: "is for another commit",
    ReviewStanding.OTHER_DIFF: "is for a different diff",
    ReviewStanding.OTHER_BASE: "was given for another base branch",
    ReviewStanding.UNTRACEABLE: "came before a force-push or a change of base",
    ReviewStanding.ASKED_AGAIN: "has been requested again",
    ReviewStanding.BEFORE_REVERT: "came before the revert",
}


@dataclass(frozen=True, slots=True)
class Opinion:
    """A reviewer's latest decisive review."""

    reviewer: Account
    writer: bool
    standing: ReviewStanding


def first_sighting(review: Review, pull: PullRequest, events: Iterable[IssueEvent]) -> ReviewSeen | None:
    """The record for a review whose webhook never came. GitHub can move `commit_id` when history is rewritten."""
    if not review.commit or any(event.event in _REWRITES and event.at >= review.at for event in events):
        return None
    return ReviewSeen(id=review.id, commit=review.commit, base=pull.base_ref, base_sha=pull.base_sha, at=review.at)


def standing_of(
    review: Review,
    seen: ReviewSeen | None,
    pull: PullRequest,
    *,
    stack_branches: Collection[str] = (),
    asked_again: Collection[int] = (),
    reverted_at: float | None = None,
    retargeted_at: float | None = None,
    base_rewritten: bool = False,
) -> ReviewStanding:
    """`stack_branches` are the bases that a stack member has had or can get as those below it land."""
    if review.state == "CHANGES_REQUESTED":
        return ReviewStanding.CHANGES_REQUESTED
    if review.author.id in asked_again:
        return ReviewStanding.ASKED_AGAIN
    if reverted_at is not None and review.at <= reverted_at:
        return ReviewStanding.BEFORE_REVERT
    if seen is None:
        return ReviewStanding.UNTRACEABLE
    if seen.base != pull.base_ref and seen.base not in stack_branches:
        return ReviewStanding.OTHER_BASE
    # A review's webhook is made after the review, and may already show the new base.
    if retargeted_at is not None and review.at <= retargeted_at and not stack_branches:
        return ReviewStanding.UNTRACEABLE
    # Rewriting the base changes the diff without touching the head, and the author controls a stack member's base.
    base_moved = base_rewritten or (
        bool(stack_branches) and (seen.base, seen.base_sha) != (pull.base_ref, pull.base_sha)
    )
    return ReviewStanding.VALID if seen.commit == pull.head_sha and not base_moved else ReviewStanding.UNCOMPARED


def approvers(opinions: Iterable[Opinion]) -> tuple[Opinion, ...]:
    return tuple(opinion for opinion in opinions if opinion.standing is ReviewStanding.VALID)


def review_blockers(opinions: tuple[Opinion, ...], head: str) -> list[Blocker]:
    writers = [opinion for opinion in opinions if opinion.writer]
    objectors = [opinion.reviewer.login for opinion in writers if opinion.standing is ReviewStanding.CHANGES_REQUESTED]
    if objectors:
        return [Blocker(f"{codes(objectors)} requested changes.", "Get their approval, or have that review dismissed.")]
    if approvers(writers):
        return []
    notes = [
        f" The approval of {md.code(opinion.reviewer.login)} {_why_void(opinion)}."
        for opinion in opinions
        if opinion.standing is not ReviewStanding.CHANGES_REQUESTED
    ]
    cause = f"No writer other than the author has approved {md.commit(head)}.{''.join(notes[:3])}"
    return [Blocker(cause, "Ask a writer to review it.")]


def _why_void(opinion: Opinion) -> str:
    return _WHY_VOID[opinion.standing] if opinion.writer else "comes without write access"
