"""Everything that some events would start, with the workflows that follow through workflow_run."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from cachetools import LRUCache

from bot.config.globs import PatternError
from bot.config.problems import Problem
from bot.workflows.documents import WORKFLOWS_FOLDER, mapping, triggers_of, words
from bot.workflows.events import Event
from bot.workflows.hazards.finder import HazardFinder
from bot.workflows.planned import PlannedJob
from bot.workflows.planner import Planner
from bot.workflows.planning.filters import filter_matches

# GitHub's own limit.
MAX_CHAIN_LENGTH = 3
MAX_CACHED_RUNS = 500


@dataclass(frozen=True, slots=True)
class Consequence:
    workflows: tuple[str, ...]
    # None when they cannot be counted.
    jobs: int | None
    files: frozenset[str]
    # The first thing that may publish, deploy or notify.
    hazard: Problem | None


class Consequences:
    def __init__(self, planner: Planner) -> None:
        self._planner = planner
        self._finder = HazardFinder(planner.files)
        self._searched: LRUCache[tuple[str, Event], tuple[Problem | None, frozenset[str]]] = LRUCache(MAX_CACHED_RUNS)

    def of(self, events: Sequence[Event], only: str | None = None, *, search: bool = True) -> Consequence:
        """A dispatch starts `only` one workflow. Other events start all that listen for them.

        Without `search` the jobs are only counted, which reads no scripts.
        """
        names = [only] if only else self._planner.workflows
        level = [(name, event) for event in events for name in names if self._planner.starts(name, event) is not False]
        started = dict.fromkeys(level)
        for _ in range(MAX_CHAIN_LENGTH):
            level = list(
                dict.fromkeys(after for run in level for after in self._followers(*run) if after not in started)
            )
            started.update(dict.fromkeys(level))
        jobs = [job for name, event in started for job in self._running(name, event)]
        hazard, files = self._first_hazard(started) if search else (None, frozenset())
        return Consequence(
            workflows=tuple(dict.fromkeys(job.workflow for job in jobs)),
            jobs=len(jobs) if all(job.counted for job in jobs) else None,
            files=files,
            hazard=hazard or self._unread([] if only else events),
        )

    def _followers(self, workflow: str, event: Event) -> Iterator[tuple[str, Event]]:
        earlier = self._planner.workflows[workflow]
        branch = event.ref.split("/", 2)[-1] if event.ref else event.head_branch if event.is_pull_request else None
        after = Event("workflow_run", event.default_branch, event.repository, head_branch=branch, started_by=event.name)
        for name in self._planner.workflows:
            settings = mapping(triggers_of(self._planner.document(name) or {}).get("workflow_run"))
            if self._planner.starts(name, after) is not False and _lists(
                words(settings.get("workflows")), earlier.name, workflow
            ):
                yield name, after

    def _running(self, workflow: str, event: Event) -> list[PlannedJob]:
        return [job for job in self._planner.plan(workflow, event).jobs if job.runs is not False]

    def _first_hazard(self, runs: Iterable[tuple[str, Event]]) -> tuple[Problem | None, frozenset[str]]:
        files: frozenset[str] = frozenset()
        for workflow, event in runs:
            if (workflow, event) not in self._searched:
                reachable = self._planner.plan(workflow, event, any_outcome=True).jobs
                routine = self._is_routine(workflow, event)
                self._searched[workflow, event] = self._finder.search(reachable, routine=routine)
            hazard, read = self._searched[workflow, event]
            files |= read | {f"{WORKFLOWS_FOLDER}/{workflow}"}
            if hazard:
                return hazard, files
        return None, files

    def _is_routine(self, workflow: str, event: Event) -> bool:
        """Whether a label starts only jobs that an ordinary push to the pull request starts too."""
        if not event.is_pull_request:
            return False
        labels = tuple(label for label in event.labels or () if label != event.added_label)
        ordinary = self._planner.plan(workflow, replace(event, action=None, added_label=None, labels=labels))
        started = {job.name for job in self._running(workflow, event)}
        return bool(started) and started <= {job.name for job in ordinary.jobs if job.runs}

    def _unread(self, events: Sequence[Event]) -> Problem | None:
        """A workflow that we cannot read may be one that GitHub can."""
        signs = {b"workflow_run", *(b"labeled" if event.is_pull_request else event.name.encode() for event in events)}
        for name in self._planner.workflow_names:
            if name not in self._planner.workflows:
                data = self._planner.files.read(path := f"{WORKFLOWS_FOLDER}/{name}")
                if data is None or any(sign in data for sign in signs):
                    return Problem(path, 1, "this workflow may start too, and it could not be read")
        return None


def _lists(patterns: list[str], name: str, file: str) -> bool:
    try:
        return not patterns or name in patterns or file in patterns or filter_matches(patterns, name)
    except PatternError:
        return True
