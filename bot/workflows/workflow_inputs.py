"""A workflow's inputs, and whether given values fit them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from bot.config.problems import advice, fold, quoted
from bot.config.reader import BOOLEANS, as_text

MAX_INPUTS = 25
MAX_INPUT_CHARS = 65_535

_PUBLISHING = r"(?:publish|upload|deploy|push|promote)"
_PUBLISHING_NAME = re.compile(rf"(?:^|_){_PUBLISHING}(?:$|_)|^(?:do_|is_|make_|create_)?release$|(?:^|_)to_pypi")
_PUBLISHING_DESCRIPTION = re.compile(rf"(?:whether to |also |if true, )?{_PUBLISHING}\b", re.IGNORECASE)
_WITHHOLDING_NAME = re.compile(rf"(?:^|_)(?:(?:no|skip|disable)_(?:{_PUBLISHING}|release)|dry_?run)")


@dataclass(frozen=True, slots=True)
class WorkflowInput:
    # string, boolean, choice, number or environment.
    type: str = "string"
    required: bool = False
    # As text, such as "false"; None when absent or empty.
    default: str | None = None
    options: tuple[str, ...] = ()
    description: str = ""

    @property
    def needed(self) -> bool:
        """A dispatch without it is refused."""
        return self.required and self.default is None

    @property
    def is_switch(self) -> bool:
        return self.type == "boolean" or (self.default or "").lower() in BOOLEANS


class HasInputs(Protocol):
    @property
    def filename(self) -> str: ...
    @property
    def dispatchable(self) -> bool: ...
    @property
    def inputs(self) -> Mapping[str, WorkflowInput]: ...


def snake_case(name: str) -> str:
    return fold(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name))


def withholds(name: str) -> bool:
    """An input such as dry_run or skip_upload, which lets the workflow publish when it is off."""
    return bool(_WITHHOLDING_NAME.search(snake_case(name)))


def publishes(name: str, declared: WorkflowInput) -> bool:
    if withholds(name):
        return False
    described = declared.type == "boolean" and _PUBLISHING_DESCRIPTION.match(declared.description)
    return bool(described or _PUBLISHING_NAME.search(snake_case(name)))


def dispatch_inputs(workflow: HasInputs, inputs: Mapping[str, object]) -> dict[str, str]:
    """The inputs to send: text, with names, choices and booleans spelled as the workflow spells them."""
    names = {fold(name): name for name in workflow.inputs}
    result = {}
    for written, value in inputs.items():
        name = written if written in workflow.inputs else names.get(fold(written), written)
        result[name] = _spelled(as_text(value), workflow.inputs.get(name, WorkflowInput()))
    return result


def _spelled(value: str, declared: WorkflowInput) -> str:
    if declared.type == "boolean":
        return as_text(BOOLEANS.get(value.lower(), value))
    if value in declared.options:
        return value
    return next((option for option in declared.options if option.lower() == value.lower()), value)


def check_inputs(workflow: HasInputs, inputs: Mapping[str, object]) -> list[str]:
    """Why `dispatch_inputs(workflow, inputs)` must not be sent, in plain text. Fill the placeholders first."""
    return [message for _, message in input_faults(workflow, inputs)]


def input_faults(workflow: HasInputs, inputs: Mapping[str, object]) -> list[tuple[str | None, str]]:
    """The same, each with the input as it was given, where one is at fault."""
    file = workflow.filename
    if not workflow.dispatchable:
        return [(None, f"{file} has no workflow_dispatch trigger")]
    sent = dispatch_inputs(workflow, inputs)
    faults: list[tuple[str | None, str]] = [
        (written, message)
        for written, given in inputs.items()
        for name, value in dispatch_inputs(workflow, {written: given}).items()
        if (message := _fault(workflow, name, value))
    ]
    missing = [name for name, declared in workflow.inputs.items() if declared.needed and name not in sent]
    faults += [(None, f"{file} requires the input {quoted(name)}") for name in missing]
    if len(sent) > MAX_INPUTS:
        faults.append((None, f"GitHub takes at most {MAX_INPUTS} inputs, not {len(sent)}"))
    if sum(len(name) + len(value) for name, value in sent.items()) > MAX_INPUT_CHARS:
        faults.append((None, f"GitHub takes at most {MAX_INPUT_CHARS:,} characters of inputs"))
    return faults


def _fault(workflow: HasInputs, name: str, value: str) -> str | None:
    declared = workflow.inputs.get(name)
    if declared is None:
        return f"{workflow.filename} has no input {quoted(name)}{advice(name, workflow.inputs)}"
    subject = f"the input {quoted(name)} of {workflow.filename}"
    if not value.strip():
        return f"{subject} is empty"
    if declared.type == "choice" and value not in declared.options:
        return f"{subject} has no choice {quoted(value)}{advice(value, declared.options)}"
    if declared.type == "boolean" and value not in ("true", "false"):
        return f"{subject} takes true or false, not {quoted(value)}"
    if declared.type == "number" and not re.fullmatch(r"-?\d+(?:\.\d+)?", value):
        return f"{subject} takes a number, not {quoted(value)}"
    return None
