"""`verify`: starts what would prove the open items, on the commit that was meant and no other."""

from bot import markdown
from bot.features.checklist.ciflow import ciflow_label, remove_tag
from bot.features.checklist.confirmations import confirm, untrusted_edit, workflow_that_runs
from bot.features.checklist.rules.dispatch_plan import NeededRun, digest, inputs_to_send, key_in_title, placeholders
from bot.features.checklist.rules.items import Item, ItemState, ProofKind
from bot.features.checklist.rules.records import AskedOwners, CiflowTag, Dispatch
from bot.features.checklist.rules.workflow_edits import EDITED_WORKFLOW, edited_automation
from bot.features.checklist.workflow_items import WorkflowItem, latest_dispatch
from bot.features.commands.rules.command import Command
from bot.features.commands.rules.refusal import Refusal
from bot.features.commands.verbs.items import find_item
from bot.features.commands.verbs.labelling import choose, permit
from bot.features.commands.verbs.rerun import require_ci
from bot.features.evaluation import Evaluation
from bot.features.labels.writes import add_named_labels
from bot.features.pull.replies import say_once, was_said
from bot.features.pull.visit import Visit
from bot.model.pull import Label, Role

_ASKED_OWNERS = "verify/owners"


async def verify(visit: Visit, evaluation: Evaluation, command: Command) -> str | None:
    selected = _select(visit, evaluation, command)
    items = [item for item in selected if item.kind in (ProofKind.WORKFLOW, ProofKind.CIFLOW) and not item.done]
    if not items:
        raise Refusal(_nothing_to_start(selected))
    if not command.is_writer:
        await _ask_owners(visit, command, items)
        return None
    if visit.looks_like_bad_rebase and not command.named_commit:
        raise Refusal(f"{visit.pull.commits} commits look like a bad rebase. To run anyway: {command.line_with_commit}")
    refusals = []
    for item in items:
        try:
            await _start(visit, evaluation, command, item)
        except Refusal as refusal:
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


async def _start(visit: Visit, evaluation: Evaluation, command: Command, item: Item) -> None:
    workflow_item = WorkflowItem.of(visit, evaluation.change, item)
    if visit.pull.from_fork and not (item.config and item.config.allow_forks):
        raise Refusal(f"it does not run a fork's code (`allow_forks` is off). A writer can {_waive(visit, item)}.")
    if workflow_item and (obstacle := await workflow_item.obstacle()):
        raise Refusal(f"{obstacle}. A writer can {_waive(visit, item)}.")
    if visit.pull.from_fork and not command.names_full_commit:
        raise Refusal(
            f"this runs a fork's code with secrets. Read it, then name the commit: {command.line_with_commit}"
        )
    if await _runs_untrusted_edit(visit, evaluation, workflow_item):
        if not command.named_commit:
            raise Refusal(
                f"this pull request edits what would run. Read that, then name the commit: {command.line_with_commit}"
            )
        await confirm(visit, item, EDITED_WORKFLOW, command.asking.author.login)
    if workflow_item:
        await _queue_dispatches(visit, command, workflow_item)
    elif label := ciflow_label(item):
        require_ci(visit, evaluation)
        await _ask_for_tag(visit, command, item, label)


def _waive(visit: Visit, item: Item) -> str:
    return visit.quote_command("waive", item.id, "REASON")


async def _runs_untrusted_edit(visit: Visit, evaluation: Evaluation, workflow_item: WorkflowItem | None) -> bool:
    if workflow_item is None:
        # A tag can start any workflow.
        return bool(edited_automation(evaluation.change.paths)) and await visit.role(visit.pull.author) < Role.WRITE
    entry = workflow_item.entry
    used = (entry.workflow or "", *([entry.then.workflow] if entry.then else []))
    return not visit.pull.from_fork and await untrusted_edit(visit, evaluation.change, used)


async def _queue_dispatches(visit: Visit, command: Command, workflow_item: WorkflowItem) -> None:
    for target in workflow_item.plan.targets:
        status = await workflow_item.target_status(target)
        if status is None or status.state not in (ItemState.PASSED, ItemState.RUNNING):
            await _queue_dispatch(visit, command, workflow_item, target)


async def _queue_dispatch(visit: Visit, command: Command, workflow_item: WorkflowItem, target: NeededRun) -> None:
    pull, entry, author = visit.pull, workflow_item.entry, command.asking.author
    workflow = await workflow_that_runs(visit, workflow_item.change, entry.workflow or "")
    earlier = latest_dispatch(visit, target, pull.head_sha)
    if workflow is None:
        return
    key = f"bb{digest(visit.repository.id, pull.number, pull.head_sha, target.signature, command.key)[:12]}"
    dispatch = Dispatch(
        key=key,
        signature=target.signature,
        workflow=workflow.filename,
        ref=pull.base_ref if pull.from_fork else pull.head_ref,
        inputs=inputs_to_send(entry, workflow, placeholders(target, pull.head_sha, pull.number, key)),
        commit=pull.head_sha,
        base=pull.base_ref,
        on_base=pull.from_fork,
        key_in_title=key_in_title(entry, workflow),
        who=author.login,
        who_id=author.id,
        at=max(visit.now, visit.heads.retargeted_at, earlier.at + 1 if earlier else 0),
    )
    await visit.ledger.add(dispatch, key)


async def _ask_for_tag(visit: Visit, command: Command, item: Item, label: str) -> None:
    if item.status.state is ItemState.RUNNING:
        return
    if not await visit.client.permits("contents"):
        raise Refusal("pushing its ciflow tag needs the App permission `contents: write`.")
    tagged = visit.ledger.get(CiflowTag, label)
    if tagged and tagged.commit == command.head_sha and item.status.url:
        rerun = visit.quote_command("rerun", "failed")
        raise Refusal(f"its tag has run on this commit already. To run it again, comment {rerun}.")
    if tagged and tagged.commit == command.head_sha:
        # Only a new tag starts anything.
        await remove_tag(visit, label)
    await permit(visit, command, label)
    await choose(visit, command, label, present=True)
    await add_named_labels(visit, [Label(label, description="Starts CI through a ciflow tag")])
