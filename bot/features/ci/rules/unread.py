"""Which workflows and scripts went unread. A job that they define may be any backend's."""

import re
from weakref import WeakKeyDictionary

from bot.model.ci import Job
from bot.workflows.documents import WORKFLOWS_FOLDER
from bot.workflows.events import Event
from bot.workflows.planned import PlannedJob
from bot.workflows.planner import MAX_WORKFLOWS
from bot.workflows.reader import CiReader

_MAY_RUN_FOR_A_PULL = re.compile(rb"pull_request|\bpush\b|workflow_call")
# For each leg that a reader still keeps: what stopped its reading, and whether it runs a script that was not found.
_GAPS: WeakKeyDictionary[PlannedJob, tuple[str, bool]] = WeakKeyDictionary()


def unread_workflows(reader: CiReader) -> dict[str, str]:
    """File name -> the cause, for those that may run for a pull request."""
    planner, found = reader.planner, {}
    for place, name in enumerate(planner.workflow_names):
        if place >= MAX_WORKFLOWS:
            found[name] = f"past the limit of {MAX_WORKFLOWS} workflows"
        elif name not in planner.workflows:
            text = planner.files.read(f"{WORKFLOWS_FOLDER}/{name}")
            if text is None or b"\0" in text or _MAY_RUN_FOR_A_PULL.search(text):
                found[name] = "too large, or not valid YAML"
    return found


def why_job_is_unread(reader: CiReader, job: Job, event: Event | None, *, has_all_files: bool) -> str:
    """Outside text. Empty when no limit or error cut the reading of its steps short."""
    for leg in reader.planner.definitions(job.run.workflow, job.name, event) if job.run and job.id else ():
        if (gap := _GAPS.get(leg)) is None:
            gap = _GAPS[leg] = _gap_in(reader, leg)
        cause, lacks_a_script = gap
        if cause or (lacks_a_script and not has_all_files):
            return cause or "GitHub does not list all of this repository's files"
    return ""


def _gap_in(reader: CiReader, leg: PlannedJob) -> tuple[str, bool]:
    read = reader.shell.commands(leg)
    cause = next((f"{problem.file}: {problem.message}" for problem in read.problems), "")
    if not leg.body.complete or leg.calls.startswith("./"):
        cause = cause or "some of its steps cannot be read"
    return cause, any(command.kind == "unread" for command in read.commands)
