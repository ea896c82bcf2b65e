"""Whether a job exercises the commit that its run is for."""

import re
from collections.abc import Collection

from bot.workflows.events import Event
from bot.workflows.judging.evidence import JobEvidence
from bot.workflows.judging.purposes import Purpose
from bot.workflows.planned import UNKNOWN_TEXT, PlannedJob

_PACKAGE_FILE = re.compile(r"(?:src/|python/)?([\w-]+)/(?:__init__\.py|setup\.py|pyproject\.toml)")
_REQUIREMENT = re.compile(
    r"(([a-z][\w-]*?)(?:[-_](?:nightly|cpu|gpu|cu\w{2,6}|rocm\w{0,4}))?)(?:[\[=<>~\uffff].*)?", re.I
)
_PULL_REF = re.compile(r"(?:refs/)?pull/")


def checked_out_refs(job: PlannedJob, event: Event) -> list[str]:
    """The `ref` of each checkout of this repository. "" is the event's own."""
    given = [step.inputs for step in job.steps if step.uses.startswith("actions/checkout") and step.runs is not False]
    refs = []
    for inputs in [job.inputs] if job.calls else given:
        repository = inputs.get("repository", "").lower()
        is_unknown_home = repository == UNKNOWN_TEXT and not inputs.get("path")
        if is_unknown_home or repository in ("", (event.repository or "").lower()):
            refs.append(inputs.get("ref", ""))
    return refs


def other_ref(job: PlannedJob, event: Event, evidence: JobEvidence) -> str:
    """Why the job's checkouts are not the commit, or nothing."""
    refs = checked_out_refs(job, event)
    if any(_is_the_commit(ref, event) for ref in refs) or evidence.fetches_pull:
        return ""
    if event.name == "pull_request_target":
        return "It runs on pull_request_target and does not check out the pull request"
    return f"It checks out {refs[0][:80]}, not this commit" if refs else ""


def _is_the_commit(ref: str, event: Event) -> bool:
    if UNKNOWN_TEXT in ref or _PULL_REF.match(ref):
        return True
    own = [event.sha, event.head_branch]
    if event.name != "pull_request_target":
        own += ["", event.ref or (event.default_branch if event.name in ("schedule", "workflow_run") else None)]
    return _short(ref) in {_short(one) for one in own if one is not None}


def _short(ref: str) -> str:
    return ref.removeprefix("refs/heads/").removeprefix("refs/tags/")


def may_build_other_ref(job: PlannedJob, event: Event) -> bool:
    if event.name in ("pull_request", "push", "merge_group", "schedule"):
        return False
    inputs_are_known = event.name == "workflow_dispatch" and event.inputs is not None
    return not inputs_are_known and UNKNOWN_TEXT in checked_out_refs(job, event)


def own_packages(paths: Collection[str]) -> frozenset[str]:
    found = (_PACKAGE_FILE.fullmatch(path) for path in paths if path.count("/") < 3)
    return frozenset(_normal(one[1]) for one in found if one) - {"test", "tests", "tools", "build", "docs", "benchmark"}


def published_package(evidence: JobEvidence, packages: frozenset[str]) -> str:
    """Why the job tests a release of the project and not the commit, or nothing."""
    if (evidence.downloads and not evidence.may_skip_download) or evidence.does(Purpose.COMPILES, Purpose.PACKAGES):
        return ""
    found = filter(None, (_REQUIREMENT.fullmatch(word[:200]) for word in sorted(evidence.pip_words)))
    names = (name for one in found for name in one.group(1, 2))
    name = next((name for name in names if _normal(name) in packages), None)
    return f"It tests the published {name} package, not this commit" if name else ""


def _normal(name: str) -> str:
    return name.lower().replace("-", "_")
