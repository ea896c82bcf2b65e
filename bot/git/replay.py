"""Moving a change from one commit to another: the core of rebase, cherry-pick and revert."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from bot.errors import UserError
from bot.git.confined import LimitExceeded
from bot.git.workspace import GitCommit, Workspace, failure, object_id

MAX_COMMITS = 250
_PATCH = ("diff-tree", "-r", "--patch", "--no-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none")
# Blob ids and line numbers are all that a rebase may change in a diff.
_POSITIONS = re.compile(rb"^(?:index [0-9a-f]+\.\.[0-9a-f]+|@@ [^\n]*)", re.MULTILINE)


class Conflict(UserError):
    def __init__(self, files: Iterable[str]) -> None:
        self.files = tuple(files)
        super().__init__(f"conflict in {', '.join(self.files)}")


class MergesHoldChanges(UserError):
    """The branch's merge commits hold changes of their own, which a rebase would lose."""


class Span(NamedTuple):
    """The change from one commit or tree to another."""

    start: str
    end: str


async def apply(workspace: Workspace, change: Span, onto: str) -> str:
    """The tree that a three-way merge of the change gives. All three arguments are trees."""
    if change.start == onto:
        return change.end
    # Before git 2.40, merge-tree cannot be told its base, so we make a small history with only that base.
    base = await workspace.make_commit(change.start, [], "base\n")
    sides = [await workspace.make_commit(tree, [base], "side\n") for tree in (onto, change.end)]
    output = await workspace.run("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", *sides)
    if output.status == 129:
        raise LimitExceeded("the server needs git 2.38 or newer")
    if output.status > 1 or not output.stdout:
        raise failure(output)
    tree, *files = output.stdout.decode(errors="replace").rstrip("\0").split("\0")
    if output.status:
        raise Conflict(files)
    return tree


async def trees(workspace: Workspace, *commits: str) -> list[str]:
    listing = await workspace.git("rev-parse", *(f"{object_id(commit)}^{{tree}}" for commit in commits))
    return listing.decode().split()


async def pick(workspace: Workspace, change: Span, onto: str, message: str, author: str | None = None) -> str | None:
    """A new commit on `onto` that makes the change; None when `onto` already has it."""
    start, end, tip = await trees(workspace, *change, onto)
    tree = await apply(workspace, Span(start, end), tip)
    return None if tree == tip else await workspace.make_commit(tree, [onto], message, author)


async def pick_all(
    workspace: Workspace,
    commits: Iterable[GitCommit],
    onto: str,
    message: Callable[[GitCommit], str] = lambda commit: commit.message,
) -> str:
    """Authors are kept, and commits that become empty are dropped."""
    for commit in commits:
        onto = await pick(workspace, Span(commit.parents[0], commit.id), onto, message(commit), commit.author) or onto
    return onto


async def rebase(workspace: Workspace, head: str, base: str, onto: str) -> str:
    """Replays only the commits that `base` lacks, so none that came in by merging it."""
    commits = await workspace.log(head, [base, onto], limit=MAX_COMMITS + 1)
    if len(commits) > MAX_COMMITS or not all(commit.parents for commit in commits):
        raise LimitExceeded(f"it has more than {MAX_COMMITS} commits, or a history of its own")
    ordinary = [commit for commit in commits if len(commit.parents) == 1]
    if commits and ordinary == commits and commits[0].parents[0] == onto:
        return head
    rebased = await pick_all(workspace, ordinary, onto)
    if ordinary != commits:
        start, end, tip, result = await trees(workspace, *await span_of(workspace, base, head), onto, rebased)
        if await apply(workspace, Span(start, end), tip) != result:
            raise MergesHoldChanges
    return rebased


async def span_of(workspace: Workspace, base: str, head: str) -> Span:
    """What a pull request's diff shows."""
    start = await workspace.merge_base(base, head)
    if start is None:
        raise LimitExceeded("it shares no history with its base")
    return Span(start, head)


async def same_change(workspace: Workspace, one: Span, other: Span) -> bool:
    """Whether the two diffs are identical but for line numbers: context, whitespace, modes and binaries included."""
    start, end, other_start, other_end = await trees(workspace, *one, *other)
    if start == other_start:
        return end == other_end
    try:
        # Equal patch text is not enough: it hides binary contents, and the same hunk could apply in two places.
        if await apply(workspace, Span(start, end), other_start) != other_end:
            return False
    except Conflict:
        return False
    patches = [_POSITIONS.sub(b"", await workspace.git(*_PATCH, *span)) for span in (one, other)]
    return patches[0] == patches[1]
