"""Tests that people ran on their own hardware, and reported with `tested`."""

from collections.abc import Iterable
from dataclasses import replace

from bot import markdown
from bot.features.checklist.rules.items import Item, ItemState, Status
from bot.features.checklist.rules.judging import JudgedCommit
from bot.features.checklist.rules.records import HandTest
from bot.model.pull import PullRequest

# In `Status.unconfirmed`: a report waits for someone who may waive.
HAND_REPORT = "hand-report"
MAX_NOTES = 200


def hand_test_to_show(tests: Iterable[HandTest], backend: str, pull: PullRequest) -> HandTest | None:
    """One that is vouched for, or else the first report, so that a later one cannot take its place unseen."""
    here = (test for test in tests if (test.backend, test.commit, test.base) == (backend, pull.head_sha, pull.base_ref))
    return min(here, key=lambda test: (not test.vouched_by, test.at), default=None)


def with_hand_test(status: Status, item: Item, test: HandTest | None, judged: JudgedCommit) -> Status:
    tested_by_ci = status.state is ItemState.PASSED and not status.built_only
    if test is None or tested_by_ci:
        return status
    who, notes = markdown.link(test.who, test.url), markdown.text(test.notes, MAX_NOTES)
    if status.has_failure or status.state is ItemState.FAILED:
        return replace(status, note=f"{status.note}; the test by hand of {who} does not outweigh that")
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
