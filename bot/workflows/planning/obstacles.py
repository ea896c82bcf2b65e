"""Says why a job does not run, by trying what would have to be different for it to run."""

from collections.abc import Iterator
from dataclasses import replace

from bot.workflows.documents import triggers_of
from bot.workflows.events import Event
from bot.workflows.expressions.evaluator import WorkMeter
from bot.workflows.planned import Obstacle, ObstacleKind
from bot.workflows.planning.runs import ExpandedRun
from bot.workflows.planning.tree import LegNode
from bot.workflows.planning.triggers import trigger_types

# How many labels, path filters and other events are tried for one workflow, of each kind.
MAX_ALTERNATIVES = 24


class ObstacleFinder:
    def __init__(self, run: ExpandedRun) -> None:
        self._run = run
        self._meter = WorkMeter()
        self._variants: dict[tuple[Event, tuple[str, ...]], ExpandedRun] = {(run.event, ()): run}

    def for_run(self) -> Obstacle | None:
        obstacle, labels = self._run.obstacle, self._run.labels if self._awaits_label else ()
        return replace(obstacle, kind="label", details=labels) if obstacle and labels else obstacle

    def for_job(self, leg: LegNode) -> Obstacle | None:
        run = self._run
        if run.obstacle:
            labels = self._labels(leg, run.event) if self._awaits_label else ()
            return replace(run.obstacle, kind="label", details=labels) if labels else run.obstacle
        blocker = next((one.job.blocker for one in leg.lineage if one.job.blocker), None)
        if blocker is None:
            return None
        found = (
            replace(blocker, kind=kind, details=details) for kind, details in self._causes(leg, blocker) if details
        )
        return next(found, blocker)

    @property
    def _awaits_label(self) -> bool:
        run = self._run
        return run.obstacle is not None and f"{run.event.name}: labeled" in run.obstacle.details

    def _causes(self, leg: LegNode, blocker: Obstacle) -> Iterator[tuple[ObstacleKind, tuple[str, ...]]]:
        """Each change is added to those before it, so a job that several things hold back is given one of them."""
        event = self._run.event
        yield "label", self._labels(leg, event)
        if event.is_pull_request:
            if self._may_run(leg, event := replace(event, fork=event.fork and False)):
                yield "fork", blocker.details
            if self._may_run(leg, event := replace(event, draft=event.draft and False)):
                yield "draft", blocker.details
            if self._run.filters.missed and self._may_run(leg, event := replace(event, changed=None)):
                yield "paths", self._globs(leg)
            yield "label", self._labels(leg, event)
            event = replace(event, base=event.base and event.default_branch)
        elif event.ref:
            event = replace(event, ref=f"refs/heads/{event.default_branch}")
        if self._may_run(leg, event):
            yield "branch", (event.default_branch,)
        names = [name for name in triggers_of(self._run.document) if name != "workflow_call"]
        others = (Event(name, event.default_branch, event.repository, inputs=None) for name in names[:MAX_ALTERNATIVES])
        enough = tuple(other.name for other in others if self._may_run(leg, other))
        # If some other event of the same kind would do, the kind of event is not the cause.
        if event.name not in enough:
            yield "event", enough

    def _labels(self, leg: LegNode, event: Event) -> tuple[str, ...]:
        if not event.is_pull_request or event.labels is None:
            return ()
        on_label = "labeled" in trigger_types(self._run.document, event.name)
        found = []
        for label in self._run.labels[:MAX_ALTERNATIVES]:
            labelled = replace(event, labels=(*event.labels, label))
            if self._may_run(leg, replace(labelled, action="labeled", added_label=label) if on_label else labelled):
                found.append(label)
        return tuple(found)

    def _globs(self, leg: LegNode) -> tuple[str, ...]:
        missed = list(self._run.filters.missed)
        enough = [globs for globs in missed[:MAX_ALTERNATIVES] if self._may_run(leg, self._run.event, globs)]
        return tuple(dict.fromkeys(glob for globs in enough or missed for glob in globs))

    def _may_run(self, leg: LegNode, event: Event, lifted: tuple[str, ...] = ()) -> bool:
        run = self._run
        if (event, lifted) not in self._variants and not self._meter.exhausted:
            self._variants[event, lifted] = ExpandedRun(
                run.sources, run.path, run.document, event, lifted=lifted, meter=self._meter
            )
        return not self._meter.exhausted and self._variants[event, lifted].may_run(leg)
