"""The `checklist` and `description` keys."""

from bot.config.base import Glob, Many, Person, Section


class When(Section):
    """Every condition that is given must hold."""

    backends: Many[str] = ()
    """One of these backends is direct or mentioned."""
    paths: Many[Glob] = ()
    """A changed file matches. A leading ! excludes."""
    base: Many[Glob] = ()
    """The base branch matches."""


class FollowOn(Section):
    """A run that the item's workflow starts."""

    workflow: str
    title: str = "*"
    """A pattern for the run's title, with * and the placeholders of `inputs`."""
    jobs: Many[str] = ()
    """Patterns for the jobs that must pass."""
    within_minutes: int = 60
    """How long after its parent ends it may take to appear."""


class ItemConfig(Section):
    id: str
    text: str | None = None
    """What reviewers read. May hold {arch} and {backend}. Needed unless the id is a built-in one."""
    when: When | None = None
    required: bool | None = None
    checks: Many[str] = ()
    """Patterns for CI jobs that must pass on the head. May hold {arch}."""
    workflow: str | None = None
    """The workflow file that `verify` dispatches."""
    inputs: dict[str, bool | int | float | str] = {}  # noqa: RUF012
    """The workflow's inputs. Values may hold {arch}, {sha}, {pr} and {key}."""
    archs: dict[str, str] = {}  # noqa: RUF012
    """Architecture -> the workflow's own name for it."""
    then: FollowOn | None = None
    ciflow: str | None = None
    """The X of the ciflow/X label and tag that start the proof."""
    approval: Many[Person] = ()
    """One of these people, or a member of one of these teams, approves the commit."""
    allow_forks: bool = False
    """Let a writer run a fork's code for this item. Such a run can reach secrets."""
    allow_excused: bool = False
    """Pass although jobs failed, when each failure is broken trunk, flaky, unstable or infrastructure."""


class DescriptionRules(Section):
    sections: Many[str] = ()
    """Headings of the description that must be filled in."""
    checklist: bool = False
    """Every box in the description must be ticked."""
