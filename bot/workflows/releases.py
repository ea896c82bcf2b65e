"""Which workflow builds each backend's packages."""

import re
from collections.abc import Iterable

from bot.workflows.by_name import backends_named
from bot.workflows.events import Event
from bot.workflows.reader import CiReader
from bot.workflows.workflow import WORKFLOWS_FOLDER, Workflow, describe_workflow, likely_release_workflows

_MAKES_PACKAGES = re.compile(r"release|wheel|package|binar", re.I)
_SAYS_NOTHING = frozenset(("build", "ci", "github", "release", "workflows", "yaml", "yml"))
# Most projects ship for Linux first, so these come last unless a changed path names them.
_OTHER_SYSTEMS = frozenset(("android", "ios", "mac", "macos", "osx", "win", "windows"))


def release_workflow_of(reader: CiReader, backend: str, changed: Iterable[str]) -> str | None:
    """The likeliest release workflow that builds the backend. `changed` are the files that say how it ships."""
    paths = set(changed)
    wanted = _words(" ".join(paths))

    def is_edited(workflow: Workflow) -> bool:
        return f"{WORKFLOWS_FOLDER}/{workflow.filename}" in paths

    def rank(workflow: Workflow) -> tuple[bool, bool, int, bool]:
        words = _words(workflow.filename)
        is_named = backend in _named_by(workflow, reader)
        return not is_edited(workflow), not is_named, -len(words & wanted), bool(words & _OTHER_SYSTEMS)

    dispatchable = reader.workflows_on("workflow_dispatch")
    names = (name for name in dispatchable if _MAKES_PACKAGES.search(f"{name} {reader.workflow_title(name)}"))
    likely = likely_release_workflows(describe_workflow(reader.planner.document(name) or {}, name) for name in names)
    # An edit that raised the backend shows that the workflow builds it, even from a matrix that is made as it runs.
    fitting = (one for one in sorted(likely, key=rank) if is_edited(one) or backend in backends_built(one, reader))
    return next((workflow.filename for workflow in fitting), None)


def backends_built(workflow: Workflow, reader: CiReader) -> set[str]:
    """With its default inputs. Where its steps show none, its name may give one."""
    event = Event("workflow_dispatch")
    jobs = (job for job in reader.planner.plan(workflow.filename, event).jobs if job.runs is not False)
    built = {backend for job in jobs for backend in reader.read_planned(job, event).backends}
    return built - reader.catalogue.processors or _named_by(workflow, reader)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", text.lower())) - _SAYS_NOTHING


def _named_by(workflow: Workflow, reader: CiReader) -> set[str]:
    named = backends_named(f"{workflow.filename} {workflow.name}", reader.catalogue)
    return set(named) - reader.catalogue.processors
