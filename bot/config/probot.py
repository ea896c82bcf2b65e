"""pytorchbot's `.github/pytorch-probot.yml`, and the label-to-label rules that it names."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator, PositiveInt

from bot.config.base import ForeignSection, Many, Text
from bot.config.people import LabelRule
from bot.config.problems import quoted
from bot.config.reader import read_file

PROBOT_PATH = ".github/pytorch-probot.yml"


def _under_github(name: str) -> str:
    name = name.strip().removeprefix(".github/")
    if not re.fullmatch(r"(?:\w[\w.-]{0,99}/){0,4}\w[\w.-]{0,99}", name):
        raise ValueError(f'{quoted(name)} is not the name of a file in .github, such as "labeler.yml"')
    return f".github/{name}"


# The path from the repository's root once validated.
_CompanionFile = Annotated[str, AfterValidator(_under_github)]


class ProbotConfig(ForeignSection):
    # Whole labels, such as "ciflow/rocm".
    ciflow_push_tags: Many[Text] = ()
    # The issue whose rows say who is copied for each label.
    tracking_issue: PositiveInt | None = None
    labeler_config: _CompanionFile | None = None
    label_to_label_config: _CompanionFile | None = None


@dataclass(frozen=True, slots=True)
class LabelRules:
    rules: tuple[LabelRule, ...] = ()

    def implied_by(self, labels: Iterable[str]) -> tuple[str, ...]:
        """Every label that follows from these, through any number of rules, whether it is present or not."""
        present = {label.lower() for label in labels}
        implied: dict[str, str] = {}
        waiting = list(self.rules)
        while ready := [rule for rule in waiting if _holds(rule, present)]:
            waiting = [rule for rule in waiting if not _holds(rule, present)]
            for rule in ready:
                implied |= {label.lower(): label for label in rule.then}
            present |= implied.keys()
        return tuple(implied.values())


def _holds(rule: LabelRule, present: set[str]) -> bool:
    some = not rule.any or any(label.lower() in present for label in rule.any)
    return some and all(label.lower() in present for label in rule.all)


def parse_probot(data: bytes, name: str = PROBOT_PATH) -> ProbotConfig:
    """Raises ConfigError."""
    config: ProbotConfig = read_file(ProbotConfig, data, name)[0]
    return config


def parse_label_rules(data: bytes, name: str) -> LabelRules:
    """Raises ConfigError."""
    return LabelRules(read_file(Many[LabelRule], data, name)[0])
