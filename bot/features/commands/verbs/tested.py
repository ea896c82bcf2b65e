"""`tested`: somebody ran a backend's tests on their own hardware."""

from msgspec.structs import replace

from bot import markdown
from bot.features.checklist.confirmations import judged_commit
from bot.features.checklist.rules.hand_tests import MAX_NOTES, hand_test_to_show
from bot.features.checklist.rules.items import Item, ItemState
from bot.features.checklist.rules.records import HandTest
from bot.features.commands.rules.command import Command
from bot.features.commands.rules.refusal import Refusal
from bot.features.commands.verbs.lookup import find_item, why_not_waive
from bot.features.evaluation import Evaluation
from bot.features.pull.visit import Visit

# On one commit.
MAX_REPORTS = 20


async def tested(visit: Visit, evaluation: Evaluation, command: Command) -> str | None:
    if not visit.config.commands.tested:
        raise Refusal("Tests by hand do not count here: `commands.tested` is off in `.github/backendbot.yml`.")
    item, pull, tester = find_item(visit, evaluation, command.args[0]), visit.pull, command.asking.author
    if (backend := item.tested_backend) is None:
        raise Refusal(f"{markdown.code(item.id)} is not a backend's tests. {command.usage}")
    notes = markdown.one_line(" ".join(command.args[1:]), MAX_NOTES).removeprefix("on ")
    if not notes or notes.startswith("HARDWARE"):
        raise Refusal(f"Say which hardware you tested on. {command.usage}")
    may_vouch = not await _why_not_vouch(visit, command)
    reports = [test for test in visit.ledger.all(HandTest).values() if test.commit == pull.head_sha]
    if len(reports) >= MAX_REPORTS and not may_vouch:
        raise Refusal(f"This commit has {MAX_REPORTS} reports of tests by hand already.")
    test = HandTest(
        backend=backend,
        commit=pull.head_sha,
        base=pull.base_ref,
        who=tester.login,
        who_id=tester.id,
        notes=notes,
        at=command.asking.at,
        url=command.asking.url,
        vouched_by=tester.login if may_vouch else "",
    )
    await visit.ledger.put(test, test.key)
    if item.status.state is ItemState.FAILED or item.status.has_failure:
        return f"Noted, but a test by hand does not outweigh a failed job, so {markdown.code(item.id)} has not passed."
    return None


async def confirm_report(visit: Visit, command: Command, item: Item) -> None:
    """For `check`, on an item that shows a report of a test by hand."""
    if objection := await _why_not_vouch(visit, command):
        raise Refusal(f"You cannot confirm the test by hand of {markdown.code(item.id)}. {objection}")
    report = hand_test_to_show(visit.ledger.all(HandTest).values(), item, judged_commit(visit))
    if report is None or report.at > command.asking.at:
        raise Refusal("That report has changed since you asked. Read it, and ask again.")
    await visit.ledger.put(replace(report, vouched_by=command.asking.author.login), report.key)


async def _why_not_vouch(visit: Visit, command: Command) -> str:
    if command.asking.is_author:
        return "That takes someone other than the pull request's author."
    return await why_not_waive(visit, command) if command.is_writer else "That takes write access."
