"""The `merge` key."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bot.config.base import Glob, Id, LabelName, Many, NamePattern, Person, Section, Text


class MergeRule(Section):
    """Who may approve which files."""

    name: str | None = None
    paths: Many[Glob] = ()
    """The files that the rule covers. A leading ! excludes."""
    backends: Many[Id] = ()
    """Also covers the files whose path belongs to one of these backends."""
    approvers: Many[Person] = ()
    """One of them approves. By default the owners of `backends`; with no `backends` either, any writer."""
    checks: Many[NamePattern] = ()
    """Patterns for CI jobs that must pass when the rule is used."""

    @model_validator(mode="after")
    def _covers_something(self) -> Self:
        if not self.paths and not self.backends:
            raise ValueError('a rule needs "paths" or "backends"')
        return self


class MergeConfig(Section):
    enabled: bool = False
    """Turn on merge, revert, rebase and cherry-pick."""
    method: Literal["squash", "merge", "rebase"] = "squash"
    delete_branch: bool = False
    """Delete the head branch after the merge, unless another pull request uses it."""
    no_ci: bool = False
    """True: the repository has no CI, so a commit without any can merge."""
    checks: Many[NamePattern] = ()
    """Patterns for CI jobs that must pass before every merge."""
    rules: Many[MergeRule] = ()
    """When given, every changed file needs a rule whose approver has approved."""
    merge_rules: bool = False
    """Also take rules from pytorchbot's `.github/merge_rules.yaml`."""
    blocking_labels: Many[NamePattern] = ()
    """Patterns for labels that keep a pull request from merging."""
    blocking_issue_labels: Many[LabelName] = ()
    """An open issue that has all of these labels stops every merge."""
    up_to_date: bool = False
    """The pull request must contain the tip of its base branch, so that CI tested what will land."""
    max_ci_age_hours: Annotated[int, Field(ge=1, le=100_000)] | None = None
    """Older CI results do not count."""
    timeout_minutes: Annotated[int, Field(ge=1, le=10_080)] = 400
    """How long a merge waits for CI and proof."""
    stable_branch: Text = "viable/strict"
    """What `rebase -s` rebases onto."""
