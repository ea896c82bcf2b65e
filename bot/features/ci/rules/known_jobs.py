"""A job that ran, together with what its definition says that it does."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bot.model.ci import Job, Run
from bot.workflows.by_name import read_name
from bot.workflows.events import Event
from bot.workflows.planned import UNKNOWN_TEXT
from bot.workflows.reader import CiReader
from bot.workflows.readings import JobLevel, JobReading

_SUMS_UP = re.compile(
    r"\b(?:passed|green|success|status|gate|conclusion|required|all (?:jobs|checks))\b", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class KnownJob:
    job: Job
    reading: JobReading = field(default_factory=JobReading)
    # The matrix legs that it may be, by their full names and by their ids. Both are empty without a definition.
    leg_names: frozenset[str] = frozenset()
    leg_ids: frozenset[tuple[str, ...]] = frozenset()
    # Its definition leaves the runner open, so the runner that it really got may change the reading.
    runner_unknown: bool = False
    # Only its name is known, and that says that it tests something.
    named_as_test: bool = False
    # The ids of the jobs that it needs.
    needs: frozenset[str] = frozenset()
    # It needs other jobs, and neither builds, tests nor checks anything itself.
    is_roll_up: bool = False

    def level(self, backend: str) -> JobLevel | None:
        return self.reading.backends.get(backend)

    def concerns(self, backend: str) -> bool:
        return backend in self.reading.backends or backend in self.reading.suspects


def know_job(reader: CiReader, job: Job, event: Event | None) -> KnownJob:
    run = job.run
    if run and job.id is None:
        # It stands in for a run that failed without any job.
        return KnownJob(job)
    legs = reader.planner.definitions(run.workflow, job.name, event) if run else ()
    workflow, title = (run.workflow, run.name) if run else (None, "")
    reading = reader.read_job(workflow, job.name, event, runner=job.runner, workflow_name=title)
    named, needs = read_name(job.name, "", reader.catalogue), frozenset(need for leg in legs for need in leg.needs)
    named_as_idle = named.is_chore or (named.activity is None and bool(_SUMS_UP.search(job.name)))
    is_idle = reading.does_work is False or (reading.does_work is None and named_as_idle)
    return KnownJob(
        job,
        reading,
        frozenset(leg.name for leg in legs),
        frozenset(leg.id_path for leg in legs),
        runner_unknown=any(UNKNOWN_TEXT in label for leg in legs for label in leg.runner),
        named_as_test=reading.source == "name" and named.activity == "test",
        needs=needs,
        is_roll_up=bool(needs) and is_idle and not (reading.suspects or named.is_analysis),
    )


def jobs_needed_by(job: KnownJob, known: Sequence[KnownJob]) -> list[KnownJob]:
    """Directly or through others. A job without a definition may be any of them, so it is included."""
    same_run = [one for one in known if one.job.run == job.job.run and one is not job]
    wanted: frozenset[str] = frozenset()
    more = job.needs
    while not more <= wanted:
        wanted |= more
        more = frozenset(need for one in same_run if _has_id(one, wanted) for need in one.needs)
    return [one for one in same_run if _has_id(one, wanted) or not one.leg_ids]


def _has_id(known: KnownJob, ids: frozenset[str]) -> bool:
    return any(not ids.isdisjoint(path) for path in known.leg_ids)


def with_workflows_name(reader: CiReader, run: Run) -> Run:
    """GitHub names a run after its `run-name`, which can hold the pull request's title. The file has the real name."""
    if run.workflow not in reader.planner.workflow_names:
        return run
    workflow = reader.planner.workflows.get(run.workflow)
    if workflow is None:
        return replace(run, name=run.workflow)
    return replace(run, name=workflow.name) if workflow.run_name else run
