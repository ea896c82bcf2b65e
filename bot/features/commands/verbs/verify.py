"""`verify`: starts what would prove the open items, on the commit that was meant and no other."""

from bot import markdown
from bot.features.checklist.proofs.interface import Proof
from bot.features.checklist.rules.items import Item, ItemState, ProofKind
from bot.features.checklist.rules.records import AskedOwners
from bot.features.checklist.rules.start_request import CannotStart, NothingToStart, StartRequest
from bot.features.checklist.statuses import open_proofs
from bot.features.ci.workflow_reader import FileView, workflow_paths
from bot.features.commands.rules.command import Command
from bot.features.commands.rules.refusal import Refusal
from bot.features.commands.verbs.lookup import find_item
from bot.features.evaluation import Evaluation
from bot.features.pull.replies import say_once, was_said
from bot.features.pull.visit import Visit
from bot.spelling import nearest

_ASKED_OWNERS = "verify/owners"
_MAX_SHOWN = 5


async def verify(visit: Visit, evaluation: Evaluation, command: Command) -> str | None:
    request = StartRequest(
        key=command.key,
        who=command.asking.author,
        at=command.asking.at,
        names_commit=command.named_commit is not None,
        names_full_commit=command.names_full_commit,
        line_with_commit=command.line_with_commit,
        workflow=await _named_workflow(visit, command),
    )
    items = _select(visit, evaluation, command, request.workflow)
    ready: list[Proof] = []
    refusals: dict[str, CannotStart] = {}
    for proof in await open_proofs(visit, items, evaluation.change, evaluation.ci):
        try:
            await proof.check_startable(request)
            ready.append(proof)
        except CannotStart as refusal:
            refusals[proof.item.id] = refusal
    # The owners are asked only for what a writer's command would not be refused.
    if ready and not command.is_writer:
        await _ask_owners(visit, command, [proof.item for proof in ready])
        return None
    if ready and visit.looks_like_bad_rebase and not command.named_commit:
        raise Refusal(f"{visit.pull.commits} commits look like a bad rebase. To run anyway: {command.line_with_commit}")
    for proof in ready:
        try:
            await proof.start(request)
        except CannotStart as refusal:
            refusals[proof.item.id] = refusal
    if len(refusals) == len(items):
        raise Refusal(_refused(refusals) or _nothing_to_start(refusals))
    return _refused(refusals) or None


def _is_workflow_file(word: str) -> bool:
    return word.lower().endswith((".yml", ".yaml"))


async def _named_workflow(visit: Visit, command: Command) -> str | None:
    typed = [word.rpartition("/")[2] for word in command.args if _is_workflow_file(word)]
    if not typed:
        return None
    if len(typed) > 1:
        raise Refusal("Name one workflow file at a time.")
    names = sorted(path.rpartition("/")[2] for path in await workflow_paths(visit, FileView.MERGED))
    if found := next((name for name in names if name.lower() == typed[0].lower()), None):
        return found
    advice = f" Did you mean {markdown.code(guess)}?" if (guess := nearest(typed[0], names)) else ""
    raise Refusal(f"`.github/workflows` has no file {markdown.code(typed[0], 80)}.{advice}")


def _select(visit: Visit, evaluation: Evaluation, command: Command, workflow: str | None) -> list[Item]:
    """The items that are open. One that passed on a build alone is included when the command asks for more."""
    words = [word for word in command.args if not _is_workflow_file(word)]
    selected = [] if words else list(evaluation.items)
    for word in words:
        backend = None if evaluation.item(word) else visit.default_branch.catalogue.resolve(word)
        of_backend = [item for item in evaluation.items if backend in item.backends]
        selected += of_backend or [find_item(visit, evaluation, word)]
    if workflow:
        configured = [item for item in selected if item.config and item.config.workflow == workflow]
        selected = configured or [item for item in selected if item.kind is ProofKind.JOBS]
    wanted = {item.id: item for item in selected if not item.done or (command.args and _is_only_built(item))}
    if not wanted:
        why = "it has passed or is waived already." if selected else "the checklist has no such item."
        raise Refusal(f"Nothing to verify: {why if evaluation.items else 'the checklist is empty.'}")
    return list(wanted.values())


def _is_only_built(item: Item) -> bool:
    return item.kind is ProofKind.JOBS and item.status.state is ItemState.PASSED and item.status.built_only


def _refused(refusals: dict[str, CannotStart]) -> str:
    lines = [f"{markdown.code(name)}: {why}" for name, why in refusals.items() if not isinstance(why, NothingToStart)]
    return "\n\n".join(lines[:_MAX_SHOWN])


def _nothing_to_start(refusals: dict[str, CannotStart]) -> str:
    lines = [f"- {markdown.code(name)}: {why}" for name, why in refusals.items()]
    return "\n".join(["Nothing to start: I know no label, tag or dispatch that would add proof.", *lines[:_MAX_SHOWN]])


async def _ask_owners(visit: Visit, command: Command, items: list[Item]) -> None:
    line = command.line_with_commit
    if visit.pull.draft or visit.looks_like_bad_rebase:
        raise Refusal(
            f"That needs write access. Ask again once this is ready for review, or a maintainer can comment {line}."
        )
    asked = visit.ledger.get(AskedOwners)
    if (asked.command != command.key) if asked else was_said(visit, _ASKED_OWNERS):
        raise Refusal(f"I have asked the owners already. A maintainer can comment {line}.")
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
