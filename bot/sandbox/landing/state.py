"""What the sandbox remembers about landing, for one repository."""

from dataclasses import dataclass, field

from bot.sandbox.state import JSON, Account, Pull, Repo


@dataclass(frozen=True)
class Protection:
    """A protected branch takes no push, only merges."""

    # Check runs and statuses that must have passed.
    checks: tuple[str, ...] = ()
    approvals: int = 0
    merge_queue: bool = False
    # Classic protection does not show among a branch's rules.
    classic: bool = False


@dataclass(eq=False)
class NativeStack:
    id: int
    number: int
    base: str
    created_at: int
    # Bottom first.
    pulls: list[Pull]


@dataclass(eq=False)
class AsyncMerge:
    pull: Pull
    actor: Account
    fields: JSON
    result: JSON


@dataclass
class Landing:
    protections: dict[str, Protection] = field(default_factory=dict)
    # In order, each with the head that it joined with.
    queue: dict[Pull, str] = field(default_factory=dict)
    stacks: list[NativeStack] = field(default_factory=list)
    async_merges: dict[str, AsyncMerge] = field(default_factory=dict)


def protection_of(repo: Repo, branch: str) -> Protection | None:
    return repo.extension(Landing).protections.get(branch)


def stack_of(pull: Pull) -> NativeStack | None:
    return next((stack for stack in pull.repo.extension(Landing).stacks if pull in stack.pulls), None)


def has_queue(pull: Pull) -> bool:
    stack = stack_of(pull)
    protection = protection_of(pull.repo, stack.base if stack else pull.base_ref)
    return protection is not None and protection.merge_queue
