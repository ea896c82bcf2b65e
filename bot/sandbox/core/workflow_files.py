"""Workflow files as Actions reads them. This shares nothing with the bot's own reader, which it is there to test."""

import functools
import json
import re
from dataclasses import dataclass

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from bot.sandbox.refusal import Refusal
from bot.sandbox.state import JSON

MOST_INPUTS = 25
LONGEST_INPUTS = 65_535
EXPRESSION = re.compile(r"\$\{\{(.*?)\}\}", re.DOTALL)


@dataclass(frozen=True)
class WorkflowFile:
    name: str | None = None
    run_name: str | None = None
    # None when it cannot be dispatched.
    inputs: dict[str, JSON] | None = None


@functools.lru_cache(maxsize=256)
def parse_workflow_file(data: bytes) -> WorkflowFile:
    try:
        document = YAML(typ="safe").load(data)
    except YAMLError:
        return WorkflowFile()
    if not isinstance(document, dict):
        return WorkflowFile()
    triggers = document.get("on") or {}
    if not isinstance(triggers, dict):
        triggers = dict.fromkeys(triggers if isinstance(triggers, list) else [triggers])
    inputs = None
    if "workflow_dispatch" in triggers:
        declared = (triggers["workflow_dispatch"] or {}).get("inputs") or {}
        inputs = {name: details or {} for name, details in declared.items()}
    return WorkflowFile(document.get("name"), document.get("run-name"), inputs)


def as_text(value: object) -> str:
    return json.dumps(value) if isinstance(value, bool) else "" if value is None else str(value)


def accept_inputs(file: WorkflowFile, given: JSON) -> dict[str, str]:
    """Every input's value, defaults included."""
    if file.inputs is None:
        raise Refusal(422, "Workflow does not have 'workflow_dispatch' trigger")
    if len(given) > MOST_INPUTS or len(json.dumps(given)) > LONGEST_INPUTS:
        raise Refusal(422, "inputs are too large.")
    if unexpected := sorted(given.keys() - file.inputs.keys()):
        raise Refusal(422, f"Unexpected inputs provided: {json.dumps(unexpected)}")
    values = {}
    for name, details in file.inputs.items():
        if isinstance(given.get(name), dict | list):
            raise Refusal(422, f"Invalid value for input '{name}'")
        value = values[name] = as_text(given.get(name)) or as_text(details.get("default"))
        if not value and details.get("required"):
            raise Refusal(422, f"Required input '{name}' not provided")
        allowed = {"choice": details.get("options"), "boolean": [True, False]}.get(details.get("type", ""))
        if value and allowed and value not in map(as_text, allowed):
            raise Refusal(422, f"Provided value '{value}' for input '{name}' not in the list of allowed values")
    return values


def evaluate(template: str, inputs: dict[str, str], github: dict[str, str]) -> str:
    """Fill in `${{ }}`. It knows `inputs.x`, `github.x`, quoted text and `||`; anything else is empty."""
    context = {f"github.{name}": value for name, value in github.items()}
    for name, value in inputs.items():
        context[f"inputs.{name}"] = context[f"github.event.inputs.{name}"] = value

    def value_of(match: re.Match[str]) -> str:
        terms = (term.strip() for term in match[1].split("||"))
        return next(filter(None, (term[1:-1] if term.startswith("'") else context.get(term) for term in terms)), "")

    return EXPRESSION.sub(value_of, template).strip()
