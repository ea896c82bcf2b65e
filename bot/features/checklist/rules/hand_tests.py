"""Tests that people ran on their own hardware, and reported with `tested`."""

from collections.abc import Iterable
from dataclasses import replace

from bot import markdown
from bot.features.checklist.rules.items import Item, ItemState, Status
from bot.features.checklist.rules.judging import JudgedCommit
from bot.features.checklist.rules.records import HandTest

# In `Status.unconfirmed`: a report waits for someone who may waive.
HAND_REPORT = "hand-report"
MAX_NOTES = 200


def hand_test_to_show(tests: Iterable[HandTest], item: Item, judged: JudgedCommit) -> HandTest | None:
    """One that is vouched for, or else the first report, so that a later one cannot take its place unseen."""
    wanted = (item.tested_backend, judged.pull.head_sha, judged.pull.base_ref)
    here = (test for test in tests if (test.backend, test.commit, test.base) == wanted)
    return min(
        here, key=lambda test: (bool(_archs_missed(test, item, judged)), not test.vouched_by, test.at), default=None
    )


def _archs_missed(test: HandTest, item: Item, judged: JudgedCommit) -> list[str]:
    return [arch for arch in item.required_archs if not judged.catalogue.covers_arch(test.notes, arch)]


def with_hand_test(status: Status, item: Item, test: HandTest | None, judged: JudgedCommit) -> Status:
    tested_by_ci = status.state is ItemState.PASSED and not status.built_only
    if test is None or tested_by_ci:
        return status
    who, notes = markdown.link(test.who, test.url), markdown.text(test.notes, MAX_NOTES)
    if status.has_failure or status.state is ItemState.FAILED:
        return replace(status, note=f"{status.note}; the test by hand of {who} does not outweigh that")
    if missed := _archs_missed(test, item, judged):
        archs = markdown.series([markdown.text(arch) for arch in missed])
        return replace(status, note=f"{status.note}; the test by hand of {who} does not name {archs}")
    if not test.vouched_by:
        confirm = judged.quote_command("check", item.id, test.commit)
        report = f"{who} reports a test by hand ({notes}), which a maintainer can confirm with {confirm}"
        return replace(status, note=f"{status.note}; {report}", unconfirmed=(*status.unconfirmed, HAND_REPORT))
    confirmed = f", confirmed by {test.vouched_by}" if test.vouched_by != test.who else ""
    return Status(
        ItemState.PASSED,
        f"{who} on {notes}{markdown.text(confirmed)}",
        test.who,
        test.commit,
        test.url,
        by_hand=f"by {test.who} on {markdown.one_line(test.notes, MAX_NOTES)}{confirmed}",
    )
