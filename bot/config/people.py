"""The `people` key."""

from typing import Self

from pydantic import Field, model_validator

from bot.config.base import LabelName, Many, NamePattern, Person, Section


class LabelRule(Section):
    """The shape of a rule in pytorchbot's label_to_label.yml."""

    any: Many[LabelName] = ()
    """The pull request has one of these labels."""
    all: Many[LabelName] = ()
    """It has all of these."""
    then: Many[LabelName] = Field(min_length=1)
    """The labels to add."""

    @model_validator(mode="after")
    def _has_a_condition(self) -> Self:
        if not self.any and not self.all:
            raise ValueError("a label rule needs `any` or `all`")
        return self


class PeopleConfig(Section):
    owners: dict[NamePattern, Many[Person]] = {}  # noqa: RUF012
    """Label, or a pattern for labels -> the people and teams to mention."""
    tracking_issue: int | None = Field(default=None, gt=0)
    """An issue whose `* label @a @b` rows name more owners."""
    request_review: bool = False
    """Also ask owners for a review."""
    label_rules: Many[LabelRule] = ()
    """Labels that follow from other labels."""
    required_label: Many[NamePattern] = ()
    """Patterns for labels. The checklist asks for a label that matches one of them."""
    cla_check: NamePattern | None = None
    """The check or status that says whether the contributor licence agreement is signed."""
    cla_label: LabelName | None = None
    """A label, such as `cla signed`, that follows that check."""
