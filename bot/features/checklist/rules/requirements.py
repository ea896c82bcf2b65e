"""What reviewers have required. It outlasts pushes, until it is proved or waived."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import ClassVar, Self

from msgspec import structs

from bot import markdown
from bot.features.checklist.rules.items import Item, ProofKind
from bot.features.labels.rules.choices import with_mention
from bot.model.detection import Detection, Evidence
from bot.model.record import Record

MAX_TEXT = 300
_ID_WORDS = 4


class Requirement(Record, frozen=True, kw_only=True):
    """Stored under the item's id."""

    KIND: ClassVar[str] = "requirement"

    item: str
    # Markdown. It stands in as a manual item when nothing else raises the id.
    text: str
    backend: str | None = None
    archs: tuple[str, ...] = ()
    who: str
    at: float

    def joined_with(self, other: Self) -> Self:
        """The later of the two, with the backend and the architectures of both."""
        later = self if self.at > other.at else other
        archs = tuple(dict.fromkeys((*other.archs, *self.archs)))
        return structs.replace(later, backend=self.backend or other.backend, archs=archs)


def id_for_text(text: str, taken: Iterable[str]) -> str:
    stem = "-".join(re.findall(r"[a-z0-9]+", text.lower())[:_ID_WORDS])[:40] or "request"
    used = set(taken)
    return next(name for name in (stem, *(f"{stem}-{n}" for n in range(2, len(used) + 3))) if name not in used)


def demanded_ids(requirements: Iterable[Requirement]) -> frozenset[str]:
    return frozenset(requirement.item for requirement in requirements)


def with_required_backends(detection: Detection, requirements: Iterable[Requirement]) -> Detection:
    for requirement in requirements:
        if requirement.backend:
            evidence = Evidence(requirement.backend, "required", "required it", requirement.who)
            archs = {**detection.archs, **dict.fromkeys(requirement.archs, requirement.backend)}
            detection = replace(with_mention(detection, evidence), archs=archs)
    return detection


def with_required_archs(items: Iterable[Item], requirements: Iterable[Requirement]) -> list[Item]:
    archs = {requirement.item: requirement.archs for requirement in requirements}
    return [replace(item, required_archs=archs.get(item.id, ())) for item in items]


def text_items(requirements: Iterable[Requirement], raised: Iterable[Item]) -> list[Item]:
    ids = {item.id for item in raised}
    return [
        Item(each.item, f"{each.text} (asked by {markdown.text(each.who)})", ProofKind.MANUAL, required=True)
        for each in requirements
        if each.item not in ids
    ]
