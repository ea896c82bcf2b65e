"""The ways to start a backend's CI for a pull request, and whether each is safe to take unasked."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal
from weakref import WeakKeyDictionary

from bot.config.problems import Problem, quoted
from bot.workflows.documents import WORKFLOWS_FOLDER, line_of, triggers_of
from bot.workflows.events import PULL_REQUEST_EVENTS, Event
from bot.workflows.hazards.consequences import Consequences
from bot.workflows.planned import PlannedJob
from bot.workflows.reader import CiReader
from bot.workflows.readings import JobLevel
from bot.workflows.workflow import Workflow

RouteKind = Literal["label", "tag", "dispatch"]

# For each workflow.
MAX_ROUTE_LABELS = 24

_KINDS = ("label", "tag", "dispatch")
_CIFLOW = "ciflow/"
# These workflows run the backend's code too, but a maintainer who asks for its CI means the ordinary one.
_SIDELINE = re.compile("bench|perf|release|wheel")
_CONSEQUENCES: WeakKeyDictionary[CiReader, Consequences] = WeakKeyDictionary()


@dataclass(frozen=True, slots=True)
class Route:
    kind: RouteKind
    # The workflow that has the backend's jobs.
    workflow: str
    # For a tag, this is the label ciflow/X, and the tag is ciflow/X/NUMBER.
    label: str = ""
    # For a dispatch, over the defaults.
    inputs: tuple[tuple[str, str], ...] = ()
    # The most that it gives the backend.
    level: JobLevel = JobLevel.BUILT
    # The architectures of each of the backend's jobs that it starts.
    archs: tuple[frozenset[str], ...] = ()
    # How many jobs it starts at most, over every workflow that it starts. None when they cannot be counted.
    jobs: int | None = None
    workflows: tuple[str, ...] = ()
    # The workflows, actions and scripts that this judgement rests on.
    files: frozenset[str] = frozenset()
    # It is empty when the route is safe. Otherwise it is the cause, as "file:line: text".
    refusal: str = ""


def find_routes(
    reader: CiReader, backend: str, pull: Event, workflow: str | None = None, among: Collection[str] | None = None
) -> tuple[Route, ...]:
    """Best first. Without `workflow`, only workflows that already run on some pull requests are considered.

    `among` narrows the search to these workflows. All that a route would start is still judged.
    """
    known = {name: one for name, one in reader.planner.workflows.items() if among is None or name in among}
    chosen = [one for name, one in known.items() if name == workflow or (workflow is None and _runs_on_pulls(one))]
    finder = _RouteFinder(reader, backend, pull, asked=workflow is not None)
    routes = [route for one in chosen for route in finder.routes(one)]
    return tuple(sorted(routes, key=_rank))


def hazard_of(reader: CiReader, route: Route, pull: Event) -> str:
    """What a route that was found in other files would set off in these. Empty when that is nothing."""
    return _RouteFinder(reader, "", pull, asked=False).hazard_of(route)


def _runs_on_pulls(workflow: Workflow) -> bool:
    return any(name in workflow.triggers for name in PULL_REQUEST_EVENTS) or bool(_ciflow_labels(workflow))


def _ciflow_labels(workflow: Workflow) -> list[str]:
    labels = (tag.rpartition("/")[0] for tag in workflow.push_tags)
    return [label for label in labels if label.startswith(_CIFLOW) and not set(label) & set("*?+[!")]


def _rank(route: Route) -> tuple[object, ...]:
    size = (route.jobs is None, route.jobs or 0)
    kind = (_KINDS.index(route.kind), bool(_SIDELINE.search(route.workflow.lower())))
    return bool(route.refusal), route.level is not JobLevel.TESTED, kind, size, route.workflow


class _RouteFinder:
    def __init__(self, reader: CiReader, backend: str, pull: Event, *, asked: bool) -> None:
        self._reader = reader
        self._planner = reader.planner
        self._backend = backend
        self._pull = replace(pull, action=None, added_label=None)
        self._asked = asked
        if reader not in _CONSEQUENCES:
            _CONSEQUENCES[reader] = Consequences(reader.planner)
        self._consequences = _CONSEQUENCES[reader]

    def routes(self, workflow: Workflow) -> Iterator[Route]:
        name = workflow.filename
        pulls = [replace(self._pull, name=event) for event in PULL_REQUEST_EVENTS if event in workflow.triggers]
        tested = [label for pull in pulls for label in self._planner.labels(name, pull)]
        for label in list(dict.fromkeys((*_ciflow_labels(workflow), *tested)))[:MAX_ROUTE_LABELS]:
            route = Route("tag" if label.startswith(_CIFLOW) else "label", name, label)
            if label in _ciflow_labels(workflow) or any(self._opens_a_job(name, pull, label) for pull in pulls):
                yield from self._judged(route, workflow, self._label_events(label))
        if workflow.dispatchable:
            yield from self._judged(Route("dispatch", name), workflow, [self._dispatch_event()])

    def hazard_of(self, route: Route) -> str:
        if route.kind != "dispatch":
            return str(self._consequences.of(self._label_events(route.label)).hazard or "")
        if route.workflow not in self._planner.workflows:
            return str(self._at_trigger(route.workflow, "GitHub dispatches only a workflow of the default branch"))
        return str(self._consequences.of([self._dispatch_event()], route.workflow).hazard or "")

    def _dispatch_event(self) -> Event:
        return self._on_ref("workflow_dispatch", f"refs/heads/{self._pull.head_branch or 'pull-request-branch'}")

    def _on_ref(self, name: str, ref: str) -> Event:
        return Event(name, self._pull.default_branch, self._pull.repository, ref=ref, sha=self._pull.sha)

    def _labelled(self, pull: Event, label: str) -> Event:
        labels = None if pull.labels is None else tuple(dict.fromkeys((*pull.labels, label)))
        return replace(pull, action="labeled", added_label=label, labels=labels)

    def _label_events(self, label: str) -> list[Event]:
        events = [self._labelled(replace(self._pull, name=name), label) for name in PULL_REQUEST_EVENTS]
        tag = self._on_ref("push", f"refs/tags/{label}/{self._pull.number or 1}")
        return [*events, tag] if label.startswith(_CIFLOW) else events

    def _opens_a_job(self, workflow: str, pull: Event, label: str) -> bool:
        """Whether a job of the backend waits for this label."""
        without = replace(pull, labels=tuple(one for one in pull.labels or () if one != label))
        jobs = self._planner.plan(workflow, without).jobs
        waiting = [
            job for job in jobs if job.obstacle and job.obstacle.kind == "label" and label in job.obstacle.details
        ]
        if any(self._level(job, without) for job in waiting):
            return True
        # A label may also add legs to a matrix, or switch steps on.
        labelled = self._labelled(without, label)
        after = self._planner.plan(workflow, labelled).jobs
        before = {(job.name, self._level(job, without)) for job in jobs if job.runs is not False}
        return any(
            (level := self._level(job, labelled)) and (job.name, level) not in before
            for job in after
            if job.runs is not False
        )

    def _level(self, job: PlannedJob, event: Event) -> JobLevel | None:
        return self._reader.read_planned(job, event).backends.get(self._backend)

    def _judged(self, route: Route, workflow: Workflow, events: Sequence[Event]) -> Iterator[Route]:
        own = [event for event in events if event.name in workflow.triggers]
        planned = [(job, event) for event in own for job in self._planner.plan(route.workflow, event).jobs]
        found = [(job, event, level) for job, event in planned if (level := self._level(job, event))]
        if not found and not self._asked:
            return
        # A label or a tag exists to start its jobs. A dispatch may need inputs that only a person can choose.
        running = [entry for entry in found if entry[0].runs or (entry[0].runs is None and route.kind != "dispatch")]
        refusal = self._cannot_dispatch(workflow) if route.kind == "dispatch" else None
        if not running:
            refusal = refusal or self._does_not_run(route.workflow, [job for job, _, _ in found])
        only = route.workflow if route.kind == "dispatch" else None
        outcome = self._consequences.of(events, only, search=refusal is None)
        readings = [self._reader.read_planned(job, event) for job, event, _ in running]
        yield replace(
            route,
            level=max((level for _, _, level in running or found), default=JobLevel.BUILT),
            archs=tuple(dict.fromkeys(reading.archs for reading in readings)),
            jobs=outcome.jobs,
            workflows=outcome.workflows,
            files=outcome.files.union(*(reading.files for reading in readings)),
            refusal=str(refusal or outcome.hazard or ""),
        )

    def _at_trigger(self, workflow: str, message: str) -> Problem:
        triggers = triggers_of(self._planner.document(workflow) or {})
        return Problem(f"{WORKFLOWS_FOLDER}/{workflow}", line_of(triggers, "workflow_dispatch"), message)

    def _cannot_dispatch(self, workflow: Workflow) -> Problem | None:
        if self._pull.fork is not False:
            return self._at_trigger(workflow.filename, "a workflow cannot be dispatched on a fork's branch")
        needed = next((name for name, declared in workflow.inputs.items() if declared.needed), None)
        return self._at_trigger(workflow.filename, f"the input {quoted(needed)} needs a value") if needed else None

    def _does_not_run(self, workflow: str, jobs: list[PlannedJob]) -> Problem:
        if not jobs:
            return self._at_trigger(workflow, f"no job would build or test {self._backend} at this commit")
        job = next((job for job in jobs if job.runs is None), jobs[0])
        subject = f"the job {quoted(job.job_id)}"
        if job.obstacle is None:
            line = line_of((self._planner.document(workflow) or {}).get("jobs"), job.job_id)
            message = f"with the default inputs, whether {subject} runs depends on a value that cannot be known"
            return Problem(f"{WORKFLOWS_FOLDER}/{workflow}", line, message)
        cause = f"{_CAUSES[job.obstacle.kind]} {quoted(', '.join(job.obstacle.details))}"
        return Problem(job.obstacle.file, job.obstacle.line, f"{subject} would not run: {cause}")


_CAUSES = {
    "paths": "its path filter is",
    "label": "it waits for the label",
    "branch": "its branch filter is",
    "event": "it runs only on",
    "needs": "it needs the skipped job",
    **dict.fromkeys(("draft", "fork", "condition"), "its condition is"),
}
