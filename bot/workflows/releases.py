"""Which workflow builds each backend's packages."""

import re

from bot.workflows.by_name import backends_named
from bot.workflows.events import Event
from bot.workflows.reader import CiReader
from bot.workflows.workflow import Workflow, describe_workflow, likely_release_workflows

_MAKES_PACKAGES = re.compile(r"release|wheel|package|binar", re.I)


def release_workflow_of(reader: CiReader, backend: str) -> str | None:
    """The likeliest release workflow that builds the backend. One that is named for it comes first."""
    dispatchable = reader.workflows_on("workflow_dispatch")
    names = (name for name in dispatchable if _MAKES_PACKAGES.search(f"{name} {reader.workflow_title(name)}"))
    likely = likely_release_workflows(describe_workflow(reader.planner.document(name) or {}, name) for name in names)
    ranked = sorted(likely, key=lambda workflow: backend not in _named_by(workflow, reader))
    return next((workflow.filename for workflow in ranked if backend in backends_built(workflow, reader)), None)


def backends_built(workflow: Workflow, reader: CiReader) -> set[str]:
    """With its default inputs. Where its steps show none, its name may give one."""
    event = Event("workflow_dispatch")
    jobs = (job for job in reader.planner.plan(workflow.filename, event).jobs if job.runs is not False)
    built = {backend for job in jobs for backend in reader.read_planned(job, event).backends}
    return built - reader.catalogue.processors or _named_by(workflow, reader)


def _named_by(workflow: Workflow, reader: CiReader) -> set[str]:
    named = backends_named(f"{workflow.filename} {workflow.name}", reader.catalogue)
    return set(named) - reader.catalogue.processors
