"""What a repository's workflows say about the items of a change, before any job has run."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import product

from bot.model.detection import Backend, Detection
from bot.workflows.coverage import running_jobs
from bot.workflows.events import PULL_REQUEST_EVENTS, Event
from bot.workflows.planned import PlannedJob
from bot.workflows.reader import CiReader
from bot.workflows.releases import release_workflow_of


@dataclass(frozen=True, slots=True)
class CiOutlook:
    # Direct backends that are required only where CI has a job for them, and that have one.
    with_job: frozenset[str] = frozenset()
    # Indirect backends that get no item: this pull request's CI covers them anyway, or they need a job and have none.
    not_asked: frozenset[str] = frozenset()
    # Backend -> the workflow that builds its packages.
    release_workflows: Mapping[str, str] = field(default_factory=dict)


NO_OUTLOOK = CiOutlook()


def needs_outlook(detection: Detection, backends: Mapping[str, Backend]) -> bool:
    return bool(detection.compiled or detection.build_paths or needing_a_job(detection, backends))


def needing_a_job(detection: Detection, backends: Mapping[str, Backend]) -> list[str]:
    return [backend for backend in detection.direct if backends[backend].needs_ci]


def look_ahead(reader: CiReader, pull: Event, detection: Detection) -> CiOutlook:
    shipped = detection.build_paths.items()
    releases = {backend: release_workflow_of(reader, backend, paths) for backend, paths in shipped}
    return CiOutlook(
        with_job=having_a_job(reader, pull, needing_a_job(detection, reader.catalogue.backends)),
        not_asked=frozenset(backend for backend in detection.compiled if not _is_worth_asking(reader, pull, backend)),
        release_workflows={backend: workflow for backend, workflow in releases.items() if workflow},
    )


def having_a_job(reader: CiReader, pull: Event, backends: Iterable[str]) -> frozenset[str]:
    return frozenset(backend for backend in backends if _has_job(reader, pull, backend))


def _is_worth_asking(reader: CiReader, pull: Event, backend: str) -> bool:
    if reader.catalogue.backends[backend].needs_ci and not _has_job(reader, pull, backend):
        return False
    return not _is_covered(reader, pull, backend)


def _has_job(reader: CiReader, pull: Event, backend: str) -> bool:
    """Another service reports late, and the gate must not pass until then."""
    return backend in reader.outside_ci or any(_jobs_of(reader, pull, backend))


def _is_covered(reader: CiReader, pull: Event, backend: str) -> bool:
    """Another service's jobs cannot be foreseen, so they are taken to run."""
    return backend in reader.outside_ci or any(
        leg.id_path == job.id_path and leg.runs is not False
        for general, job in _jobs_of(reader, pull, backend)
        if (event := _for_this_pull(general, pull)) and reader.planner.starts(job.workflow, event) is not False
        for leg in reader.planner.plan(job.workflow, event).jobs
    )


def _jobs_of(reader: CiReader, pull: Event, backend: str) -> Iterator[tuple[Event, PlannedJob]]:
    """The backend's jobs for any pull request, each with its event. One reading of those serves every change."""
    for event in _general_events(pull):
        # A workflow that is named for the backend probably settles it, and then no other is read.
        for workflow in sorted(
            reader.workflows_on(event.name), key=lambda one: backend not in reader.catalogue.named_in(one)
        ):
            jobs = running_jobs(reader, event, [workflow])
            yield from ((event, found.job) for found in jobs if backend in found.reading.backends)


def _general_events(pull: Event) -> Iterator[Event]:
    """Those of any pull request, then the push to this one's branch."""
    for action, name in product((None, "labeled"), PULL_REQUEST_EVENTS):
        yield Event(name, pull.default_branch, pull.repository, action, labels=None, draft=None, fork=None)
    # A fork's branch is often called "main", which says nothing about this repository's filters.
    branch = "pull-request" if pull.fork else pull.head_branch
    yield Event("push", pull.default_branch, pull.repository, ref=f"refs/heads/{branch}")


def _for_this_pull(general: Event, pull: Event) -> Event | None:
    """None for a push to a fork, which starts nothing here."""
    if general.name != "push":
        return replace(pull, name=general.name)
    return None if pull.fork else replace(general, changed=pull.changed)
