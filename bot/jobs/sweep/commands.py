"""Finds commands whose webhook never arrived. The commands feature decides whether each may still run."""

from bot.github.activity import is_review_unedited
from bot.github.issues import read_comments
from bot.github.pulls import read_reviews
from bot.jobs.sweep.gaps import unless_refused
from bot.model.observations import CommentSeen
from bot.model.pull import Comment, PullRequest, Review
from bot.model.record import pull_scope
from bot.model.work import Repository
from bot.services import Services
from bot.store.ledger import Ledger

LOOK_BACK_SECONDS = 24 * 3600


async def missed_commands(
    services: Services, repository: Repository, pull: PullRequest, installed_at: float | None
) -> list[CommentSeen]:
    """Returns the last day's comments and reviews that hold an "@", are unedited and are not stored yet."""
    store, client = services.store, services.github.installation(repository.installation_id)
    # Older commands are ignored, because this database cannot know whether they were already carried out.
    floor = max(int(store.created_at), installed_at or await store.repository_added_at(repository.id) or 0)
    floor = max(floor, services.clock.now() - LOOK_BACK_SECONDS)
    app = await services.github.identity()
    stored = (await Ledger.open(store, repository.id, pull_scope(pull.number))).all(CommentSeen)

    def is_missed(seen: CommentSeen) -> bool:
        is_new = seen.at >= floor and seen.key not in stored
        return is_new and "@" in seen.body and not app.is_self(seen.author)

    missed = [
        seen
        for comment in await read_comments(client, repository, pull.number)
        if comment.updated_at == comment.created_at and is_missed(seen := _of_comment(comment))
    ]
    for review in await unless_refused(services, "reviews", read_reviews(client, repository, pull.number)) or ():
        if is_missed(seen := _of_review(review)) and await is_review_unedited(
            client, repository, pull.number, review.id
        ):
            missed.append(seen)
    return missed


def _of_comment(comment: Comment) -> CommentSeen:
    return CommentSeen(
        source="comment", id=comment.id, author=comment.author, body=comment.body, at=comment.created_at, recovered=True
    )


def _of_review(review: Review) -> CommentSeen:
    return CommentSeen(
        source="review", id=review.id, author=review.author, body=review.body, at=review.at, recovered=True
    )
