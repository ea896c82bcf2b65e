"""Draws each round's events from the seed and from what the fault-free world shows.

A pull request's events in one round come seconds apart, and the bot may see them late, together or in any order.
They are drawn so that one result alone is right. A merge that is asked for just before a push, for one, may rightly
go either way, and is left out.
"""

import itertools
import random

from benchmarks.faults import events
from benchmarks.faults.events import Event, command, on_pull, runs_of
from benchmarks.faults.project import PLAIN_LABELS, SOURCES, UNTOUCHED_BACKEND_LABEL
from bot.sandbox.driver.pull import PullHandle
from bot.sandbox.driver.repo import RepoHandle
from bot.sandbox.driver.runs import RunHandle

DONE = ("passed", "waived")
# A pull request is reworked for about this many rounds, and then steered toward its merge.
ROUNDS_OF_REWORK = 6


class Script:
    def __init__(self, seed: int, repo: RepoHandle, open_pulls: int, rounds_of_rework: int = ROUNDS_OF_REWORK) -> None:
        self._random = random.Random(seed)
        self._repo, self._open_pulls, self._rounds_of_rework = repo, open_pulls, rounds_of_rework
        self._serials = itertools.count(1)
        self._rework_left: dict[int, int] = {}
        # Pull requests that get no more events.
        self.retired: set[int] = set()

    def next_round(self, stories: list[list[Event]]) -> list[Event]:
        pulls = [pull for pull in self._repo.pulls if pull.state == "open" and pull.number not in self.retired]
        first = len(self._repo.pulls) + 1
        openings = [self._opening(number) for number in range(first, first + self._open_pulls - len(pulls))]
        return self._interleave([openings, *map(self._burst, pulls), *stories])

    def last_round(self) -> list[Event]:
        """Every run ends, so that nothing is left out of the last comparison."""
        pulls = (pull for pull in self._repo.pulls if pull.number not in self.retired)
        return [event for pull in pulls for event in self._endings(pull, 1)]

    def _interleave(self, bursts: list[list[Event]]) -> list[Event]:
        turns = [iter(burst) for burst in bursts]
        order = [turn for turn, burst in zip(turns, bursts, strict=True) for _ in burst]
        self._random.shuffle(order)
        return [next(turn) for turn in order]

    def _chance(self, odds: float) -> bool:
        return self._random.random() < odds

    def _burst(self, pull: PullHandle) -> list[Event]:
        if "merging" in pull.labels:
            return [self._while_merging(pull)]
        self._rework_left[pull.number] -= 1
        return self._rework(pull) if self._rework_left[pull.number] >= 0 else self._toward_merge(pull)

    def _rework(self, pull: PullHandle) -> list[Event]:
        burst = self._backend_label(pull) if self._chance(0.1) else []
        if self._chance(0.3):
            if not burst and self._chance(0.5):
                burst.append(self._overtaken_command(pull))
            burst += [self._push(pull) for _ in range(self._random.choice((1, 1, 2)))]
            burst += [events.starting_ci(pull.number)] if self._chance(0.7) else []
        elif not self._has_ci(pull):
            burst.append(events.starting_ci(pull.number))
        elif not burst and self._chance(0.3):
            return [*self._tick(pull), *self._endings(pull, 0.5), self._aside(pull)]
        burst += self._endings(pull, 0.5, failing=0.35)
        burst += [self._aside(pull)] if self._chance(0.6) else []
        return [*burst, self._command(pull)]

    def _toward_merge(self, pull: PullHandle) -> list[Event]:
        number, states = pull.number, {item.id: item.state for item in pull.items.values() if item.required}
        if not self._has_ci(pull):
            return [events.starting_ci(number), self._review(pull, "approved")]
        burst = self._endings(pull, 0.5, failing=0.1)
        left = [item for item, state in states.items() if state not in (*DONE, "running")]
        if "notes" in left:
            return [*self._tick(pull), *burst]
        if {"release", "wheels"} & set(left):
            return [*burst, command(number, "verify")]
        if any(run.conclusion in ("failure", "cancelled") and run.head_sha == pull.head for run in self._ci(pull)):
            return [*burst, command(number, "rerun failed")]
        if left:
            return [*burst, *(command(number, f"waive {item} no hardware") for item in left)]
        return [*burst, self._review(pull, "approved"), command(number, "merge")]

    def _while_merging(self, pull: PullHandle) -> Event:
        """One event a round, since any of them may settle the merge."""
        endings = self._endings(pull, 1, failing=0.15)
        if endings and self._chance(0.8):
            return self._random.choice(endings)
        return command(pull.number, "cancel") if self._chance(0.6) else self._push(pull)

    def _command(self, pull: PullHandle) -> Event:
        item = self._random.choice([*pull.items, "notes"])
        dispatched = any(run.event == "workflow_dispatch" and not run.conclusion for run in self._runs(pull))
        weights = {
            "verify": 6,
            "cancel": 6 if dispatched else 0.5,
            "rerun": 1,
            "rerun failed": 2,
            f"waive {item} no hardware": 1.5,
            f"require {self._random.choice(('cuda', 'rocm', 'release', 'wheels'))}": 1,
            f'require "Benchmark {self._random.randrange(2)}"': 0.5,
            f"label {self._random.choice(PLAIN_LABELS[:2])}": 2,
            f"unlabel {self._random.choice(PLAIN_LABELS[:2])}": 1,
            "help": 1.5,
            "merge": 0.7,
        }
        return command(pull.number, self._random.choices(list(weights), list(weights.values()))[0])

    def _overtaken_command(self, pull: PullHandle) -> Event:
        """A push follows at once, so it must run on the old head or be refused."""
        item = self._random.choice([*pull.items, "notes"])
        choices = [command(pull.number, f"waive {item} no hardware"), *self._tick(pull)]
        return self._random.choice(choices)

    def _tick(self, pull: PullHandle) -> list[Event]:
        boxes = [item.id for item in pull.items.values() if item.text.startswith("- [")]
        wanted = ["notes"] if "notes" in boxes and not pull.item("notes").ticked else boxes
        return [events.flipping(pull.number, self._random.choice(wanted))] if wanted else []

    def _aside(self, pull: PullHandle) -> Event:
        number, label = pull.number, PLAIN_LABELS[2]
        title = f"{self._random.choice(('', '[ROCm] ', '[CUDA] '))}Change {number}"
        change_label = PullHandle.remove_label if label in pull.labels else PullHandle.add_label
        choices = [
            on_pull("edit", number, title, lambda twin: twin.edit(title=title)),
            on_pull("label by hand", number, label, lambda twin: change_label(twin, label)),
            self._review(pull, self._random.choice(("approved", "approved", "changes_requested"))),
        ]
        return self._random.choice(choices)

    def _backend_label(self, pull: PullHandle) -> list[Event]:
        label = self._random.choice([UNTOUCHED_BACKEND_LABEL, *sorted(pull.labels - set(PLAIN_LABELS))])
        change_label = PullHandle.remove_label if label in pull.labels else PullHandle.add_label
        return [on_pull("label by hand", pull.number, label, lambda twin: change_label(twin, label))]

    def _review(self, pull: PullHandle, state: str) -> Event:
        return on_pull("review", pull.number, state, lambda twin: twin.review(state))

    def _opening(self, number: int) -> Event:
        self._rework_left[number] = self._random.randint(0, 2 * self._rounds_of_rework)
        return events.opening(number, self._change(number, list(SOURCES)[:2]) | self._change(number, list(SOURCES)))

    def _push(self, pull: PullHandle) -> Event:
        files, force = self._change(pull.number, list(SOURCES)), self._chance(0.4)
        others = sorted({file.path for file in pull.record.files} - set(files))
        gone = self._random.choice(others) if others and self._chance(0.3) else None

        async def play(twin: PullHandle) -> None:
            is_there = any(file.path == gone for file in twin.record.files)
            await twin.push(files | ({str(gone): None} if is_there else {}), force)

        return on_pull("force-push" if force else "push", pull.number, f"{' '.join(files)} without {gone}", play)

    def _change(self, number: int, paths: list[str]) -> dict[str, str | None]:
        path = self._random.choice(paths)
        return {path.format(number): SOURCES[path].format(next(self._serials))}

    def _endings(self, pull: PullHandle, odds: float, failing: float = 0) -> list[Event]:
        going = [run for run in self._runs(pull) if not run.conclusion and self._chance(odds)]
        return [
            events.ending_run(pull.number, run, next(self._serials) if self._chance(failing) else None) for run in going
        ]

    def _runs(self, pull: PullHandle) -> list[RunHandle]:
        return runs_of(self._repo, pull.number)

    def _ci(self, pull: PullHandle) -> list[RunHandle]:
        return [run for run in self._runs(pull) if run.event == "pull_request"]

    def _has_ci(self, pull: PullHandle) -> bool:
        return any(run.head_sha == pull.head for run in self._ci(pull))
