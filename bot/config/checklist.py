"""The `checklist` and `description` keys."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from bot.config.base import Glob, Id, Many, NamePattern, Person, Section, Text, WorkflowFile
from bot.config.problems import quoted


def _ciflow_name(value: str) -> str:
    """Checks that the name is safe in a label and in a git tag."""
    name = value.strip().removeprefix("ciflow/")
    if len(name) > 43 or not re.fullmatch(r"\w+(?:[./-]\w+|--\w+)*", name, re.ASCII) or ".lock/" in f"{name}/":
        raise ValueError(f'{quoted(value)} cannot name a ciflow label and tag; write it like "rocm-mi300"')
    return name


class When(Section):
    """Every condition that is given must hold."""

    backends: Many[Id] = ()
    """One of these backends is direct or mentioned."""
    paths: Many[Glob] = ()
    """A changed file matches. A leading ! excludes."""
    base: Many[Glob] = ()
    """The base branch matches."""


class FollowOn(Section):
    """A run that the item's workflow starts."""

    workflow: WorkflowFile
    """The follow-on's workflow file."""
    title: NamePattern = "*"
    """A pattern for the run's title, with * and the placeholders of `inputs`."""
    jobs: Many[NamePattern] = ()
    """Patterns for the jobs that must pass."""
    within_minutes: int = Field(default=60, ge=1, le=7 * 24 * 60)
    """How long after its parent ends it may take to appear."""


class ItemConfig(Section):
    id: Id
    """What commands call the item. The id of a built-in item overrides that item."""
    text: Text | None = None
    """What reviewers read. May hold {arch} and {backend}. Needed unless the id is a built-in one."""
    when: When | None = None
    required: bool | None = None
    """False: a suggestion that never holds the check. An override keeps the built-in item's setting."""
    checks: Many[NamePattern] = ()
    """Patterns for CI jobs that must pass on the head. May hold {arch}."""
    workflow: WorkflowFile | None = None
    """The workflow file that `verify` dispatches."""
    inputs: dict[str, bool | int | float | str] = {}  # noqa: RUF012
    """The workflow's inputs. Values may hold {arch}, {sha}, {pr} and {key}."""
    archs: dict[Id, Text] = {}  # noqa: RUF012
    """Architecture -> the workflow's own name for it."""
    then: FollowOn | None = None
    ciflow: Annotated[str, AfterValidator(_ciflow_name)] | None = None
    """The X of the ciflow/X label and tag that start the proof."""
    approval: Many[Person] = ()
    """One of these people, or a member of one of these teams, approves the commit."""
    allow_forks: bool = False
    """Let a writer run a fork's code for this item. Such a run can reach secrets."""
    allow_excused: bool = False
    """Pass although jobs failed, when each failure is broken trunk, flaky, unstable or infrastructure."""


class DescriptionRules(Section):
    sections: Many[Text] = ()
    """Headings of the description that must be filled in."""
    checklist: bool = False
    """Every box in the description must be ticked, apart from those that `pick_one` and `optional_boxes` name."""
    pick_one: Many[NamePattern] = Field(default=(), max_length=50)
    """Patterns for headings under which one ticked box is enough."""
    optional_boxes: Many[NamePattern] = Field(default=(), max_length=50)
    """Patterns for the text of boxes that may stay unticked."""
    exempt_authors: Many[NamePattern] = ()
    """Patterns for the logins whose pull requests need no description, such as `dependabot[bot]`."""
