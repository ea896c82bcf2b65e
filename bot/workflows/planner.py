"""Says what an event would make a repository's workflows do, and which definition a job that ran came from."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from cachetools import LRUCache
from propcache import cached_property

from bot.config.problems import Problem
from bot.workflows.documents import WORKFLOWS_FOLDER, triggers_of
from bot.workflows.events import Event
from bot.workflows.expressions.evaluator import MAX_WORK, WorkMeter
from bot.workflows.files import Files
from bot.workflows.planned import PlannedJob, PlannedRun
from bot.workflows.planning.leaves import planned_job
from bot.workflows.planning.matching import NameMatcher
from bot.workflows.planning.obstacles import ObstacleFinder
from bot.workflows.planning.runs import ExpandedRun
from bot.workflows.planning.sources import Sources
from bot.workflows.planning.tree import LegNode
from bot.workflows.planning.triggers import Trigger, trigger_types
from bot.workflows.workflow import Workflow, describe_workflow, is_workflow_path

MAX_WORKFLOWS = 500
# The plans that one Planner keeps hold at most this many jobs together.
MAX_CACHED_JOBS = 10_000
MAX_CACHED_NAMES = 2000
MAX_TRIED_EVENTS = 8
# For the steps of all of one run's jobs together.
MAX_STEP_WORK = 4 * MAX_WORK

# A job whose event is not given is read as it would run for the first of these that the workflow has.
_USUAL_EVENTS = ("pull_request", "pull_request_target", "merge_group", "push", "workflow_dispatch", "schedule")


class _Plan:
    def __init__(self, run: ExpandedRun) -> None:
        self.run = run
        self.obstacles = ObstacleFinder(run)
        self.size = min(1 + sum(1 for _ in run.leaves()), MAX_CACHED_JOBS)

    def jobs(self, legs: Iterable[LegNode]) -> tuple[PlannedJob, ...]:
        run, meter = self.run, WorkMeter(MAX_STEP_WORK)
        return tuple(
            planned_job(leg, run.starts, run.filters, run.any_outcome, partial(self.obstacles.for_job, leg), meter)
            for leg in legs
        )

    @cached_property
    def planned(self) -> PlannedRun:
        run = self.run
        return PlannedRun(run.path.rpartition("/")[2], run.starts, self.obstacles.for_run(), self.jobs(run.leaves()))


class Planner:
    def __init__(self, files: Files) -> None:
        self._sources = Sources(files)
        self._plans: LRUCache[tuple[str, Event, bool], _Plan] = LRUCache(MAX_CACHED_JOBS, lambda plan: plan.size)
        self._definitions: LRUCache[tuple[str, str, Event | None], tuple[PlannedJob, ...]] = LRUCache(MAX_CACHED_NAMES)

    @property
    def files(self) -> Files:
        return self._sources.files

    @property
    def problems(self) -> tuple[Problem, ...]:
        """Everything that has been found unreadable or past a limit so far."""
        return self._sources.problems

    @cached_property
    def workflow_names(self) -> tuple[str, ...]:
        """The file names of all workflows, readable or not."""
        return tuple(sorted(path.rpartition("/")[2] for path in self.files.paths if is_workflow_path(path)))

    @cached_property
    def workflows(self) -> Mapping[str, Workflow]:
        """Those that can be read, by file name."""
        for name in self.workflow_names[MAX_WORKFLOWS:][:1]:
            self._sources.report(_path(name), 1, f"only the first {MAX_WORKFLOWS} workflows are read")
        documents = {name: self.document(name) for name in self.workflow_names[:MAX_WORKFLOWS]}
        return {name: describe_workflow(document, name) for name, document in documents.items() if document is not None}

    def document(self, workflow: str) -> dict[str, Any] | None:
        """The file as plain data, or None when it is missing or unreadable."""
        return self._sources.document(_path(workflow))

    def plan(self, workflow: str, event: Event, *, any_outcome: bool = False) -> PlannedRun:
        """Jobs and steps that run are taken to succeed. With `any_outcome` they may also fail or be cancelled."""
        plan = self._plan(workflow, event, any_outcome)
        return plan.planned if plan else PlannedRun(workflow, None, None, ())

    def starts(self, workflow: str, event: Event) -> bool | None:
        """The same as `plan(...).starts`, without working out the jobs."""
        document = self.document(workflow)
        return None if document is None else Trigger(self._sources, _path(workflow), document, event).starts()[0]

    def labels(self, workflow: str, event: Event) -> tuple[str, ...]:
        """The labels that the workflow, or one that it calls, tests."""
        plan = self._plan(workflow, event)
        return plan.run.labels if plan else ()

    def definitions(self, workflow: str, shown_name: str, event: Event | None = None) -> tuple[PlannedJob, ...]:
        """The legs that a job with this name may be, with the values in the name put back into a generated matrix."""
        key = (workflow, shown_name, event)
        if key not in self._definitions:
            self._definitions[key] = self._find(workflow, shown_name, event)
        return self._definitions[key]

    def _plan(self, workflow: str, event: Event, any_outcome: bool = False) -> _Plan | None:
        path, document = _path(workflow), self.document(workflow)
        if document is None:
            return None
        key = (path, event, any_outcome)
        if key not in self._plans:
            self._plans[key] = _Plan(ExpandedRun(self._sources, path, document, event, any_outcome=any_outcome))
        return self._plans[key]

    def _find(self, workflow: str, shown_name: str, event: Event | None) -> tuple[PlannedJob, ...]:
        best: tuple[PlannedJob, ...] = ()
        best_rank = (-1.0, False)
        for candidate in self._events(workflow, event):
            plan = self._plan(workflow, candidate)
            score, legs = NameMatcher(plan.run, shown_name).best() if plan else (0, [])
            rank = (score, any(leg.runs is not False for leg in legs))
            if plan and legs and rank > best_rank:
                best, best_rank = plan.jobs(legs), rank
            if best and (event or best_rank[1]):
                break
        return best

    def _events(self, workflow: str, event: Event | None) -> Iterator[Event]:
        if event:
            yield event
            # The labels may have changed since the run started.
            yield replace(event, labels=None, draft=None, changed=None, inputs=None)
            return
        triggers = triggers_of(self.document(workflow) or {})
        names = [name for name in _USUAL_EVENTS if name in triggers] + [
            one for one in triggers if one not in _USUAL_EVENTS
        ]
        for name in names[:MAX_TRIED_EVENTS]:
            if name == "workflow_dispatch":
                yield Event(name)
            labelled = (
                "labeled" in (types := trigger_types(self.document(workflow) or {}, name))
                and "synchronize" not in types
            )
            yield Event(name, action="labeled" if labelled else None, labels=None, inputs=None)


def _path(workflow: str) -> str:
    return f"{WORKFLOWS_FOLDER}/{workflow.rpartition('/')[2]}"
