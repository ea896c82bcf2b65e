"""Which jobs the workflows have for pull requests, and whether each runs for this one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product

from bot.features.ci.rules.pull_events import PullEvents
from bot.workflows.by_name import read_name
from bot.workflows.coverage import running_jobs
from bot.workflows.events import PULL_REQUEST_EVENTS, Event
from bot.workflows.planned import UNKNOWN_TEXT, Obstacle, PlannedJob
from bot.workflows.reader import CiReader
from bot.workflows.readings import ForecastJob, JobLevel, JobReading

# GitHub starts a workflow within seconds, but can be minutes late.
CI_START_SECONDS = 300
_OCCASIONS = {
    "merge_group": "in the merge queue",
    "schedule": "on a schedule",
    "push": "after a merge",
    "workflow_dispatch": "when someone starts it",
}


@dataclass(frozen=True, slots=True)
class ExpectedJob:
    """A job that runs for some pull requests."""

    workflow: str
    event: str
    name: str
    id_path: tuple[str, ...]
    reading: JobReading
    # For this pull request as it is now. None means unknown.
    runs: bool | None
    obstacle: Obstacle | None
    # Every run of its workflow for this change has it, whatever the labels were.
    certain: bool


@dataclass(frozen=True, slots=True)
class Forecast:
    jobs: tuple[ExpectedJob, ...] = ()
    # The workflows whose files could be read. The jobs of any other can only be guessed from its name.
    defined: frozenset[str] = frozenset()

    def of_backend(self, backend: str) -> list[ExpectedJob]:
        return [job for job in self.jobs if backend in job.reading.backends]


def forecast_backends(reader: CiReader, events: PullEvents, backends: frozenset[str]) -> Forecast:
    jobs: dict[tuple[str, str, str], ExpectedJob] = {}
    for event, found in jobs_of_any_pull(reader, events):
        key = (found.job.workflow, event.name, found.job.name)
        if key not in jobs and not backends.isdisjoint(found.reading.backends):
            jobs[key] = _expected(reader, events, event.name, found)
    return Forecast(tuple(jobs.values()), frozenset(reader.planner.workflows))


def jobs_of_any_pull(reader: CiReader, events: PullEvents) -> Iterator[tuple[Event, ForecastJob]]:
    """Every job that may run for some pull request, or for a push to this one's branch."""
    of_pulls = (events.of_any_pull(name, action) for name in PULL_REQUEST_EVENTS for action in (None, "labeled"))
    for event in (*of_pulls, events.of_this_pull("push")):
        yield from ((event, found) for found in running_jobs(reader, event))


def predicted_workflows(reader: CiReader, events: PullEvents) -> dict[str, str]:
    """The workflows that the last push must have started, each with its event. A pull request's event comes first."""
    names = (*PULL_REQUEST_EVENTS, *(() if events.pull.from_fork else ("push",)))
    found: dict[str, str] = {}
    for workflow, name in product(reader.planner.workflows, names):
        if workflow not in found and reader.planner.starts(workflow, events.at_last_push(name)):
            found[workflow] = name
    return found


def any_does_work(reader: CiReader, events: PullEvents, workflows: Iterable[str]) -> bool:
    """Whether a job of these workflows builds or tests anything for a pull request."""
    for workflow, event in product(workflows, map(events.of_any_pull, PULL_REQUEST_EVENTS)):
        for job in reader.planner.plan(workflow, event).jobs:
            reading = reader.read_planned(job, event)
            if reading.does_work or reading.suspects or read_name(job.name, "", reader.catalogue).activity:
                return True
    return False


def other_occasions(reader: CiReader, events: PullEvents, backend: str) -> list[tuple[str, str]]:
    """Each workflow that builds or tests the backend outside pull requests, and when. Those that test come first."""
    trunk = events.pull.default_branch
    found: dict[tuple[str, JobLevel], str] = {}
    for name, when in _OCCASIONS.items():
        event = Event(name, trunk, events.repository, ref=f"refs/heads/{trunk}", inputs=None)
        for one in running_jobs(reader, event):
            if backend in one.reading.backends:
                found.setdefault((one.job.workflow, one.reading.backends[backend]), when)
    best = max((level for _, level in found), default=None)
    return [(workflow, when) for (workflow, level), when in found.items() if level is best]


def _expected(reader: CiReader, events: PullEvents, name: str, found: ForecastJob) -> ExpectedJob:
    job = found.job
    now = _same_leg(reader, job, events.of_this_pull(name))
    at_push = _same_leg(reader, job, events.at_last_push(name)) if now and now.runs else None
    runs, obstacle = (now.runs, now.obstacle) if now else (False, None)
    if name == "push" and events.pull.from_fork:
        runs, obstacle = False, Obstacle("fork", (), job.file, job.line)
    certain = bool(runs and at_push and at_push.runs and at_push.name == job.name and UNKNOWN_TEXT not in job.name)
    return ExpectedJob(job.workflow, name, job.name, job.id_path, found.reading, runs, obstacle, certain)


def _same_leg(reader: CiReader, job: PlannedJob, event: Event) -> PlannedJob | None:
    """A job that does not run is planned without its matrix or its called jobs, so its id has to stand for it."""
    legs = reader.planner.plan(job.workflow, event).jobs
    by_id = (leg for leg in legs if job.id_path[: len(leg.id_path)] == leg.id_path)
    return next((leg for leg in legs if leg.name == job.name), None) or next(by_id, None)
