"""What a test does to set landing up: protect a branch, run its merge queue, open a stack."""

from collections.abc import Mapping, Sequence

from bot.sandbox.driver.pull import PullHandle
from bot.sandbox.driver.repo import RepoHandle
from bot.sandbox.gitstore.edits import Files, apply_files
from bot.sandbox.landing import merges
from bot.sandbox.landing.state import Landing, NativeStack, Protection

# Each member's title and files, bottom first.
Members = Mapping[str, Files]


def protect(repo: RepoHandle, protection: Protection, branch: str = "main") -> None:
    repo.state.extension(Landing).protections[branch] = protection


def is_queued(pull: PullHandle) -> bool:
    return pull.record in merges.queue_of(pull.record)


async def finish_in_queue(pull: PullHandle, passed: bool = True) -> None:
    """The merge group's checks end: the queue squashes the pull request, or drops it."""
    actor = pull.github.account("github-merge-queue[bot]", "Bot")
    async with pull.world.action():
        merges.dequeue(pull.github, pull.record, actor, "MERGE" if passed else "CI_FAILURE")
        if passed:
            merges.merge(pull.github, pull.record, {"merge_method": "squash"}, actor)


async def open_native_stack(repo: RepoHandle, members: Members) -> list[PullHandle]:
    pulls: list[PullHandle] = []
    for title, files in members.items():
        pulls.append(await repo.open_pr(files, title, base=pulls[-1].branch if pulls else None))
    await stack_up(repo, pulls)
    return pulls


async def stack_up(repo: RepoHandle, pulls: Sequence[PullHandle]) -> None:
    stacks, github = repo.state.extension(Landing).stacks, repo.github
    async with repo.world.action():
        stack = NativeStack(
            github.new_id(), len(stacks) + 1, pulls[0].base, github.now(), [one.record for one in pulls]
        )
        stacks.append(stack)
        shared = {"base": {"ref": stack.base, "sha": repo.sha(stack.base)}, "id": stack.id, "number": stack.number}
        for position, pull in enumerate(stack.pulls, 1):
            pull.extra["stack"] = {**shared, "size": len(pulls), "position": position}
            github.issues.announce(pull, "stacked", repo.author)


async def open_ghstack(repo: RepoHandle, members: Members, body: str = "", direct: bool = False) -> list[PullHandle]:
    """As ghstack lays it out: each pull request is `head` against `base`, and `orig` holds the commits that land.

    With `direct` there is no `base`: a member targets the `head` below it, and the lowest targets the default branch.
    """
    github, state, author = repo.github, repo.state, repo.author
    first = len(state.issues) + 1
    numbers = range(first, first + len(members))
    trunk = parent = head = repo.sha()
    below = state.default_branch

    def commit(tree: str, on: str, message: str) -> str:
        return state.objects.add_commit(tree, [on], message, author.signature, github.now())

    for number, (title, files) in zip(numbers, members.items(), strict=True):
        # The number in a branch's name is ghstack's own, not the pull request's.
        prefix, tree = f"gh/{author.login}/{number + 100}", apply_files(state.objects, parent, files)
        base = (
            trunk if parent == trunk else commit(state.objects.tree_of(parent), trunk, "Update\n\n[ghstack-poisoned]")
        )
        trailers = f"ghstack-source-id: {tree}\nPull Request resolved: {repo.url}/pull/{number}"
        parent = commit(tree, parent, f"{title}\n\n{trailers}")
        head = commit(tree, head if direct else base, f"{title}\n\n[ghstack-poisoned]")
        for part, sha in (({} if direct else {"base": base}) | {"head": head, "orig": parent}).items():
            github.git.set_ref(state, f"refs/heads/{prefix}/{part}", sha, author)
        rows = [f"* {'__->__ ' if other == number else ''}#{other}" for other in reversed(numbers)]
        listing = "\n".join(["Stack from [ghstack](https://github.com/ezyang/ghstack) (oldest at bottom):", *rows])
        target, below = below if direct else f"{prefix}/base", f"{prefix}/head"
        pull = github.pulls.open(
            state, (state, f"{prefix}/head"), target, title=title, body=f"{listing}\n\n{body}", actor=author
        )
        assert pull.number == number
    async with repo.world.action():
        return [repo.pull(number) for number in numbers]
