"""Each flow from the opening of a pull request to its end. A story yields one round's events at a time.

It reads the fault-free world between rounds, and says so if that world did not get where the story expects.
"""

import itertools
import random
from collections.abc import Callable, Generator, Iterator

from benchmarks.faults import events
from benchmarks.faults.events import Event, command, on_pull, runs_of
from benchmarks.faults.flows import GPU_LABEL, RELEASE_BRANCH
from benchmarks.faults.project import JOBS, SOURCES
from benchmarks.server.result import require
from bot.sandbox.driver.landing import finish_in_queue, is_queued, open_ghstack, open_native_stack
from bot.sandbox.driver.pull import PullHandle
from bot.sandbox.driver.repo import RepoHandle

Story = Iterator[list[Event]]
KERNEL = "src/op_{}.cu"


class Stories:
    """Tells one flow's story again and again. The first telling is the shortest, and later ones take detours."""

    def __init__(self, seed: int, flow: str, repo: RepoHandle) -> None:
        self._random = random.Random(f"{seed} {flow}")
        self._flow, self._repo = flow, repo
        self._serials = itertools.count(1)
        self.told = 0
        self._story = self._begin()

    def next_round(self, *, may_begin: bool) -> list[Event]:
        if burst := next(self._story, None):
            return burst
        if not may_begin:
            return []
        self._story = self._begin()
        return next(self._story)

    def _begin(self) -> Story:
        tellers: dict[str, Callable[[], Story]] = {
            "fork": self._fork,
            "ciflow": self._ciflow,
            "label-route": self._route,
            "tag-route": self._route,
            "dispatch-route": self._route,
            "tested": self._tested,
            "ghstack": self._ghstack,
            "native-stack": self._native_stack,
            "queue": self._queue,
            "rebase": self._rebase,
            "pick-and-revert": self._pick_and_revert,
        }
        yield from tellers[self._flow]()
        self.told += 1

    def _detour(self, odds: float = 0.5) -> bool:
        return self.told > 0 and self._random.random() < odds

    def _expect(self, pull: PullHandle, holds: object, what: str) -> None:
        said = "\n".join(comment.body for comment in pull.comments)
        require(holds, f"without faults, {self._flow} #{pull.number} is not {what}:\n{said}")

    def _expect_passed(self, pull: PullHandle) -> None:
        self._expect(pull, {item.state for item in pull.items.values()} == {"passed"}, "proved")

    def _fork(self) -> Story:
        number = self._next_number
        yield [self._opening(number, from_fork=True), *_approval_and_ci(number)]
        pull = self._repo.pull(number)
        for again in range(1 + self._detour()):
            if again:
                yield [self._push(number), *_approval_and_ci(number)]
            yield [command(number, "verify"), command(number, "verify {head}")]
            yield [*self._endings(number), events.tag_ci(number, "ciflow/h100")]
        self._expect_passed(pull)
        yield from self._merge(pull)

    def _ciflow(self) -> Story:
        number = self._next_number
        yield [self._opening(number), *_approval_and_ci(number)]
        pull = self._repo.pull(number)
        yield [command(number, "verify")]
        if self._detour():
            yield [events.tag_ci(number, "ciflow/h100", finished=False)]
            yield [command(number, self._random.choice(("cancel", "unlabel ciflow/h100")))]
            yield [*self._endings(number), command(number, "verify")]
        yield [self._push(number), *_approval_and_ci(number)]
        # A run that went on after `unlabel` has passed, so `verify` had nothing to start until this push.
        if "ciflow/h100" not in pull.labels:
            yield [command(number, "verify")]
        yield [events.tag_ci(number, "ciflow/h100")]
        self._expect_passed(pull)
        yield from self._merge(pull)

    def _route(self) -> Story:
        number = self._next_number
        yield [self._opening(number, from_fork=self._flow == "label-route" and self._detour())]
        pull = self._repo.pull(number)
        for again in range(1 + self._detour(0.7)):
            if again:
                yield [self._push(number)]
            yield [command(number, "verify cuda {head}")]
            if self._flow == "label-route":
                self._expect(pull, GPU_LABEL in pull.labels, "labelled")
                yield [on_pull("run CI", number, "gpu", lambda twin: twin.run_ci({"gpu": "success"}, "gpu.yml"))]
            else:
                yield self._endings(number, "gpu") or [events.tag_ci(number, "ciflow/gpu")]
            self._expect_passed(pull)
        yield [on_pull("close", number, "", PullHandle.close)]

    def _tested(self) -> Story:
        number = self._next_number
        yield [self._opening(number)]
        pull = self._repo.pull(number)
        yield [command(number, "tested cuda an H100")]
        self._expect_passed(pull)
        yield [self._push(number)]
        yield [command(number, "tested cuda an A100", by="outsider")]
        yield [command(number, "check cuda-tests {head}")]
        self._expect_passed(pull)
        yield [on_pull("close", number, "", PullHandle.close)]

    def _ghstack(self) -> Story:
        pulls = yield from self._stack("ghstack")
        if self._detour():
            yield [command(pulls[-1].number, "rebase")]
            yield [event for pull in pulls for event in self._endings(pull.number)]
        yield [command(pulls[-1].number, "merge")]
        self._expect(pulls[-1], all("Merged" in pull.labels for pull in pulls), "landed")
        if self._detour():
            yield from self._revert(pulls[0])

    def _native_stack(self) -> Story:
        pulls = yield from self._stack("native stack")
        yield [command(pulls[-1].number, "merge")]
        for lowest in range(1, len(pulls)):
            yield [event for pull in pulls[lowest:] for event in self._endings(pull.number)]
        self._expect(pulls[-1], all(pull.merged for pull in pulls), "merged")

    def _stack(self, kind: str) -> Generator[list[Event], None, list[PullHandle]]:
        numbers = range(self._next_number, self._next_number + 2 + self._detour())
        members = {f"Change {number}": self._change(number) for number in numbers}
        open_stack = open_ghstack if kind == "ghstack" else open_native_stack
        opening = Event(f"open {kind}", numbers[0], "", lambda repo: open_stack(repo, members))
        yield [opening, *(event for number in numbers for event in _approval_and_ci(number)), self._trunk(numbers[0])]
        return [self._repo.pull(number) for number in numbers]

    def _queue(self) -> Story:
        number = self._next_number
        yield [self._opening(number), *_approval_and_ci(number)]
        pull = self._repo.pull(number)
        yield [command(number, "merge")]
        if self._detour(0.7):
            dropped = on_pull("queue drops it", number, "", lambda twin: finish_in_queue(twin, passed=False))
            yield [self._random.choice([dropped, command(number, "cancel"), self._push(number)])]
            yield _approval_and_ci(number)
            yield [command(number, "merge")]
        self._expect(pull, is_queued(pull), "queued")
        yield [on_pull("merge group", number, "", PullHandle.merge_group)]
        yield [on_pull("queue merges it", number, "", finish_in_queue)]
        self._expect(pull, any(reply.body.startswith("**Merged**") for reply in pull.comments), "said to be merged")

    def _rebase(self) -> Story:
        number = self._next_number
        yield [self._opening(number, from_fork=self._detour()), *_approval_and_ci(number), self._trunk(number)]
        pull = self._repo.pull(number)
        first = pull.head
        yield [command(number, "rebase")]
        self._expect(pull, pull.head != first, "rebased")
        yield [*self._endings(number), self._trunk(number)]
        yield [command(number, "merge -r")]
        yield self._endings(number)
        self._expect(pull, pull.merged, "merged")

    def _pick_and_revert(self) -> Story:
        number = self._next_number
        yield [self._opening(number), *_approval_and_ci(number)]
        pull, pick = self._repo.pull(number), [command(number, f"cherry-pick --onto {RELEASE_BRANCH}")]
        merge = [command(number, "merge")]
        yield from (pick, merge) if self._detour() else (merge, pick)
        self._expect(pull, pull.merged and self._repo.pulls[-1].base == RELEASE_BRANCH, "picked")
        yield from self._revert(pull)

    def _revert(self, pull: PullHandle) -> Story:
        number = self._next_number
        yield [command(pull.number, "revert -m it broke trunk -c nosignal")]
        self._expect(pull, "Reverted" in pull.labels, "reverted")
        if self._detour():
            yield _approval_and_ci(number)
            yield from self._merge(self._repo.pull(number))

    def _merge(self, pull: PullHandle) -> Story:
        yield [command(pull.number, "merge")]
        self._expect(pull, pull.merged, "merged")

    @property
    def _next_number(self) -> int:
        return len(self._repo.pulls) + 1

    def _change(self, number: int) -> dict[str, str]:
        return {KERNEL.format(number): SOURCES[KERNEL].format(next(self._serials))}

    def _opening(self, number: int, from_fork: bool = False) -> Event:
        files, by = self._change(number), "contributor" if from_fork else "author"

        async def play(repo: RepoHandle) -> None:
            await repo.open_pr(files, f"Change {number}", by=repo.user(by))

        return Event("open from a fork" if from_fork else "open", number, "", play)

    def _push(self, number: int) -> Event:
        files, force = self._change(number), self._detour()
        return on_pull("force-push" if force else "push", number, "", lambda twin: twin.push(files, force))

    def _trunk(self, number: int) -> Event:
        files = {"trunk.txt": f"{next(self._serials)}\n"}
        return Event("commit to trunk", number, "", lambda repo: repo.commit(files))

    def _endings(self, number: int, job: str = "build") -> list[Event]:
        return [events.ending_run(number, run, None, job) for run in runs_of(self._repo, number) if not run.conclusion]


def _approval_and_ci(number: int) -> list[Event]:
    passing = on_pull("run CI", number, "", lambda twin: twin.run_ci(dict.fromkeys(JOBS, "success")))
    return [on_pull("review", number, "approved", PullHandle.review), passing]
