"""When proof of one commit still holds for another."""

import re
from collections.abc import Collection
from dataclasses import replace

from bot import markdown
from bot.detect.documents import is_documentation
from bot.features.checklist.rules.dispatch_plan import digest
from bot.features.checklist.rules.items import Item, ItemState, ProofBasis, Status
from bot.features.checklist.rules.records import Proved
from bot.features.checklist.rules.ticks_and_waivers import went_stale
from bot.model.ci import CiState
from bot.model.source import Tree

_SYMLINK_AND_SUBMODULE = ("120000", "160000")
# Even in a folder of documentation, a build may compile these.
_COMPILED = re.compile(r"\.(?:c|cc|cpp|cxx|cuh?|h|hpp|hip|mm?|metal|cl|comp|wgsl|sycl|rs|s)$", re.IGNORECASE)
_SHORTEST_RETENTION_SECONDS = 86_400
_WORDING = {"text", "when", "required", "allow_forks"}


def question(item: Item) -> str:
    asked = item.config.model_dump_json(exclude=_WORDING, exclude_defaults=True) if item.config else ""
    versions = [guard.version for guard in item.guards]
    return digest(item.kind.value, item.backends, item.archs, versions, asked, *item.required_archs)


def differ_in_documents_alone(before: Tree, after: Tree, watched: Collection[str]) -> bool:
    """`watched` are the files that raised the item; for them, even a document matters."""
    if before.truncated or after.truncated:
        return False
    for path in before.files.keys() | after.files.keys():
        old, new = before.files.get(path), after.files.get(path)
        if old == new:
            continue
        special = any(entry and entry.mode in _SYMLINK_AND_SUBMODULE for entry in (old, new))
        if special or path in watched or not is_documentation(path) or _COMPILED.search(path):
            return False
    return True


def as_proved(item: Item, status: Status, commit: str, base: str) -> Proved:
    return Proved(
        commit=commit,
        base=base,
        question=question(item),
        note=status.note,
        who=status.who,
        url=status.url,
        built_only=status.built_only,
        by_hand=status.by_hand,
        scripts_among_documents=tuple(sorted(filter(is_documentation, status.files))),
    )


def carried_over(proved: Proved) -> Status:
    note = f"{proved.note} (carried over from {markdown.commit(proved.commit)}: only documentation changed)"
    return Status(
        ItemState.PASSED, note, proved.who, proved.commit, proved.url, proved.built_only, by_hand=proved.by_hand
    )


def has_expired(item: Item, proved: Proved, status: Status, ci: CiState, age: float) -> bool:
    """GitHub deletes runs and checks together with their logs. `age` is that of the commit's push."""
    if status.has_failure or proved.by_hand:
        return False
    if item.kind.basis is ProofBasis.CI and not (ci.runs or ci.jobs):
        return True
    if any(job.run is None and job.url == status.url for job in ci.jobs):
        # Outside CI has reported again. GitHub lists only the newest status, so the old one did not expire.
        return False
    # Nothing expires within a day.
    return status.state is ItemState.OPEN and age >= _SHORTEST_RETENTION_SECONDS and proved.url not in ci.listed_urls


def kept_after_expiry(proved: Proved) -> Status:
    return replace(carried_over(proved), note=f"{proved.note} (GitHub no longer keeps the run)")


def gone_stale(status: Status, proved: Proved, base: str) -> Status:
    where = f" against {markdown.code(proved.base)}" if proved.base != base else ""
    return went_stale(status, f"{markdown.link('passed', proved.url)} on {markdown.commit(proved.commit)}{where}")
