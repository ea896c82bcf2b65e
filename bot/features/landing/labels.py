"""The labels that landing keeps, named as pytorchbot and facebook-github-bot name them."""

import contextlib

from bot.features.labels.writes import add_named_labels
from bot.features.pull.visit import Visit
from bot.github.errors import Unprocessable
from bot.model.landed import MERGED
from bot.model.pull import IssueEvent, Label, PullRequest

MERGING = Label("merging", "fbca04", "A merge is in progress")
REVERTED = Label("Reverted", "b60205", "Landed, then reverted")


def has_label(pull: PullRequest, label: Label) -> bool:
    return label.name.lower() in (name.lower() for name in pull.labels)


def last_added(visit: Visit, label: Label) -> IssueEvent | None:
    name = label.name.lower()
    added = [event for event in visit.events if event.event == "labeled" and (event.label or "").lower() == name]
    return added[-1] if added else None


def reopened_after_landing(visit: Visit) -> IssueEvent | None:
    """Returns the last `Merged` label event if a reopening followed it. A manual revert leaves no other sign."""
    landing = last_added(visit, MERGED)
    reopened = landing and any(event.event == "reopened" and event.at >= landing.at for event in visit.events)
    return landing if reopened else None


async def put_label(visit: Visit, label: Label) -> None:
    # A label that is archived, or one too many, must not stop a landing.
    with contextlib.suppress(Unprocessable):
        await add_named_labels(visit, [label])
