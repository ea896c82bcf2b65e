"""What expressions can see of an event: the `github` context, and a workflow's inputs."""

from collections.abc import Mapping
from typing import Any

from bot.workflows.documents import declared_inputs, scalar
from bot.workflows.events import Event
from bot.workflows.expressions.values import (
    UNKNOWN,
    OpenObject,
    UnknownName,
    find_key,
    is_known,
    or_unknown,
    to_number,
    to_text,
)
from bot.workflows.planned import UNKNOWN_TEXT, WORKSPACE

# These events always run on the default branch.
_ON_DEFAULT_BRANCH = ("schedule", "workflow_run", "issue_comment", "issues", "repository_dispatch")
# A payload holds these only for the event that they belong to, so a test of one tells the events apart.
_PAYLOAD_PARTS = {
    "pull_request": ("pull_request_review", "pull_request_review_comment"),
    "number": (),
    "label": ("issues", "label", "discussion"),
    "inputs": (),
    "head_commit": ("push",),
    "commits": ("push",),
    "schedule": ("schedule",),
    "release": ("release",),
    "merge_group": ("merge_group",),
    "workflow_run": ("workflow_run",),
    "client_payload": ("repository_dispatch",),
    "issue": ("issues", "issue_comment"),
    "comment": ("issue_comment", "commit_comment", "pull_request_review_comment", "discussion_comment"),
    "review": ("pull_request_review",),
}
_WITHOUT_ACTION = ("push", "schedule", "workflow_dispatch")


def event_contexts(event: Event, document: dict[str, Any], name: str) -> dict[str, Any]:
    """Every context, as the top workflow's jobs see it. Those that come later, such as `steps`, start unknown."""
    inputs: dict[str, Any] = {}
    if event.name in ("workflow_dispatch", "workflow_call"):
        inputs = typed_inputs(
            declared_inputs(document, event.name), None if event.inputs is None else dict(event.inputs)
        )
    later = dict.fromkeys(("env", "vars", "secrets", "steps", "runner", "job", "jobs", "strategy"), UNKNOWN)
    return {**later, "github": _github(event, inputs, name), "inputs": inputs, "needs": {}, "matrix": None}


def typed_inputs(declared: Mapping[str, Mapping[str, Any]], given: Mapping[str, Any] | None) -> dict[str, Any]:
    """The given values over the defaults, each of its declared type. With `given` None, every one is unknown."""
    if given is None:
        return dict.fromkeys(declared, UNKNOWN)
    by_name = {name.lower(): value for name, value in given.items()}
    return {name: _typed(by_name.get(name.lower(), _default(one)), one) for name, one in declared.items()}


def _default(declared: Mapping[str, Any]) -> Any:
    if declared.get("default") is not None:
        return declared["default"]
    # GitHub's form picks a choice's first option, but a dispatch through the API need not.
    return UNKNOWN if scalar(declared.get("type")) == "choice" or declared.get("required") is True else None


def _typed(value: Any, declared: Mapping[str, Any]) -> Any:
    kind = scalar(declared.get("type"))
    if not is_known(value):
        return value
    if kind == "boolean":
        return to_text(value).lower() == "true"
    return to_number(value) if kind == "number" else to_text(value)


def _ref(event: Event) -> str:
    if event.name == "pull_request":
        return f"refs/pull/{event.number or UNKNOWN_TEXT}/merge"
    if event.ref:
        return event.ref
    if event.name in _ON_DEFAULT_BRANCH or event.name == "pull_request_target":
        return f"refs/heads/{event.default_branch}"
    if event.name == "merge_group":
        return f"refs/heads/gh-readonly-queue/{UNKNOWN_TEXT}"
    return f"refs/tags/{UNKNOWN_TEXT}" if event.name == "release" else f"refs/{UNKNOWN_TEXT}"


def _repository(name: str | None, *, is_home: bool = True) -> OpenObject:
    unknown = UnknownName(is_home=is_home)
    owner, _, short = (name or "").partition("/")
    return OpenObject(
        full_name=name or unknown, name=short or unknown, owner=OpenObject(login=owner or unknown), fork=not is_home
    )


def _github(event: Event, inputs: Mapping[str, Any], name: str) -> OpenObject:
    ref, home = _ref(event), _repository(event.repository)
    home["default_branch"] = event.default_branch
    kind, _, short = ref.removeprefix("refs/").partition("/")
    payload = OpenObject({part: None for part, events in _PAYLOAD_PARTS.items() if event.name not in events})
    payload["repository"] = home
    payload["action"] = None if event.name in _WITHOUT_ACTION else or_unknown(event.action)
    if event.is_pull_request:
        payload.update(_pull_request_payload(event, home))
    elif event.name == "workflow_dispatch":
        payload.update(ref=ref, inputs={key: to_text(value) for key, value in inputs.items()})
    elif event.name == "push":
        payload.update(ref=ref, deleted=False, head_commit=OpenObject(message=or_unknown(event.text)))
    elif event.name == "workflow_run":
        payload["workflow_run"] = OpenObject(
            event=or_unknown(event.started_by), head_branch=or_unknown(event.head_branch)
        )
    github = OpenObject(
        event_name=event.name,
        event=payload,
        ref=ref,
        ref_name=short or UNKNOWN,
        ref_type=("tag" if kind == "tags" else "branch") if is_known(kind) else UNKNOWN,
        sha=or_unknown(event.sha),
        base_ref=or_unknown(event.base) if event.is_pull_request else "",
        head_ref=or_unknown(event.head_branch) if event.is_pull_request else "",
        repository=home["full_name"],
        repository_owner=home["owner"]["login"],
        workflow=name,
        workspace=WORKSPACE,
        server_url="https://github.com",
    )
    # A called workflow sees its caller's event, and the caller is not known here.
    return OpenObject(repository=home["full_name"], workspace=WORKSPACE) if event.name == "workflow_call" else github


def _pull_request_payload(event: Event, home: OpenObject) -> dict[str, Any]:
    source = UNKNOWN if event.fork is None else _repository(None, is_home=False) if event.fork else home
    closed = event.action == "closed"
    pull = OpenObject(
        number=or_unknown(event.number),
        draft=or_unknown(event.draft),
        title=or_unknown(event.text),
        body=or_unknown(event.text),
        state="closed" if closed else "open",
        merged=UNKNOWN if closed else False,
        labels=UNKNOWN if event.labels is None else [OpenObject(name=label) for label in event.labels],
        base=OpenObject(ref=or_unknown(event.base), repo=home),
        head=OpenObject(ref=or_unknown(event.head_branch), sha=or_unknown(event.sha), repo=source),
    )
    label = OpenObject(name=or_unknown(event.added_label)) if event.action in ("labeled", "unlabeled") else None
    return {"pull_request": pull, "number": pull["number"], "label": label, "action": event.action or "synchronize"}


def runner_context(labels: tuple[str, ...]) -> OpenObject:
    text = " ".join(labels).lower()
    systems = {"Windows": ("windows",), "macOS": ("macos",), "Linux": ("linux", "ubuntu")}
    found = [system for system, signs in systems.items() if any(sign in text for sign in signs)]
    return OpenObject(os=found[0]) if len(found) == 1 else OpenObject()


def with_entry(target: Any, path: tuple[str, ...], value: Any) -> Any:
    """A copy of the object in which the path leads to the value."""
    if not path:
        return value
    copy = (
        dict(target)
        if isinstance(target, dict) and is_known(target)
        else OpenObject(target if isinstance(target, dict) else {})
    )
    key = find_key(copy, path[0]) or path[0]
    copy[key] = with_entry(copy.get(key), path[1:], value)
    return copy
