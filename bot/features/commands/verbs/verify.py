"""`verify`: starts what would prove the open items, on the commit that was meant and no other."""

from bot import markdown
from bot.features.checklist.proofs.interface import CannotStart, StartRequest
from bot.features.checklist.rules.items import Item
from bot.features.checklist.rules.records import AskedOwners
from bot.features.checklist.statuses import start_item
from bot.features.commands.rules.command import Command
from bot.features.commands.rules.refusal import Refusal
from bot.features.commands.verbs.items import find_item
from bot.features.evaluation import Evaluation
from bot.features.pull.replies import say_once, was_said
from bot.features.pull.visit import Visit

_ASKED_OWNERS = "verify/owners"


async def verify(visit: Visit, evaluation: Evaluation, command: Command) -> str | None:
    selected = _select(visit, evaluation, command)
    items = [item for item in selected if item.kind.verb == "verify" and not item.done]
    if not items:
        raise Refusal(_nothing_to_start(selected))
    if not command.is_writer:
        await _ask_owners(visit, command, items)
        return None
    if visit.looks_like_bad_rebase and not command.named_commit:
        raise Refusal(f"{visit.pull.commits} commits look like a bad rebase. To run anyway: {command.line_with_commit}")
    request = StartRequest(
        key=command.key,
        who=command.asking.author,
        at=command.asking.at,
        names_commit=command.named_commit is not None,
        names_full_commit=command.names_full_commit,
        line_with_commit=command.line_with_commit,
    )
    refusals = []
    for item in items:
        try:
            await start_item(visit, item, evaluation.change, evaluation.ci, request)
        except CannotStart as refusal:
            refusals.append(f"{markdown.code(item.id)}: {refusal}")
    if len(refusals) == len(items):
        raise Refusal("\n\n".join(refusals[:5]))
    return "\n\n".join(refusals[:5]) or None


def _select(visit: Visit, evaluation: Evaluation, command: Command) -> list[Item]:
    if not command.args:
        return list(evaluation.items)
    selected = []
    for word in command.args:
        backend = None if evaluation.item(word) else visit.default_branch.catalogue.resolve(word)
        selected += [item for item in evaluation.items if backend in item.backends] or [
            find_item(visit, evaluation, word)
        ]
    return list({item.id: item for item in selected}.values())


def _nothing_to_start(items: list[Item]) -> str:
    waiting = [item for item in items if not item.done]
    if not waiting:
        return "Nothing to verify: " + ("it has passed or is waived already." if items else "the checklist is empty.")
    reasons = "".join(f"\n- {markdown.code(item.id)}: {item.status.note or 'open'}" for item in waiting[:5])
    return f"Nothing to start: no open item names a `workflow` or `ciflow` in `.github/backendbot.yml`.\n{reasons}"


async def _ask_owners(visit: Visit, command: Command, items: list[Item]) -> None:
    line = command.line_with_commit
    if visit.pull.draft or visit.looks_like_bad_rebase:
        raise Refusal(
            f"That needs write access. Ask again once this is ready for review, or a writer can comment {line}."
        )
    asked = visit.ledger.get(AskedOwners)
    if (asked.command != command.key) if asked else was_said(visit, _ASKED_OWNERS):
        raise Refusal(f"I have asked the owners already. A writer can comment {line}.")
    await visit.ledger.put(AskedOwners(command=command.key))
    configured = visit.config.backends
    owners = dict.fromkeys(
        owner for item in items for each in item.backends if each in configured for owner in configured[each].owners
    )
    asker = markdown.text(command.asking.author.login)
    greeting = f"{' '.join(owners)}: " if owners else ""
    await say_once(
        visit,
        _ASKED_OWNERS,
        f"{greeting}{asker} asks for a verification run, which needs write access. To start it, comment {line}.",
    )
