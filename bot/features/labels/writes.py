"""Adds and removes single labels, and never replaces the set: a person may be changing it too."""

from collections.abc import Iterable

from bot.features.labels.creation import LabelRefused, create_labels
from bot.features.labels.rules.choices import MAX_LABELS, LabelChoice
from bot.features.pull.visit import Visit
from bot.github import issues
from bot.model.pull import Account, Label


async def repository_labels(visit: Visit) -> dict[str, Label]:
    return await visit.once("labels", lambda: issues.read_repository_labels(visit.client, visit.repository))


async def add_named_labels(visit: Visit, labels: Iterable[Label]) -> None:
    """Creates any labels that the repository lacks, then adds them all in one call.

    It skips archived labels, and those that it may not create: see `refusal_notice`.
    """
    present = {name.lower() for name in visit.pull.labels}
    missing = [label for label in labels if label.name.lower() not in present][: max(0, MAX_LABELS - len(present))]
    if not missing:
        return
    existing = await repository_labels(visit)
    if absent := [label for label in missing if label.name.lower() not in existing]:
        existing |= {label.name.lower(): label for label in await create_labels(visit, absent)}
    known = [existing[key] for label in missing if (key := label.name.lower()) in existing]
    for label in known:
        if visit.ledger.get(LabelRefused, label.name.lower()):
            await visit.ledger.delete(LabelRefused, label.name.lower())
            visit.wake(visit.now)
    if names := [label.name for label in known if not label.archived]:
        await issues.add_labels(visit.client, visit.repository, visit.pull.number, names)
        visit.note_labels((*visit.pull.labels, *names))


async def remove_named_label(visit: Visit, name: str) -> None:
    present = next((each for each in visit.pull.labels if each.lower() == name.lower()), None)
    if present:
        await issues.remove_label(visit.client, visit.repository, visit.pull.number, present)
        visit.note_labels(each for each in visit.pull.labels if each != present)


async def choose_label(visit: Visit, who: Account, at: float, name: str, *, present: bool) -> bool:
    """Records that a person asked to add or remove a label. Returns False if a newer choice is already stored."""
    known = visit.ledger.get(LabelChoice, name.lower())
    if known and known.at > at:
        return False
    await visit.ledger.put(LabelChoice(present=present, who=who.login, at=at), name.lower())
    return True
