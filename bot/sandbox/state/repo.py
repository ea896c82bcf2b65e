"""A repository, which holds all the rest."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, TypeVar

from dulwich.objects import Commit

from bot.sandbox.gitstore.diffs import FileDiff, diff_trees
from bot.sandbox.gitstore.objects import Objects
from bot.sandbox.gitstore.refs import Refs
from bot.sandbox.state.accounts import JSON, Account, Installation
from bot.sandbox.state.ci import Check, Run, Status, Suite, Workflow
from bot.sandbox.state.issues import Comment, Issue, Label, Pull

T = TypeVar("T")

ROLES = ("none", "read", "triage", "write", "maintain", "admin")


@dataclass(eq=False)
class Repo:
    id: int
    owner: Account
    name: str
    objects: Objects = field(repr=False)
    refs: Refs = field(repr=False)
    default_branch: str
    created_at: int
    pushed_at: int
    private: bool = False
    parent: Repo | None = field(default=None, repr=False)
    installation: Installation | None = field(default=None, repr=False)
    roles: dict[Account, str] = field(default_factory=dict, repr=False)
    # By lower-case name.
    labels: dict[str, Label] = field(default_factory=dict, repr=False)
    issues: dict[int, Issue] = field(default_factory=dict, repr=False)
    comments: dict[int, Comment] = field(default_factory=dict, repr=False)
    checks: dict[int, Check] = field(default_factory=dict, repr=False)
    # Suites and statuses are by commit, workflows by file name.
    suites: defaultdict[str, list[Suite]] = field(default_factory=lambda: defaultdict(list), repr=False)
    statuses: defaultdict[str, list[Status]] = field(default_factory=lambda: defaultdict(list), repr=False)
    workflows: dict[str, Workflow] = field(default_factory=dict, repr=False)
    runs: dict[int, Run] = field(default_factory=dict, repr=False)
    # Further fields of its JSON, such as `allow_squash_merge`.
    extra: JSON = field(default_factory=dict, repr=False)
    _diffs: dict[tuple[str | None, str], list[FileDiff]] = field(default_factory=dict, repr=False)
    _extensions: dict[type, Any] = field(default_factory=dict, repr=False)

    @property
    def full_name(self) -> str:
        return f"{self.owner.login}/{self.name}"

    @property
    def url(self) -> str:
        return f"{self.owner.site}/repos/{self.full_name}"

    @property
    def html_url(self) -> str:
        return f"{self.owner.site}/{self.full_name}"

    @property
    def pulls(self) -> list[Pull]:
        return [issue for issue in self.issues.values() if isinstance(issue, Pull)]

    @property
    def open_pulls(self) -> list[Pull]:
        return [pull for pull in self.pulls if pull.closed_at is None]

    def role(self, account: Account) -> str:
        return "admin" if account is self.owner else self.roles.get(account, "none" if self.private else "read")

    def allows(self, account: Account, role: str) -> bool:
        """A custom role counts as write."""
        held = self.role(account)
        return ROLES.index(held if held in ROLES else "write") >= ROLES.index(role)

    def branch(self, name: str) -> str | None:
        return self.refs.all.get(f"refs/heads/{name}")

    def resolve(self, revision: str) -> str | None:
        """The commit that a branch, a tag, a ref or a commit id names."""
        if self.objects.find(revision, Commit):
            return revision
        name = self.default_branch if revision == "HEAD" else revision
        for prefix in ("", "refs/", "refs/heads/", "refs/tags/"):
            if sha := self.refs.all.get(prefix + name):
                return self.objects.peel(sha)
        return self.objects.expand(revision) if len(revision) >= 7 else None

    def diff(self, old: str | None, new: str) -> list[FileDiff]:
        """Between two commits."""
        if (old, new) not in self._diffs:
            old_tree = self.objects.tree_of(old) if old else None
            self._diffs[old, new] = diff_trees(self.objects, old_tree, self.objects.tree_of(new))
        return self._diffs[old, new]

    def extension(self, kind: type[T]) -> T:
        """State that a route module keeps for this repository, made on first use."""
        if kind not in self._extensions:
            self._extensions[kind] = kind()
        found: T = self._extensions[kind]
        return found
