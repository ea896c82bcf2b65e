"""A pull request and its conversation, as read from GitHub. Times are seconds since the epoch."""

from dataclasses import dataclass
from enum import IntEnum

import msgspec


class Account(msgspec.Struct, frozen=True):
    id: int
    login: str
    # "User", "Bot" or "Organization".
    type: str = "User"

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot"


# GitHub reports a deleted account as null.
GHOST = Account(0, "ghost")


@dataclass(frozen=True, slots=True)
class AppIdentity:
    id: int
    slug: str

    @property
    def login(self) -> str:
        return f"{self.slug}[bot]"

    def is_self(self, account: Account) -> bool:
        return account.is_bot and account.login.lower().removesuffix("[bot]") == self.slug.lower()


@dataclass(frozen=True, slots=True)
class NativeStack:
    number: int
    position: int
    size: int
    base: str


@dataclass(frozen=True, slots=True)
class PullRequest:
    number: int
    node_id: str
    url: str
    title: str
    body: str
    author: Account
    open: bool
    draft: bool
    merged: bool
    head_sha: str
    head_ref: str
    # None once the fork is deleted.
    head_repository: str | None
    from_fork: bool
    maintainer_can_modify: bool
    base_sha: str
    base_ref: str
    default_branch: str
    repository_url: str
    labels: tuple[str, ...]
    commits: int
    changed_files: int
    comments: int
    created_at: float
    updated_at: float
    closed_at: float | None
    # None while GitHub is still computing it.
    mergeable: bool | None
    merge_commit_sha: str | None
    stack: NativeStack | None


@dataclass(frozen=True, slots=True)
class Comment:
    id: int
    author: Account
    body: str
    url: str
    created_at: float
    updated_at: float
    app_id: int | None


@dataclass(frozen=True, slots=True)
class IssueEvent:
    id: int
    # labeled, unlabeled, head_ref_force_pushed, base_ref_changed, closed, ...
    event: str
    actor: Account
    at: float
    label: str | None = None
    commit: str | None = None
    app_id: int | None = None


@dataclass(frozen=True, slots=True)
class Review:
    id: int
    author: Account
    # APPROVED, CHANGES_REQUESTED, COMMENTED, DISMISSED or PENDING.
    state: str
    commit: str | None
    body: str
    url: str
    at: float


@dataclass(frozen=True, slots=True)
class Label:
    name: str
    color: str = "ededed"
    description: str = ""
    archived: bool = False


class Role(IntEnum):
    """A person's access to a repository. Maintainers count as WRITE."""

    READ = 0
    TRIAGE = 1
    WRITE = 2
    ADMIN = 3
