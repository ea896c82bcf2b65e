"""What a GitHub Actions workflow file says: its triggers, inputs and jobs. The file is only read, never run."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from bot.config.problems import fold
from bot.config.reader import BOOLEANS, as_text
from bot.config.workflow_inputs import WorkflowInput, check_inputs, dispatch_inputs, publishes, snake_case
from bot.config.yaml_file import load_yaml

__all__ = [
    "WORKFLOWS_FOLDER",
    "Workflow",
    "WorkflowInput",
    "WorkflowJob",
    "check_inputs",
    "dispatch_inputs",
    "is_workflow_path",
    "likely_release_workflows",
    "parse_workflow",
]

WORKFLOWS_FOLDER = ".github/workflows"
MAX_WORKFLOW_BYTES = 512_000

_INPUT_USE = re.compile(r"""\binputs(?:\.|\[['"])([\w-]+)""")
_ENV_USE = re.compile(r"(?:\benv\.|\$\{?)(\w+)")
_REF_NAME = re.compile(
    r"(?:^|_)(?:ref|sha|commit|branch|rev|revision|repo|repository|pr|pull)(?:$|_)|^(?:git_|release_)?tag(?:_name)?$"
)
_MOVES_CHECKOUT = re.compile(r"\b(?:git|gh)\b.{0,200}?\b(?:checkout|switch|fetch|clone|reset|pull|merge)\b")
_LABEL_TESTS = (
    (re.compile(r"contains\(\s*[\w.]{0,60}labels\.\*\.name\s*,\s*'([^']+)'", re.I), "{}"),
    (re.compile(r"label\.name\s*[=!]=\s*'([^']+)'", re.I), "{}"),
    (re.compile(r"'([^']{1,50})'\s*[=!]=\s*github\.event\.label\.name", re.I), "{}"),
    (re.compile(r"startsWith\(\s*github\.event\.label\.name\s*,\s*'([^']+)'", re.I), "{}*"),
    (re.compile(r"contains\(\s*github\.event\.label\.name\s*,\s*'([^']+)'", re.I), "*{}*"),
    (re.compile(r"contains\(\s*'([^']+)'\s*,\s*github\.event\.label\.name", re.I), "{}"),
    (re.compile(r"contains\(\s*fromJSON\('([^']+)'\)\s*,\s*github\.event\.label\.name", re.I), "{}"),
    (re.compile(r"contains\(\s*(?:toJSON|join)\([\w.*]{0,60}labels[^)]{0,30}\)\s*,\s*'([^']+)'", re.I), "*{}*"),
)
_RELEASE_WORDS = {"release": 4, "wheel": 2, "wheels": 2, "package": 1, "packages": 1, "nightly": 1, "binary": 1}
_NOT_A_BUILD = re.compile(
    r"\b(?:notes?|docs?|changelog|copy|promote|draft|drafter|tests?|docker\w*|image|tag\w*"
    r"|(?:make|create|cut|prepare|publish) release)\b"
)
_PUBLISHING_STEP = re.compile(
    r"gh-release|create-release|release-action|pypi-publish|twine upload|gh release (?:create|upload)"
    r"|(?:git|docker) push|(?:npm|cargo|uv|poetry|hatch) publish|anaconda upload"
)


@dataclass(frozen=True, slots=True)
class WorkflowJob:
    id: str
    # As written, so it may hold ${{ expressions }}; the id when the job has no name.
    name: str
    # The file name of the local reusable workflow that it calls.
    calls: str | None = None
    # True when GitHub adds to the name: the values of a matrix, or the jobs of a called workflow.
    extended: bool = False


@dataclass(frozen=True, slots=True)
class Workflow:
    # The file's name alone, such as "ci.yml".
    filename: str
    name: str
    run_name: str | None = None
    triggers: tuple[str, ...] = ()
    # Those of workflow_dispatch.
    inputs: Mapping[str, WorkflowInput] = field(default_factory=dict)
    jobs: tuple[WorkflowJob, ...] = ()
    # Adding or removing a label cancels its runs.
    restarts_on_label: bool = False
    # Only a label starts it on a pull request, with secrets: how a repository lets a fork's code run.
    awaits_label: bool = False
    # Inputs that can make a run build something other than its head.
    ref_inputs: tuple[str, ...] = ()
    # Patterns, for name_matches, of the labels that its expressions test.
    condition_labels: tuple[str, ...] = ()
    # The tag patterns of its push trigger.
    push_tags: tuple[str, ...] = ()
    # The actions that its steps use, in lower case and without a version.
    actions: tuple[str, ...] = ()
    # One of its own steps makes a release, or pushes a package, an image or a ref.
    has_publishing_step: bool = False

    @property
    def dispatchable(self) -> bool:
        return "workflow_dispatch" in self.triggers

    @property
    def calls(self) -> tuple[str, ...]:
        """File names of the local reusable workflows that it calls."""
        return tuple(dict.fromkeys(job.calls for job in self.jobs if job.calls))

    @property
    def job_names(self) -> tuple[str, ...]:
        return tuple(job.name for job in self.jobs)

    @property
    def publishing_inputs(self) -> tuple[str, ...]:
        return tuple(name for name, declared in self.inputs.items() if publishes(name, declared))


def is_workflow_path(path: str) -> bool:
    folder, _, name = path.rpartition("/")
    return folder == WORKFLOWS_FOLDER and name.endswith((".yml", ".yaml"))


def parse_workflow(data: bytes, filename: str) -> Workflow:
    """Raises ConfigError when the file is not valid YAML. Parts of the wrong shape read as absent."""
    filename = filename.rpartition("/")[2]
    path = f"{WORKFLOWS_FOLDER}/{filename}"
    document = _mapping(load_yaml(data, path, MAX_WORKFLOW_BYTES))
    events = document.get("on")
    triggers = events if isinstance(events, dict) else dict.fromkeys(_words(events))
    declared = _mapping(_mapping(triggers.get("workflow_dispatch")).get("inputs"))
    jobs = {name: _mapping(job) for name, job in _mapping(document.get("jobs")).items()}
    steps = [_mapping(step) for job in jobs.values() for step in _sequence(job.get("steps"))]
    return Workflow(
        filename=filename,
        name=_text(document.get("name")) or path,
        run_name=_text(document.get("run-name")) or None,
        triggers=tuple(triggers),
        inputs={name: _input(_mapping(details)) for name, details in declared.items()},
        jobs=tuple(_job(name, job) for name, job in jobs.items()),
        restarts_on_label=_runs_on_label(triggers) and any(map(_cancels, [document, *jobs.values()])),
        awaits_label=_awaits_label(triggers),
        ref_inputs=_ref_inputs(list(declared), document, list(jobs.values()), steps),
        condition_labels=tuple(dict.fromkeys(_tested_labels(document))),
        push_tags=tuple(_words(_mapping(triggers.get("push")).get("tags"))),
        actions=tuple(dict.fromkeys(_action(step) for step in steps if "uses" in step)),
        has_publishing_step=any(_PUBLISHING_STEP.search(_action(step) or _text(step.get("run"))) for step in steps),
    )


def likely_release_workflows(workflows: Iterable[Workflow]) -> tuple[Workflow, ...]:
    """Those that can be dispatched and whose names say that they build a release, likeliest first."""
    scored = [(_release_score(workflow), workflow) for workflow in workflows if workflow.dispatchable]
    scored.sort(key=lambda pair: (-pair[0], len(pair[1].filename), pair[1].filename))
    return tuple(workflow for score, workflow in scored if score > 0)


def _release_score(workflow: Workflow) -> float:
    words = re.sub(r"[^a-z0-9]+", " ", f"{workflow.filename} {workflow.name}".lower())
    score = max((_RELEASE_WORDS.get(word, 0) for word in words.split()), default=0)
    if _NOT_A_BUILD.search(words):
        return 0
    # One that needs no inputs is an entry point; the others are mostly started by it.
    return score / (1 + sum(declared.needed for declared in workflow.inputs.values()))


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _sequence(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _text(value: Any) -> str:
    return "" if value is None or isinstance(value, dict | list) else as_text(value).strip()


def _words(value: Any) -> list[str]:
    return [_text(entry) for entry in _sequence(value)]


def _action(step: dict[str, Any]) -> str:
    return _text(step.get("uses")).partition("@")[0].lower()


def _input(details: dict[str, Any]) -> WorkflowInput:
    return WorkflowInput(
        type=fold(_text(details.get("type"))) or "string",
        required=BOOLEANS.get(_text(details.get("required")).lower(), False),
        default=_text(details.get("default")) or None,
        options=tuple(_words(details.get("options"))),
        description=_text(details.get("description")),
    )


def _job(job_id: str, job: dict[str, Any]) -> WorkflowJob:
    uses, name = _text(job.get("uses")), _text(job.get("name")) or job_id
    calls = uses.rpartition("/")[2] if uses.startswith("./") else None
    adds_matrix = "matrix" in _mapping(job.get("strategy")) and "matrix" not in name
    return WorkflowJob(job_id, name, calls, extended=bool(uses) or adds_matrix)


def _runs_on_label(triggers: dict[str, Any]) -> bool:
    return any(
        kind in ("labeled", "unlabeled")
        for event in ("pull_request", "pull_request_target")
        for kind in _words(_mapping(triggers.get(event)).get("types"))
    )


def _awaits_label(triggers: dict[str, Any]) -> bool:
    kinds = _words(_mapping(triggers.get("pull_request_target")).get("types"))
    return "labeled" in kinds and not {"opened", "synchronize"}.intersection(kinds)


def _cancels(scope: dict[str, Any]) -> bool:
    setting = _text(_mapping(scope.get("concurrency")).get("cancel-in-progress"))
    return BOOLEANS.get(setting.lower(), bool(setting))


def _names_a_ref(name: str) -> bool:
    return bool(_REF_NAME.search(snake_case(name)))


def _ref_inputs(
    names: list[str], document: dict[str, Any], jobs: list[dict[str, Any]], steps: list[dict[str, Any]]
) -> tuple[str, ...]:
    """By its name, or because it reaches a checkout, a git command or a called workflow's own ref input."""
    scopes = [document, *jobs, *steps]
    sinks = [_text(value) for one in scopes for key, value in _mapping(one.get("with")).items() if _names_a_ref(key)]
    for step in steps:
        script = _text(step.get("run")).replace("\\\n", " ")
        sinks += [line for line in script.splitlines() if _MOVES_CHECKOUT.search(line)]
    variables = {name for sink in sinks for name in _ENV_USE.findall(sink)}
    sinks += [_text(value) for one in scopes for key, value in _mapping(one.get("env")).items() if key in variables]
    used = {name.lower() for sink in sinks for name in _INPUT_USE.findall(sink)}
    return tuple(name for name in names if name.lower() in used or _names_a_ref(name))


def _tested_labels(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for entry in value.values() if isinstance(value, dict) else value:
            yield from _tested_labels(entry)
    elif isinstance(value, str) and "label" in value:
        for test, pattern in _LABEL_TESTS:
            # One text may list several, as in '|a|b|' and '["a", "b"]'.
            names = (name.strip() for found in test.findall(value) for name in re.split(r'[|,"\[\]]', found))
            yield from map(pattern.format, filter(None, names))
