"""The stages beside the checklist: the CI summary, people and context."""

from bot.features.checklist.proofs.label import label_items
from bot.features.checklist.rules.items import ItemState
from bot.features.ci.retry import retry_infrastructure
from bot.features.ci.rules.records import Summary
from bot.features.ci.stack_members import tell_other_members
from bot.features.evaluation import Evaluation
from bot.features.labels.rules.choices import implied_labels
from bot.features.labels.writes import add_named_labels
from bot.features.publish.ci_summary import gather_summary, held_notes, renderer
from bot.features.publish.context import cla_labels, gather_context, known_landing
from bot.features.publish.owners import gather_cc_line, tell_owners
from bot.features.publish.rules.side_content import SideContent
from bot.features.pull.visit import Visit
from bot.model.landed import MERGED
from bot.model.pull import Label


async def gather_side_content(visit: Visit, evaluation: Evaluation) -> SideContent:
    """Gathers what the comment shows beside the checklist, and the labels that rules add."""
    lines = await visit.attempt(gather_context(visit, evaluation.ci), ())
    summary = await visit.attempt(gather_summary(visit, evaluation, lines), visit.ledger.get(Summary))
    cc = await visit.attempt(gather_cc_line(visit, evaluation, _all_labels(visit, evaluation)), None)
    return SideContent(
        summary=renderer(visit, summary) if summary else None,
        lines=(*lines, cc) if cc else lines,
        notable=bool(summary and summary.failures) or known_landing(visit) is not None,
        labels=tuple(Label(name, description="Added by backendbot") for name in _labels(visit, evaluation)),
        held_notes=held_notes(summary, evaluation, lines),
        ci_under_way=not (evaluation.ci.finished or evaluation.ci.on_request),
    )


async def follow_up_publishing(visit: Visit, evaluation: Evaluation) -> None:
    """Makes the writes that must wait until the comment, the labels and the check are done."""
    await visit.attempt(tell_owners(visit, evaluation, _all_labels(visit, evaluation)), None)
    await visit.attempt(_label_landing(visit, evaluation), None)
    await visit.attempt(retry_infrastructure(visit, evaluation.ci), None)
    await tell_other_members(visit, evaluation.ci)
    # A label that the bot just added may satisfy the `label` item, and its webhook wakes nothing.
    for item in label_items(visit):
        shown = evaluation.item(item.id)
        if shown and shown.kind is item.kind and shown.status.state is not ItemState.WAIVED and shown.done != item.done:
            visit.wake(visit.now)


def _labels(visit: Visit, evaluation: Evaluation) -> tuple[str, ...]:
    if not visit.config.labels:
        return ()
    cla = cla_labels(visit, evaluation.ci)
    return (*cla, *implied_labels(visit.default_branch.policy, (*evaluation.labels, *cla), evaluation.label_history))


def _all_labels(visit: Visit, evaluation: Evaluation) -> tuple[str, ...]:
    """Returns the current and planned labels, so that the first comment already mentions their owners."""
    history = evaluation.label_history
    wanted = (name.lower() for name in (*evaluation.labels, *_labels(visit, evaluation)))
    return (*sorted(history.added_by_people), *(name for name in wanted if name not in history.removed_by_people))


async def _label_landing(visit: Visit, evaluation: Evaluation) -> None:
    history = evaluation.label_history
    decided = history.added_by_bot | history.added_by_people | history.removed_by_people
    if visit.config.labels and MERGED.name.lower() not in decided and known_landing(visit):
        await add_named_labels(visit, [MERGED])
