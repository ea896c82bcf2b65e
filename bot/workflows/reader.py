"""The one reading of what a CI job does: from the config, else from its definition, else from its name."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from cachetools import LRUCache
from propcache import cached_property

from bot.config.ci_section import StatedJob
from bot.config.globs import name_matches
from bot.config.problems import Problem
from bot.detect.catalogue import Catalogue
from bot.workflows.by_name import read_name
from bot.workflows.documents import triggers_of
from bot.workflows.events import Event
from bot.workflows.files import Files
from bot.workflows.judging.definition import DefinitionReader
from bot.workflows.judging.machines import read_machine
from bot.workflows.name_patterns import could_match
from bot.workflows.outside import outside_files
from bot.workflows.planned import UNKNOWN_TEXT, PlannedJob
from bot.workflows.planner import MAX_WORKFLOWS, Planner
from bot.workflows.readings import ForecastJob, JobLevel, JobReading

MAX_CACHED_READINGS = 5000
MAX_NEEDED_LEGS = 40
MAX_JOB_NAMES = 5000
# The event that a job is read for when none is given: the first of these that its workflow has.
_USUAL_EVENTS = ("pull_request", "pull_request_target", "merge_group", "push", "workflow_dispatch", "schedule")


class CiReader:
    def __init__(self, files: Files, catalogue: Catalogue, stated: tuple[StatedJob, ...] = ()) -> None:
        self.planner = Planner(files)
        self.catalogue = catalogue
        self.stated = stated
        self._definitions = DefinitionReader(files, catalogue)
        self.shell = self._definitions.shell
        self._readings: LRUCache[object, JobReading] = LRUCache(MAX_CACHED_READINGS)
        self._needed: LRUCache[object, frozenset[str]] = LRUCache(MAX_CACHED_READINGS)

    @property
    def problems(self) -> tuple[Problem, ...]:
        """Everything that has been found unreadable or past a limit so far."""
        return (*self.planner.problems, *self._definitions.problems)

    def read_job(
        self,
        workflow: str | None,
        name: str,
        event: Event | None = None,
        *,
        runner: tuple[str, ...] = (),
        workflow_name: str = "",
    ) -> JobReading:
        """`workflow` is None for outside CI. `runner` holds the labels that the job really ran on."""
        key = (workflow, name, event, runner, workflow_name)
        if key not in self._readings:
            title = self.workflow_title(workflow, workflow_name) if workflow else workflow_name
            jobs = self.planner.definitions(workflow, name, event) if workflow else ()
            if workflow and jobs:
                event = event or self._usual_event(workflow)
                reading = _shared([self._read(job, event, name, runner) for job in jobs])
            else:
                reading = self._by_name(name, title, runner)
            self._readings[key] = self._as_stated(reading, name, title)
        return self._readings[key]

    def read_planned(self, job: PlannedJob, event: Event) -> JobReading:
        key = (job, event)
        if key not in self._readings:
            reading = self._read(job, event, job.name, ())
            self._readings[key] = self._as_stated(reading, job.name, self.workflow_title(job.workflow))
        return self._readings[key]

    def forecast(self, event: Event) -> tuple[ForecastJob, ...]:
        """Each job with a backend, of each workflow that has this event among its triggers, whether or not it runs."""
        jobs = (job for name in self.workflows_on(event.name) for job in self.planner.plan(name, event).jobs)
        return tuple(ForecastJob(job, reading) for job in jobs if (reading := self.read_planned(job, event)).backends)

    def has_job(self, pattern: str) -> bool:
        """Whether a job of some workflow can match a pattern for `job` or `workflow / job`."""
        return any(could_match(pattern, name) for names in self.job_names for name in names)

    @cached_property
    def job_names(self) -> tuple[tuple[str, str], ...]:
        """Each job's name, alone and after its workflow's. Another repository's workflow adds an unknown part."""
        names = []
        for workflow in self.planner.workflow_names[:MAX_WORKFLOWS]:
            if triggers_of(self.planner.document(workflow) or {}).keys() - {"workflow_call"}:
                event = replace(self._usual_event(workflow), labels=None, inputs=None)
                for job in self.planner.plan(workflow, event).jobs:
                    name = (
                        f"{job.name} / {UNKNOWN_TEXT}"
                        if job.calls and not job.name.endswith(UNKNOWN_TEXT)
                        else job.name
                    )
                    names.append((name, f"{self.workflow_title(workflow)} / {name}"))
        return tuple(dict.fromkeys(names))[:MAX_JOB_NAMES]

    @cached_property
    def outside_ci(self) -> Mapping[str, list[str]]:
        """Backend -> the files that suggest that another service runs it."""
        found = outside_files(self.planner.files, self.catalogue)
        for stated in self.stated:
            if stated.level != "none" and not any(map(self.has_job, stated.name)):
                for backend in stated.backend_ids:
                    found[backend].append("ci.jobs")
        return dict(found)

    def workflows_on(self, event_name: str) -> list[str]:
        names = self.planner.workflow_names[:MAX_WORKFLOWS]
        return [name for name in names if event_name in triggers_of(self.planner.document(name) or {})]

    def workflow_title(self, workflow: str, fallback: str = "") -> str:
        """The name in its file. A run's own name may be a pull request's title."""
        document = self.planner.document(workflow)
        return fallback if document is None else str(document.get("name") or workflow.rpartition("/")[2])

    def _usual_event(self, workflow: str) -> Event:
        triggers = triggers_of(self.planner.document(workflow) or {})
        return Event(next((name for name in _USUAL_EVENTS if name in triggers), "workflow_run"))

    def _read(self, job: PlannedJob, event: Event, shown: str, runner: tuple[str, ...]) -> JobReading:
        handed = partial(self._needed_backends, job, event)
        return self._definitions.read(job, event, shown, self.workflow_title(job.workflow), runner, handed)

    def _needed_backends(self, job: PlannedJob, event: Event) -> frozenset[str]:
        """What the jobs that it needs build. Their own needs are not followed."""
        key = (job.workflow, event, job.id_path, job.name.rpartition(" / ")[0])
        if key not in self._needed:
            self._needed[key] = self._read_needed(job, event)
        return self._needed[key]

    def _read_needed(self, job: PlannedJob, event: Event) -> frozenset[str]:
        wanted = {(*job.id_path[:level], need) for level in range(len(job.id_path)) for need in job.needs}
        jobs = self.planner.plan(job.workflow, event).jobs
        needed = [one for one in jobs if any(one.id_path[: len(path)] == path for path in wanted) and one is not job]
        # Inside a reusable workflow that a matrix calls, only the same call's jobs are its own.
        caller = job.name.rpartition(" / ")[0]
        needed = [one for one in needed if caller and one.name.startswith(f"{caller} / ")] or needed
        title = self.workflow_title(job.workflow)
        readings = (
            self._definitions.read(one, event, one.name, title, (), frozenset) for one in needed[:MAX_NEEDED_LEGS]
        )
        return frozenset(backend for reading in readings for backend in reading.backends)

    def _by_name(self, name: str, title: str, runner: tuple[str, ...]) -> JobReading:
        read = read_name(name, title, self.catalogue)
        level = {"test": JobLevel.TESTED, "build": JobLevel.BUILT}.get(
            read.activity or ((read.workflow_activity or "build") if read.is_bare else "")
        )
        backends = dict.fromkeys(read.backends, level) if level else {}
        if read_machine(runner, self.catalogue).kind == "plain":
            backends |= dict.fromkeys(backends.keys() - self.catalogue.processors, JobLevel.BUILT)
        return JobReading(
            backends=backends,
            suspects=frozenset(read.suspects),
            why="Only its name is known." if backends else "Its name shows no build or test of a backend.",
            archs=frozenset(self.catalogue.archs_in(" ".join([read.text, *runner]))),
            version_text=read.text,
        )

    def _as_stated(self, reading: JobReading, name: str, title: str) -> JobReading:
        """The config says what a job does. It cannot make a run of other code count."""
        names = [name.replace(UNKNOWN_TEXT, "?"), f"{title} / {name}".replace(UNKNOWN_TEXT, "?")]
        matching = (job for job in self.stated if any(name_matches(one, each) for one in job.name for each in names))
        if (stated := next(matching, None)) is None or reading.other_code:
            return reading
        ids = () if stated.level == "none" else self.catalogue.in_order(stated.backend_ids)
        tests = stated.level == "tested"
        return replace(
            reading,
            backends={backend: JobLevel(stated.level) for backend in ids},
            suspects=frozenset(ids),
            source="config",
            why="The config's ci.jobs says so.",
            steps=tuple(replace(step, backends=ids) for step in reading.steps if step.tests == tests and ids),
        )


def _shared(readings: Sequence[JobReading]) -> JobReading:
    """Claims only what all the definitions that fit a name share, and suspects any."""
    first = min(readings, key=lambda reading: (len(reading.backends), sorted(reading.backends.values())))
    if len(readings) == 1:
        return first
    backends = {
        backend: min(reading.backends[backend] for reading in readings)
        for backend in first.backends
        if all(backend in reading.backends for reading in readings)
    }
    return replace(
        first,
        backends=backends,
        why=first.why if backends == first.backends else "Its name fits several jobs that do different things.",
        suspects=frozenset().union(*(reading.suspects for reading in readings)),
        steps=tuple(step for step in first.steps if backends.keys() & step.backends),
        archs=first.archs.intersection(*(reading.archs for reading in readings)),
        runner_archs=frozenset().union(*(reading.runner_archs for reading in readings)),
        version_text=first.version_text if len({one.version_text for one in readings}) == 1 else "",
        does_work=first.does_work if len({one.does_work for one in readings}) == 1 else None,
        may_build_other_ref=any(reading.may_build_other_ref for reading in readings),
        files=frozenset().union(*(reading.files for reading in readings)),
    )
