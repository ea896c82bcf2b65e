"""Which of a pull request's reviews stand. Proof by approval and merging both ask here."""

from collections.abc import Iterable

from bot.model.pull import Account, Review

_DECISIVE = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")


def standing_reviews(reviews: Iterable[Review], author: Account) -> list[Review]:
    """Each reviewer's approval or change request, unless a later review replaced it or it was dismissed."""
    latest = {review.author.id: review for review in reviews if review.state in _DECISIVE}
    return [review for who, review in latest.items() if who not in (author.id, 0) and review.state != "DISMISSED"]
