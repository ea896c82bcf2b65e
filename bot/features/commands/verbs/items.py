"""`require`, `check`, `uncheck` and `waive`."""

from bot import markdown
from bot.config.ids import builtin_item_ids
from bot.features.checklist.confirmations import confirm
from bot.features.checklist.doubts import waiver_fingerprint, waiver_key
from bot.features.checklist.rules.builtin import tests_item_id
from bot.features.checklist.rules.hand_tests import HAND_REPORT
from bot.features.checklist.rules.items import Item, ProofKind
from bot.features.checklist.rules.records import Tick, Waiver
from bot.features.checklist.rules.requirements import MAX_TEXT, Requirement, id_for_text
from bot.features.checklist.rules.ticks_and_waivers import fingerprint
from bot.features.commands.rules.command import Command
from bot.features.commands.rules.refusal import NotUnderstood, Refusal
from bot.features.commands.verbs.lookup import find_item, why_not_waive
from bot.features.commands.verbs.tested import confirm_report
from bot.features.evaluation import Evaluation
from bot.features.pull.rules.command_text import Quoted
from bot.features.pull.visit import Visit
from bot.spelling import nearest

MAX_REQUIREMENTS = 30
_FILLERS = ("and", "on", "too", "please", ",")


async def require(visit: Visit, evaluation: Evaluation, command: Command) -> None:
    if len(visit.ledger.all(Requirement)) + len(command.args) > MAX_REQUIREMENTS:
        raise Refusal(f"A pull request can have at most {MAX_REQUIREMENTS} requirements.")
    words = [word for word in command.args if isinstance(word, Quoted) or word.lower() not in _FILLERS]
    requirements = [_requirement(visit, evaluation, command, word) for word in words]
    if not requirements:
        raise Refusal(command.usage)
    for requirement in requirements:
        earlier = visit.ledger.get(Requirement, requirement.item)
        await visit.ledger.put(requirement.joined_with(earlier) if earlier else requirement, requirement.item)


def _requirement(visit: Visit, evaluation: Evaluation, command: Command, word: str) -> Requirement:
    catalogue, name = visit.default_branch.catalogue, word.rstrip(",.").lower()
    who, at = command.asking.author.login, command.asking.at
    item = evaluation.item(name)
    configured = {entry.id for entry in (*visit.config.checklist, *visit.default_branch.policy.nitpicks)}
    if (
        backend := catalogue.resolve(name.removesuffix("-tests"))
        if not (item and item.kind is not ProofKind.JOBS)
        else None
    ):
        return Requirement(item=tests_item_id(backend), text=markdown.text(backend), backend=backend, who=who, at=at)
    if item or name in configured or name == "release":
        earlier = visit.ledger.get(Requirement, name)
        text = earlier.text if earlier else item.text if item else markdown.text(name)
        return Requirement(item=name, text=text, who=who, at=at)
    if not isinstance(word, Quoted) and name.isidentifier():
        for arch, owner in catalogue.archs_in(name).items():
            text = markdown.text(owner)
            return Requirement(item=tests_item_id(owner), text=text, backend=owner, archs=(arch,), who=who, at=at)
    if not isinstance(word, Quoted) or not word.strip():
        guess = nearest(name, (*catalogue.backends, *configured, *(each.id for each in evaluation.items)))
        quoted = visit.quote_command("require", '"' + " ".join(command.args) + '"')
        advice = (
            f"Did you mean {markdown.code(guess)}?"
            if guess and len(command.args) == 1
            else f"For an item of your own, use quotes: {quoted}"
        )
        raise NotUnderstood(f"{markdown.code(word, 60)} is neither a backend nor an item. {advice}")
    text = markdown.text(word, MAX_TEXT)
    existing = visit.ledger.all(Requirement)
    taken = (*existing, *configured, *catalogue.backends, *builtin_item_ids(catalogue.backends), "description", "label")
    item_id = next((key for key, each in existing.items() if each.text == text), None) or id_for_text(word, taken)
    return Requirement(item=item_id, text=text, who=who, at=at)


async def check(visit: Visit, evaluation: Evaluation, command: Command) -> None:
    items = [find_item(visit, evaluation, word) for word in command.args]
    for item in items:
        if item.status.unconfirmed and not command.is_writer:
            raise Refusal(f"Only a maintainer can confirm the proof of {markdown.code(item.id)}.")
        if not item.status.unconfirmed and not item.done:
            _require_manual(visit, item)
    for item in items:
        # When CI itself waits for a confirmation, that is all that is confirmed.
        for doubt in [doubt for doubt in item.status.unconfirmed if doubt != HAND_REPORT]:
            await confirm(visit, item, doubt, command.asking.author.login)
        if item.status.unconfirmed == (HAND_REPORT,):
            await confirm_report(visit, command, item)
        if item.is_ticked_by_hand:
            await _tick(visit, evaluation, command, item, ticked=True)


async def uncheck(visit: Visit, evaluation: Evaluation, command: Command) -> None:
    items = [find_item(visit, evaluation, word) for word in command.args]
    for item in items:
        _require_manual(visit, item)
    for item in items:
        await _tick(visit, evaluation, command, item, ticked=False)


def _require_manual(visit: Visit, item: Item) -> None:
    if not item.is_ticked_by_hand:
        start = f"comment {visit.quote_command('verify', item.id)}, or " if item.status.startable else ""
        raise Refusal(
            f"{markdown.code(item.id)} ticks itself on proof, and not by hand: "
            f"{start}a maintainer can comment {visit.quote_command('waive', item.id, 'REASON')}."
        )


async def _tick(visit: Visit, evaluation: Evaluation, command: Command, item: Item, *, ticked: bool) -> None:
    earlier = visit.ledger.get(Tick, item.id)
    if earlier is None or earlier.at <= command.asking.at:
        tick = Tick(
            ticked=ticked,
            who=command.asking.author.login,
            at=command.asking.at,
            commit=command.head_sha,
            fingerprint=fingerprint(item, evaluation.change, visit.pull),
        )
        await visit.ledger.put(tick, item.id)


async def waive(visit: Visit, evaluation: Evaluation, command: Command) -> None:
    if objection := await why_not_waive(visit, command):
        raise Refusal(objection)
    if doubt := next((each for each in evaluation.doubts if each.id == command.args[0].rstrip(":,.").lower()), None):
        key, current = waiver_key(doubt), waiver_fingerprint(visit)
    else:
        item = find_item(visit, evaluation, command.args[0])
        key, current = item.id, fingerprint(item, evaluation.change, visit.pull)
    reason = " ".join(command.args[1:]).strip()
    if reason in ("", "REASON"):
        raise Refusal(f"A waiver needs a reason. {command.usage}")
    waiver = Waiver(
        reason=reason,
        who=command.asking.author.login,
        at=command.asking.at,
        commit=command.head_sha,
        fingerprint=current,
        url=command.asking.url,
    )
    await visit.ledger.put(waiver, key)
