"""Ticks and waivers. They stand until the files that raised their item change."""

from dataclasses import replace

from bot import markdown
from bot.detect.documents import is_documentation
from bot.features.checklist.rules.dispatch_plan import digest
from bot.features.checklist.rules.items import Item, ItemState, Status
from bot.features.checklist.rules.judging import JudgedCommit
from bot.features.checklist.rules.records import Tick, Waiver
from bot.model.change import Change
from bot.model.pull import PullRequest


def fingerprint(item: Item, change: Change, pull: PullRequest) -> str:
    """An item that no file raised answers for every file but the documents."""
    raised_by = set(item.paths)
    files = [
        (file.paths, file.status, file.blob or file.patch or pull.head_sha)
        for file in change.files
        if (raised_by.intersection(file.paths) if raised_by else not all(map(is_documentation, file.paths)))
    ]
    return digest(pull.base_ref, sorted(files), item.archs, None if change.complete else pull.head_sha)


def judge_tick(item: Item, tick: Tick | None, current: str, judged: JudgedCommit) -> Status:
    how = f"the author or a maintainer ticks it with {judged.quote_command('check', item.id)}"
    if tick is None or not tick.ticked:
        return Status(note=how)
    ticked = f"ticked by {markdown.text(tick.who)} on {markdown.commit(tick.commit)}"
    if tick.fingerprint != current:
        return Status(ItemState.STALE, f"{ticked}, before its files changed; {how}", tick.who, tick.commit)
    return Status(ItemState.PASSED, ticked, tick.who, tick.commit)


def with_waiver(status: Status, waiver: Waiver | None, current: str) -> Status:
    if waiver is None or status.state is ItemState.PASSED:
        return status
    waived = f"{markdown.link('waived', waiver.url)} by {markdown.text(waiver.who)} on {markdown.commit(waiver.commit)}"
    if waiver.fingerprint == current:
        return Status(
            ItemState.WAIVED, f"{waived}: {markdown.text(waiver.reason)}", waiver.who, waiver.commit, waiver.url
        )
    return went_stale(status, f"{waived}, before its files changed")


def went_stale(status: Status, what: str) -> Status:
    """Newer evidence, running or failed, says more than the proof that it replaces."""
    if status.state is not ItemState.OPEN:
        return status
    return replace(status, state=ItemState.STALE, note="; ".join(filter(None, [what, status.note])))
