"""Everything that the sandbox remembers. Times are whole seconds since the epoch, as GitHub's are."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from dulwich.objects import Commit

from bot.sandbox.gitstore.diffs import FileDiff, diff_trees
from bot.sandbox.gitstore.objects import Objects
from bot.sandbox.gitstore.refs import Refs

JSON = dict[str, Any]
T = TypeVar("T")

ROLES = ("none", "read", "triage", "write", "maintain", "admin")


@dataclass(eq=False)
class Account:
    id: int
    login: str
    type: str
    # The sandbox's address, from which every URL is made.
    site: str = field(repr=False)
    # For an App's bot account.
    app: App | None = field(default=None, repr=False)

    @property
    def signature(self) -> str:
        return f"{self.login} <{self.id}+{self.login}@users.noreply.github.com>"


@dataclass(eq=False)
class App:
    id: int
    slug: str
    owner: Account
    bot: Account
    permissions: dict[str, str] = field(default_factory=dict)
    events: list[str] = field(default_factory=list)

    @property
    def client_id(self) -> str:
        return f"Iv23li{self.id:014d}"


@dataclass(eq=False)
class Installation:
    id: int
    app: App
    account: Account
    permissions: dict[str, str]
    created_at: int
    repos: list[Repo] = field(default_factory=list, repr=False)
    suspended_at: int | None = None


@dataclass(eq=False)
class Team:
    id: int
    org: Account
    slug: str
    members: list[Account]


@dataclass(eq=False)
class Label:
    id: int
    name: str
    color: str = "ededed"
    description: str | None = None
    archived_at: int | None = None


@dataclass(eq=False)
class Reaction:
    id: int
    user: Account
    content: str
    created_at: int


@dataclass(eq=False)
class Comment:
    id: int
    issue: Issue = field(repr=False)
    user: Account
    body: str
    created_at: int
    updated_at: int
    reactions: list[Reaction] = field(default_factory=list)


@dataclass(eq=False)
class Event:
    id: int
    name: str
    actor: Account
    created_at: int
    commit: str | None
    details: JSON


@dataclass(eq=False)
class Review:
    id: int
    user: Account
    state: str
    body: str
    commit: str
    submitted_at: int
    edited_at: int | None = None


@dataclass(eq=False, kw_only=True)
class Issue:
    id: int
    repo: Repo = field(repr=False)
    number: int
    user: Account
    title: str
    body: str | None
    created_at: int
    updated_at: int
    closed_at: int | None = None
    labels: list[Label] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list, repr=False)
    events: list[Event] = field(default_factory=list, repr=False)
    reactions: list[Reaction] = field(default_factory=list, repr=False)

    @property
    def state(self) -> str:
        return "open" if self.closed_at is None else "closed"

    @property
    def html_url(self) -> str:
        return f"{self.repo.html_url}/{'pull' if isinstance(self, Pull) else 'issues'}/{self.number}"


@dataclass(eq=False, kw_only=True)
class Pull(Issue):
    # None once the fork is deleted.
    head_repo: Repo | None = field(repr=False)
    head_owner: Account
    head_ref: str
    head_sha: str
    base_ref: str
    # As on GitHub, this follows the base branch only when the pull request itself changes.
    base_sha: str
    draft: bool = False
    maintainer_can_modify: bool = False
    # GitHub reports `mergeable: null` until then.
    computing_until: float = 0
    mergeable: bool | None = None
    merge_commit_sha: str | None = None
    # The base and head for which `mergeable` was last worked out.
    tested: tuple[str, str] | None = None
    merged_by: Account | None = None
    reviews: list[Review] = field(default_factory=list, repr=False)
    requested_reviewers: list[Account] = field(default_factory=list)
    requested_teams: list[Team] = field(default_factory=list)
    # Further fields of its JSON, such as `stack`.
    extra: JSON = field(default_factory=dict)

    @property
    def merged(self) -> bool:
        return self.merged_by is not None

    @property
    def commits(self) -> list[str]:
        return self.repo.objects.history(self.head_sha, without=self.base_sha)

    @property
    def files(self) -> list[FileDiff]:
        return self.repo.diff(self.repo.objects.merge_base(self.base_sha, self.head_sha), self.head_sha)


@dataclass(eq=False)
class Suite:
    id: int
    repo: Repo = field(repr=False)
    app: App
    head_sha: str
    head_branch: str | None
    created_at: int
    checks: list[Check] = field(default_factory=list, repr=False)
    run: Run | None = field(default=None, repr=False)

    @property
    def latest(self) -> list[Check]:
        return list(self.run.jobs if self.run else {check.name: check for check in self.checks}.values())


@dataclass(frozen=True)
class Log:
    """A log of about `size` bytes that is made as it is read: `head`, `filler` over and over, then `tail`."""

    head: str | bytes = ""
    filler: str | bytes = "[ 42%] Building CXX object src/CMakeFiles/widgets.dir/widget.cpp.o\n"
    size: int = 0
    tail: str | bytes = ""

    def chunks(self) -> Iterator[bytes]:
        head, filler, tail = (p.encode() if isinstance(p, str) else p for p in (self.head, self.filler, self.tail))
        yield head
        repeats, batch = self.size // len(filler), max(1, 65536 // len(filler))
        for done in range(0, repeats, batch):
            yield filler * min(batch, repeats - done)
        yield tail


@dataclass(eq=False)
class Check:
    """A check run. In the suite of a workflow run it is also that run's job, under the same id."""

    id: int
    suite: Suite = field(repr=False)
    name: str
    started_at: int
    status: str = "queued"
    conclusion: str | None = None
    completed_at: int | None = None
    external_id: str = ""
    details_url: str | None = None
    title: str | None = None
    summary: str | None = None
    text: str | None = None
    annotations: list[JSON] = field(default_factory=list)
    actions: list[JSON] = field(default_factory=list)
    attempt: int = 1
    runner: str | None = None
    # The conclusion of each step, by name.
    steps: dict[str, str] = field(default_factory=dict)
    log: Log | None = field(default=None, repr=False)

    @property
    def buttons(self) -> list[str]:
        return [action["label"] for action in self.actions]


@dataclass(eq=False)
class Status:
    id: int
    context: str
    state: str
    description: str | None
    target_url: str | None
    creator: Account
    created_at: int


@dataclass(eq=False)
class Workflow:
    id: int
    filename: str
    name: str
    created_at: int
    state: str = "active"
    run_count: int = 0

    @property
    def path(self) -> str:
        return f".github/workflows/{self.filename}"


@dataclass(eq=False)
class Attempt:
    number: int
    actor: Account
    started_at: int
    updated_at: int
    status: str = "queued"
    conclusion: str | None = None
    jobs: list[Check] = field(default_factory=list)


@dataclass(eq=False)
class Run:
    id: int
    suite: Suite
    workflow: Workflow
    number: int
    event: str
    title: str
    head_repo: Repo = field(repr=False)
    head_branch: str | None
    inputs: JSON
    attempts: list[Attempt]

    @property
    def repo(self) -> Repo:
        return self.suite.repo

    @property
    def newest(self) -> Attempt:
        return self.attempts[-1]

    @property
    def jobs(self) -> list[Check]:
        return self.newest.jobs

    @property
    def html_url(self) -> str:
        return f"{self.repo.html_url}/actions/runs/{self.id}"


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
