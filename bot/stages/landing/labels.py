"""The labels that landing keeps, named as pytorchbot and facebook-github-bot name them."""

import contextlib

from bot.github.errors import Unprocessable
from bot.model.pull import IssueEvent, Label, PullRequest
from bot.stages.label_writes import add_named_labels
from bot.stages.visit import Visit

MERGING = Label("merging", "fbca04", "A merge is in progress")
REVERTED = Label("Reverted", "b60205", "Landed, then reverted")


def has_label(pull: PullRequest, label: Label) -> bool:
    return label.name.lower() in (name.lower() for name in pull.labels)


def last_added(visit: Visit, label: Label) -> IssueEvent | None:
    name = label.name.lower()
    added = [event for event in visit.events if event.event == "labeled" and (event.label or "").lower() == name]
    return added[-1] if added else None


async def put_label(visit: Visit, label: Label) -> None:
    # A label that is archived, or one too many, must not stop a landing.
    with contextlib.suppress(Unprocessable):
        await add_named_labels(visit, [label])
