"""A label `ciflow/X` keeps the tag `ciflow/X/<number>` on the head, and the tag starts CI with secrets."""

from bot import markdown
from bot.features.checklist.rules.records import CiflowTag, LabelPermit, RouteTaken
from bot.features.labels.rules.choices import (
    LabelChoice,
)
from bot.features.labels.writes import remove_named_label
from bot.features.pull.visit import Visit
from bot.github.errors import Forbidden, Unprocessable
from bot.github.refs import delete_ref, point_ref
from bot.model.pull import Account


def tag_name(visit: Visit, label: str) -> str:
    return f"{label}/{visit.pull.number}"


def allows_forks(visit: Visit, label: str) -> bool:
    routes = visit.ledger.all(RouteTaken)
    routed = {f"{backend}-tests" for backend, route in routes.items() if route.label.lower() == label.lower()}
    return any(
        entry.allow_forks and (entry.id in routed or f"ciflow/{entry.ciflow}".lower() == label.lower())
        for entry in visit.config.checklist
    )


def managed_labels(visit: Visit) -> list[str]:
    probot = visit.default_branch.policy.probot
    of_items = [f"ciflow/{entry.ciflow}" for entry in visit.config.checklist if entry.ciflow]
    return list(dict.fromkeys((*of_items, *(probot.ciflow_push_tags if probot else ()))))


def _may_tag(visit: Visit, label: str, untrusted_edits: bool) -> bool:
    permit = visit.ledger.get(LabelPermit, label.lower())
    permitted = permit is not None and permit.commit == visit.pull.head_sha
    if visit.pull.from_fork:
        return permitted and allows_forks(visit, label)
    return permitted or not (visit.looks_like_bad_rebase or untrusted_edits)


async def sync_tags(visit: Visit, *, untrusted_edits: bool) -> bool:
    """True when a tag changed."""
    before = visit.ledger.all(CiflowTag)
    present = {name.lower() for name in visit.pull.labels} if visit.pull.open else set()
    for label in before:
        if label.lower() not in present:
            await remove_tag(visit, label)
    # A route was found safe for one commit, so its tag does not follow the next push.
    routes = visit.ledger.all(RouteTaken).values()
    routed = [route.label for route in routes if route.kind == "tag" and route.commit == visit.pull.head_sha]
    for label in dict.fromkeys((*managed_labels(visit), *routed)):
        tagged = before.get(label)
        is_current = tagged is not None and tagged.commit == visit.pull.head_sha
        if label.lower() in present and not is_current and _may_tag(visit, label, untrusted_edits):
            await _move_tag(visit, label, tagged)
    return visit.ledger.all(CiflowTag) != before


async def remove_tag(visit: Visit, label: str) -> None:
    if await visit.client.permits("contents"):
        await delete_ref(visit.client, visit.repository, f"tags/{tag_name(visit, label)}")
    await visit.ledger.delete(CiflowTag, label)


async def _move_tag(visit: Visit, label: str, tagged: CiflowTag | None) -> None:
    head = visit.pull.head_sha
    await visit.ledger.put(tagged or CiflowTag(commit=""), label)
    try:
        await point_ref(visit.client, visit.repository, f"tags/{tag_name(visit, label)}", head)
    except Forbidden:
        problem = "the App needs `contents: write` to push the tag, and `workflows: write` if workflow files differ"
    except Unprocessable as error:
        problem = f"GitHub refused the tag: {markdown.text(error.message)}"
    else:
        problem = ""
    await visit.ledger.put(CiflowTag(commit=head, at=visit.now, problem=problem), label)


async def withdraw_expired_permits(visit: Visit) -> None:
    """A label that a writer allowed on one commit of a fork must not start CI on the next."""
    tagging = {name.lower() for name in managed_labels(visit)}
    for key, permit in visit.ledger.all(LabelPermit).items():
        if permit.commit != visit.pull.head_sha and visit.pull.from_fork and key not in tagging:
            await remove_named_label(visit, key)
            await visit.ledger.delete(LabelChoice, key)
            await visit.ledger.delete(LabelPermit, key)


async def permit_label(visit: Visit, writer: Account, label: str) -> None:
    """Records that a writer lets this label start CI on the current head."""
    await visit.ledger.put(LabelPermit(commit=visit.pull.head_sha, who=writer.login, who_id=writer.id), label.lower())
