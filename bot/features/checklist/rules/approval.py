"""Proof by a named person's approval of this commit."""

from collections.abc import Iterable, Mapping

from bot import markdown
from bot.features.checklist.rules.items import ItemState, Status
from bot.features.checklist.rules.judging import JudgedCommit
from bot.model.observations import ReviewSeen
from bot.model.pull import Review


def judge_approval(
    approvals: list[Review],
    seen: Mapping[str, ReviewSeen],
    people: Iterable[str],
    judged: JudgedCommit,
    rewritten_at: float,
) -> Status:
    """GitHub can move a review's commit on a force-push, so the commit first seen is the one that counts."""
    statuses = []
    for review in approvals:
        first = seen.get(str(review.id))
        commit = first.commit if first else review.commit if review.at > rewritten_at else None
        same_base = first.base == judged.pull.base_ref if first else review.at > judged.retargeted_at
        state = ItemState.PASSED if commit == judged.pull.head_sha and same_base else ItemState.STALE
        note = f"{markdown.link('approved', review.url)} by {markdown.text(review.author.login)}"
        if state is ItemState.STALE:
            note += f" on {markdown.commit(commit)}" if commit else " before a force-push"
            note += "; it needs a new approval"
        statuses.append(Status(state, note, review.author.login, commit if same_base else None, review.url))
    names = markdown.series([markdown.code(person.removeprefix("@")) for person in people], last="or")
    waiting = Status(note=f"needs the approval of {names}")
    return next(
        (status for status in statuses if status.state is ItemState.PASSED), statuses[0] if statuses else waiting
    )
