"""What a repository's CI builds and tests for each backend, and when."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from bot.workflows.documents import mapping, triggers_of, words
from bot.workflows.events import PULL_REQUEST_EVENTS, Event
from bot.workflows.reader import CiReader
from bot.workflows.readings import ForecastJob, JobLevel

OCCASIONS = ("label", "tag", "dispatch", "schedule", "push", "merge_queue", "outside")
# copy-pr-bot pushes each trusted pull request to a branch, so that self-hosted runners never see a fork's event.
_COPY_BOT_CONFIG = ".github/copy-pr-bot.yaml"


@dataclass(frozen=True, slots=True)
class BackendCoverage:
    on_pull_request: JobLevel | None = None
    # Those of OCCASIONS on which a job for it runs.
    otherwise: tuple[str, ...] = ()
    # The jobs that run, or may run, on the pull request.
    jobs: tuple[ForecastJob, ...] = ()
    # The pull request jobs that do not run for this one. Each has its obstacle.
    held: tuple[ForecastJob, ...] = ()
    # Each occasion, with a job that runs on it.
    other_jobs: tuple[tuple[str, ForecastJob], ...] = ()
    # The files of another CI service that name it.
    outside: tuple[str, ...] = ()


def ordinary_pull(default_branch: str, sha: str | None = None, changed: tuple[str, ...] | None = None) -> Event:
    """An unlabelled pull request from the same repository into the default branch."""
    return Event(
        "pull_request",
        default_branch,
        sha=sha,
        number=1,
        base=default_branch,
        head_branch="topic",
        text="A change",
        changed=changed,
    )


def pull_request_jobs(reader: CiReader, pull: Event) -> Iterator[ForecastJob]:
    """Every job with a backend that a pull request can start, with those that the push to its branch starts."""
    for name in PULL_REQUEST_EVENTS:
        yield from reader.forecast(replace(pull, name=name))
    if not pull.fork:
        push = replace(pull, name="push", action=None, ref=f"refs/heads/{pull.head_branch or 'topic'}")
        yield from running_jobs(reader, push)
        if _COPY_BOT_CONFIG in reader.planner.files.paths:
            others = [name for name in reader.workflows_on("push") if reader.planner.starts(name, push) is False]
            yield from running_jobs(reader, replace(push, ref=f"refs/heads/pull-request/{pull.number}"), others)


def coverage(reader: CiReader, pull: Event) -> Mapping[str, BackendCoverage]:
    """It has an entry for each backend of the catalogue."""
    found: dict[str, dict[str, list[ForecastJob]]] = defaultdict(lambda: defaultdict(list))
    for occasion, forecast in _all_jobs(reader, pull):
        for backend in forecast.reading.backends:
            found[backend][occasion].append(forecast)
    result = {}
    for backend in reader.catalogue.backends:
        jobs, outside = found[backend], reader.outside_ci.get(backend, [])
        result[backend] = BackendCoverage(
            on_pull_request=max((one.reading.backends[backend] for one in jobs["pull"]), default=None),
            otherwise=tuple(one for one in OCCASIONS if (outside if one == "outside" else jobs[one])),
            jobs=tuple(jobs["pull"]),
            held=tuple(jobs["held"]),
            other_jobs=tuple((occasion, one) for occasion in OCCASIONS for one in jobs[occasion]),
            outside=tuple(outside),
        )
    return result


def _all_jobs(reader: CiReader, pull: Event) -> Iterator[tuple[str, ForecastJob]]:
    for one in pull_request_jobs(reader, pull):
        yield "held" if one.job.runs is False else "pull", one
        if one.job.runs is False and one.job.obstacle and one.job.obstacle.kind == "label":
            yield "label", one
    base = Event("push", pull.default_branch, pull.repository, sha=pull.sha, ref=f"refs/heads/{pull.default_branch}")
    events = {
        "dispatch": replace(base, name="workflow_dispatch", inputs=None),
        "schedule": replace(base, name="schedule"),
        "push": base,
        "merge_queue": replace(base, name="merge_group", ref=None, base=pull.default_branch),
    }
    for occasion, event in events.items():
        yield from ((occasion, one) for one in running_jobs(reader, event))
    for workflow in reader.workflows_on("push"):
        tag = _sample_tag(reader, workflow)
        for one in running_jobs(reader, replace(base, ref=f"refs/tags/{tag}"), [workflow]):
            # A ciflow label makes a bot push such a tag.
            yield from ((occasion, one) for occasion in (("tag", "label") if tag.startswith("ciflow/") else ("tag",)))


def running_jobs(reader: CiReader, event: Event, workflows: list[str] | None = None) -> Iterator[ForecastJob]:
    for workflow in reader.workflows_on(event.name) if workflows is None else workflows:
        if reader.planner.starts(workflow, event) is not False:
            for job in reader.planner.plan(workflow, event).jobs:
                if job.runs is not False and (reading := reader.read_planned(job, event)).backends:
                    yield ForecastJob(job, reading)


def _sample_tag(reader: CiReader, workflow: str) -> str:
    """A tag that fits the workflow's filter."""
    push = mapping(triggers_of(reader.planner.document(workflow) or {}).get("push"))
    patterns = [tag for tag in words(push.get("tags")) if not tag.startswith("!")]
    pattern = min(patterns, key=lambda tag: not tag.startswith("ciflow/"), default="v1.0.0")
    return re.sub(r"\[(\w)[\w-]{0,20}\]", r"\1", pattern).replace("*", "1").replace("+", "").replace("?", "")
