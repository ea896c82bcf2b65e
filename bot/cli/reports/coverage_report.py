"""What `coverage` prints."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass

import msgspec
from rich.text import Text

from bot.config.problems import Problem, either
from bot.markdown import one_line, plural
from bot.model.detection import Backend
from bot.workflows.coverage import BackendCoverage
from bot.workflows.events import Event
from bot.workflows.planned import UNKNOWN_TEXT, Obstacle
from bot.workflows.readings import ForecastJob, JobLevel, JobReading

MAX_WORKFLOWS_SHOWN = 3
_STYLES = {"tested": "bold green", "built": "bold yellow", "nothing": "bold red"}
_OCCASIONS = {
    "label": "a label",
    "tag": "a tag",
    "dispatch": "a dispatch",
    "schedule": "a schedule",
    "push": "a push to {branch}",
    "merge_queue": "the merge queue",
}
_OBSTACLES = {
    "paths": "runs only for {}",
    "label": "needs the label {}",
    "branch": "runs only for the branch {}",
    "event": "runs only on {}",
    "needs": "needs {}, which does not run",
}


class AskedJob(msgspec.Struct, frozen=True):
    name: str
    # None for a job of another CI service.
    workflow: str | None = None


@dataclass(frozen=True, slots=True)
class CoverageReport:
    pull: Event
    names: Mapping[str, Backend]
    backends: Mapping[str, BackendCoverage]
    # The backends that the repository has files for.
    present: frozenset[str]
    answers: Sequence[tuple[AskedJob, JobReading]] | None
    problems: tuple[Problem, ...]


def coverage_json(report: CoverageReport) -> str:
    backends = {
        backend: {"on_pull_request": found.on_pull_request or "none", "otherwise": found.otherwise}
        for backend, found in report.backends.items()
    }
    jobs = [
        {
            "workflow": job.workflow,
            "name": job.name,
            "backends": reading.backends,
            "why": reading.why,
            "source": reading.source,
        }
        for job, reading in (_every_job(report) if report.answers is None else report.answers)
    ]
    return json.dumps({"backends": backends, "jobs": jobs, "problems": list(map(asdict, report.problems))})


def _every_job(report: CoverageReport) -> Iterable[tuple[AskedJob, JobReading]]:
    readings: dict[AskedJob, JobReading] = {}
    found = report.backends.values()
    on_pull = (one for each in found for one in each.jobs)
    others = (one for each in found for one in (*each.held, *(job for _, job in each.other_jobs)))
    for one in (*on_pull, *others):
        readings.setdefault(AskedJob(_shown(one.job.name), one.job.workflow), one.reading)
    return readings.items()


def coverage_text(report: CoverageReport) -> Text:
    lines = list(_backend_lines(report) if report.answers is None else _answer_lines(report, report.answers))
    if report.problems:
        lines += [Text(), Text("These parts could not be read, so they count as unknown:", "bold")]
        lines += [Text(f"  {one_line(str(problem), 300)}") for problem in report.problems]
    return Text("\n").join(lines)


def _answer_lines(report: CoverageReport, answers: Sequence[tuple[AskedJob, JobReading]]) -> Iterator[Text]:
    for job, reading in answers:
        levels = ", ".join(f"{report.names[backend].name} {level}" for backend, level in reading.backends.items())
        yield Text(one_line(f"{job.workflow or 'outside CI'}: {job.name}", 300), "bold")
        yield Text(f"  {levels or 'No backend'}. {one_line(reading.why, 300)}")


def _backend_lines(report: CoverageReport) -> Iterator[Text]:
    pull = report.pull
    files = f"that changes {_few(pull.changed, 'and')}" if pull.changed else "that passes every path filter"
    yield Text(one_line(f"CI at {(pull.sha or '')[:7]}, for a pull request into {pull.base} {files}:", 300))
    for backend, found in report.backends.items():
        if found.jobs or found.held or found.otherwise:
            level = found.on_pull_request or "nothing"
            yield Text()
            yield Text.assemble((f"{report.names[backend].name}: ", "bold"), (level, _STYLES[level]))
            yield from (Text(f"  {one_line(line, 300)}") for line in _details(backend, found, pull))
    without = [one for one in report.names if one in report.present and report.backends[one] == BackendCoverage()]
    if without:
        names = ", ".join(report.names[backend].name for backend in without)
        yield Text()
        yield Text.assemble((f"{names}: ", "bold"), ("nothing", _STYLES["nothing"]), ". There are files, but no job.")
    elif all(found == BackendCoverage() for found in report.backends.values()):
        yield Text("No job was found that builds or tests a backend.")


def _details(backend: str, found: BackendCoverage, pull: Event) -> Iterator[str]:
    best = [one for one in found.jobs if one.reading.backends[backend] == found.on_pull_request]
    groups = _by_workflow(best)
    for jobs in groups[:MAX_WORKFLOWS_SHOWN]:
        unsure = (
            "" if not pull.changed or any(one.job.runs for one in jobs) else " Whether it runs is decided in the run."
        )
        yield f"{_jobs(jobs)}. {jobs[0].reading.why}{unsure}"
    if rest := len(found.jobs) - sum(map(len, groups[:MAX_WORKFLOWS_SHOWN])):
        yield f"It is also built or tested by {plural(rest, 'more job')}."
    if found.on_pull_request is not JobLevel.TESTED:
        better = [one for one in found.held if one.reading.backends[backend] > (found.on_pull_request or "")]
        for jobs in _by_workflow(better)[:MAX_WORKFLOWS_SHOWN]:
            yield f"Not run: {_jobs(jobs)}. It {_obstacle(jobs[0].job.obstacle)}."
    for level in (JobLevel.TESTED, JobLevel.BUILT):
        others = [(occasion, one) for occasion, one in found.other_jobs if one.reading.backends[backend] is level]
        if others and level >= (found.on_pull_request or ""):
            occasions = dict.fromkeys(_OCCASIONS[occasion].format(branch=pull.default_branch) for occasion, _ in others)
            workflows = _few(list(dict.fromkeys(one.job.workflow for _, one in others)), "and")
            opening = f"Also {level}" if level is found.on_pull_request else level.capitalize()
            yield f"{opening} on {either(occasions)}, by {workflows}."
            break
    if found.outside:
        yield f"Another CI service may run it: see {_few(found.outside, 'and')}."


def _by_workflow(jobs: Sequence[ForecastJob]) -> list[list[ForecastJob]]:
    """Those that surely run, and that were read from their steps, come first."""
    groups: dict[str, list[ForecastJob]] = {}
    for one in sorted(jobs, key=lambda one: (not one.job.runs, one.reading.source == "name")):
        groups.setdefault(one.job.workflow, []).append(one)
    return list(groups.values())


def _jobs(jobs: Sequence[ForecastJob]) -> str:
    more = f" and {len(jobs) - 1} more" if len(jobs) > 1 else ""
    return f'{jobs[0].job.workflow}, "{one_line(_shown(jobs[0].job.name), 70)}"{more}'


def _obstacle(obstacle: Obstacle | None) -> str:
    if obstacle is None:
        return "is skipped"
    reason = _OBSTACLES.get(obstacle.kind, "is skipped by its condition").format(_few(obstacle.details or ("others",)))
    return f"{reason} ({obstacle.file}:{obstacle.line})"


def _few(names: Sequence[str], last: str = "or") -> str:
    return either([*names[:2], f"{len(names) - 2} more"] if len(names) > 3 else names, last)


def _shown(name: str) -> str:
    return name.replace(UNKNOWN_TEXT, "…")
