"""`label` and `unlabel`. They never create a label."""

from collections.abc import Mapping

from bot import markdown
from bot.features.checklist.ciflow import allows_forks, permit_label
from bot.features.checklist.rules.records import LabelPermit
from bot.features.commands.rules.command import Command
from bot.features.commands.rules.refusal import Refusal
from bot.features.evaluation import Evaluation
from bot.features.labels.protected import leads_to_ci, lifts_a_gate, starts_ci
from bot.features.labels.rules.choices import MAX_LABELS
from bot.features.labels.writes import add_named_labels, choose_label, remove_named_label, repository_labels
from bot.features.pull.rules.command_text import join_words
from bot.features.pull.visit import Visit
from bot.model.pull import Label
from bot.spelling import nearest

_LONGEST_NAME_IN_WORDS = 12


async def label(visit: Visit, evaluation: Evaluation, command: Command) -> None:
    labels = _resolve(visit, command, await repository_labels(visit))
    for each in labels:
        if each.archived:
            raise Refusal(f"{markdown.code(each.name)} is archived, so it cannot be added.")
        if await leads_to_ci(visit, each.name) or lifts_a_gate(visit, each.name, removing=False):
            _require_writer(command, each)
    starting = [each.name for each in labels if await starts_ci(visit, each.name)]
    for name in starting:
        require_trust_to_start(visit, command, name)
    if len({name.lower() for name in (*visit.pull.labels, *(each.name for each in labels))}) > MAX_LABELS:
        unlabel_line = visit.quote_command("unlabel", "NAME")
        raise Refusal(f"A pull request holds at most {MAX_LABELS} labels. Remove one with {unlabel_line}.")
    for name in starting:
        await permit_label(visit, command.asking.author, name)
    await add_named_labels(
        visit,
        [
            each
            for each in labels
            if await choose_label(visit, command.asking.author, command.asking.at, each.name, present=True)
        ],
    )


async def unlabel(visit: Visit, evaluation: Evaluation, command: Command) -> None:
    labels = _resolve(visit, command, await repository_labels(visit))
    for each in labels:
        if await starts_ci(visit, each.name) or lifts_a_gate(visit, each.name, removing=True):
            _require_writer(command, each)
    for each in labels:
        if await choose_label(visit, command.asking.author, command.asking.at, each.name, present=False):
            await remove_named_label(visit, each.name)
            await visit.ledger.delete(LabelPermit, each.name.lower())


def require_trust_to_start(visit: Visit, command: Command, name: str) -> None:
    command.require_head()
    if not visit.pull.from_fork:
        return
    if name.lower().startswith("ciflow/") and not allows_forks(visit, name):
        raise Refusal(
            f"{markdown.code(name)} would run a fork's code with secrets, and no item allows that (`allow_forks`)."
        )
    if not command.names_full_commit:
        raise Refusal(
            f"{markdown.code(name)} runs this fork's code. Read it, then name the commit: {command.line_with_commit}"
        )


def _require_writer(command: Command, each: Label) -> None:
    if not command.is_writer:
        raise Refusal(
            f"{markdown.code(each.name)} starts CI or lifts a gate, so it needs write access. Ask a maintainer."
        )


def _resolve(visit: Visit, command: Command, existing: Mapping[str, Label]) -> list[Label]:
    """Names with spaces work without quotes: the longest run of words that names a label wins."""
    words, found = list(command.args), []
    while words:
        spans = ((" ".join(words[:n]).lower(), n) for n in range(min(len(words), _LONGEST_NAME_IN_WORDS), 0, -1))
        match = next(((key, n) for name, n in spans for key in (name, name.strip(",")) if key in existing), None)
        if match is None:
            raise Refusal(_no_such_label(visit, command, words, existing))
        found.append(existing[match[0]])
        del words[: match[1]]
    return list(dict.fromkeys(found))


def _no_such_label(visit: Visit, command: Command, words: list[str], existing: Mapping[str, Label]) -> str:
    names = [each.name for each in existing.values() if not each.archived]
    whole = " ".join(words)
    typed, guess = (whole, nearest(whole, names))
    if guess is None and (guess := nearest(words[0], names)):
        typed = words[0]
    advice = (
        f"Did you mean {visit.quote_command(command.verb.name, join_words((guess,)))}?"
        if guess
        else "I never create one."
    )
    return f"There is no label {markdown.code(typed, 80)}. {advice}"
