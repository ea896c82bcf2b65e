"""Whether files usually changed together, in the commits before a change."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from bot.model.source import FileHistory, ReadHistories

# Files whose history is read for one change. Each costs the server at most one request.
MAX_HISTORIES = 8
# Fewer commits than this show no habit, and older ones than these may show a past one.
_MIN_COMMITS = 3
_RECENT_COMMITS = 10
_USUALLY = 2 / 3


class Question(NamedTuple):
    """When these files changed before, did the other one change too?"""

    changed: tuple[str, ...]
    other: str


async def usual_among(questions: Sequence[Question], read: ReadHistories | None) -> set[Question]:
    """The questions to which history says "usually". What is unread or past the budget gets no such answer."""
    # Several changed files say more than one, so their questions get the budget first.
    paths = _within_budget(sorted(questions, key=lambda question: -len(question.changed)))
    histories = await read(paths) if read and paths else {}
    return {question for question in questions if _is_usual(question, histories)}


def _within_budget(questions: Iterable[Question]) -> list[str]:
    paths: set[str] = set()
    for question in questions:
        if len(wider := paths | {*question.changed, question.other}) <= MAX_HISTORIES:
            paths = wider
    return sorted(paths)


def _is_usual(question: Question, histories: Mapping[str, FileHistory]) -> bool:
    if any(path not in histories for path in (*question.changed, question.other)):
        return False
    other = histories[question.other]
    counts = Counter((time, commit) for path in question.changed for commit, time in histories[path].items())
    # Of several files, two must have changed: most commits to one backend's file concern that backend alone.
    needed = min(2, len(question.changed))
    # Before its oldest listed commit, the other file did not exist or its list was cut.
    start = min(other.values(), default=0)
    alike = sorted(key for key, count in counts.items() if count >= needed and key[0] >= start)[-_RECENT_COMMITS:]
    return len(alike) >= _MIN_COMMITS and sum(commit in other for _, commit in alike) / len(alike) >= _USUALLY
