"""Everything that some events would start, with the workflows that follow through workflow_run."""

from collections.abc import Iterator, Sequence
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
        self._runs: LRUCache[tuple[str, Event], Consequence] = LRUCache(MAX_CACHED_RUNS)

    def of(self, events: Sequence[Event], only: str | None = None) -> Consequence:
        """A dispatch starts `only` one workflow. Other events start all that listen for them."""
        names = [only] if only else self._planner.workflows
        level = [(name, event) for event in events for name in names if self._planner.starts(name, event) is not False]
        started = dict.fromkeys(level)
        for _ in range(MAX_CHAIN_LENGTH):
            level = list(
                dict.fromkeys(after for run in level for after in self._followers(*run) if after not in started)
            )
            started.update(dict.fromkeys(level))
        runs = [self._run(name, event) for name, event in started]
        counts = [run.jobs for run in runs]
        return Consequence(
            workflows=tuple(dict.fromkeys(name for run in runs for name in run.workflows)),
            jobs=None if None in counts else sum(count or 0 for count in counts),
            files=frozenset().union(*(run.files for run in runs)),
            hazard=next((run.hazard for run in runs if run.hazard), None) or self._unread([] if only else events),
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

    def _run(self, workflow: str, event: Event) -> Consequence:
        if (workflow, event) not in self._runs:
            jobs = [job for job in self._planner.plan(workflow, event).jobs if job.runs is not False]
            reachable = self._planner.plan(workflow, event, any_outcome=True).jobs
            hazard, files = self._finder.search(reachable, routine=self._is_routine(workflow, event, jobs))
            self._runs[workflow, event] = Consequence(
                workflows=(workflow,) if jobs or hazard else (),
                jobs=len(jobs) if all(job.counted for job in jobs) else None,
                files=files | {f"{WORKFLOWS_FOLDER}/{workflow}"},
                hazard=hazard,
            )
        return self._runs[workflow, event]

    def _is_routine(self, workflow: str, event: Event, jobs: list[PlannedJob]) -> bool:
        """Whether a label starts only jobs that an ordinary push to the pull request starts too."""
        if not event.is_pull_request:
            return False
        labels = tuple(label for label in event.labels or () if label != event.added_label)
        ordinary = self._planner.plan(workflow, replace(event, action=None, added_label=None, labels=labels))
        return bool(jobs) and {job.name for job in jobs} <= {job.name for job in ordinary.jobs if job.runs}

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
