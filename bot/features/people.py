"""Who to mention, which labels follow from others, and the label that a pull request must have."""

import re
from collections.abc import Collection, Iterable

from bot.config.globs import name_matches
from bot.config.model import Config
from bot.config.policy import Policy
from bot.config.probot import LabelRules
from bot.features.labels import LabelHistory
from bot.model.checklist import Item, ItemState, ProofKind, Status
from bot.model.detection import Detection
from bot.render import markdown

REQUIRED_LABEL_ITEM = "label"
# GitHub notifies no more for one comment.
MAX_MENTIONS = 50

_HANDLE = re.compile(r"(?<![\w/])@[A-Za-z0-9][\w-]{0,38}(?:\[bot\]|/[\w.-]{0,99}[\w-])?", re.ASCII)
_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)|^```.*?(?:^```|\Z)", re.DOTALL | re.MULTILINE)


def parse_tracking_issue(body: str) -> dict[str, list[str]]:
    """pytorchbot's `* label @a @b` rows, by label in lower case."""
    owners: dict[str, list[str]] = {}
    for line in _HIDDEN.sub("", body.removeprefix("\ufeff")).splitlines():
        bullet, _, row = line.strip().partition(" ")
        label, at, people = row.partition("@")
        if bullet in ("*", "-") and at:
            owners.setdefault(label.strip().strip("`").lower(), []).extend(_HANDLE.findall(at + people))
    return owners


def owners_of(config: Config, detection: Detection, labels: Iterable[str], tracked: dict[str, list[str]]) -> list[str]:
    backends = [backend for backend in (*detection.direct, *detection.mentioned) if backend in config.backends]
    owners = [owner for backend in backends for owner in config.backends[backend].owners]
    for label in labels:
        for pattern, people in config.people.owners.items():
            owners += people if name_matches(pattern, label) else ()
        owners += tracked.get(label.lower(), ())
    return list({owner.lower(): owner for owner in owners}.values())


def cc_line(people: Iterable[str]) -> str:
    return " ".join(("cc", *people))


def copied_in(body: str) -> list[str]:
    """Whom one of the bot's comments mentions. Outside text never begins a line there."""
    return [handle for line in body.splitlines() if line.startswith("cc @") for handle in _HANDLE.findall(line)]


def implied_labels(policy: Policy, wanted: Iterable[str], history: LabelHistory) -> tuple[str, ...]:
    """An implied label is not its own cause, so it goes when the label that implied it does."""

    def kept(labels: Iterable[str]) -> tuple[str, ...]:
        return tuple(label for label in labels if label.lower() not in history.removed_by_people)

    rules = (*policy.config.people.label_rules, *policy.label_rules.rules)
    in_force = LabelRules(tuple(rule.model_copy(update={"then": kept(rule.then)}) for rule in rules))
    return in_force.implied_by((*history.added_by_people, *kept(wanted)))


def required_label_item(patterns: Collection[str], labels: Iterable[str], how: str) -> Item:
    """`how` is the command that adds a label."""
    found = next((label for label in labels if any(name_matches(pattern, label) for pattern in patterns)), None)
    choices = markdown.series([markdown.code(pattern.replace("*", "…")) for pattern in patterns], last="or")
    status = Status(ItemState.PASSED, markdown.code(found)) if found else Status(note=f"comment {how}")
    return Item(REQUIRED_LABEL_ITEM, f"Add a label: {choices}", ProofKind.LABEL, required=True, status=status)
