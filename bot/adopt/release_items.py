"""The proposal's release items. One that could publish, or lacks an input, is written as a comment."""

import re
from collections.abc import Iterator

from bot.adopt import yaml_text
from bot.adopt.survey import AdoptionSurvey
from bot.adopt.yaml_text import comment, remark, value
from bot.config.problems import either
from bot.workflows.workflow import WORKFLOWS_FOLDER, Workflow, likely_release_workflows
from bot.workflows.workflow_inputs import WorkflowInput, snake_case, withholds

_BUILD_FILES = ("**/{CMakeLists.txt,*.cmake,setup.py,pyproject.toml}",)
_ARCH_INPUT = re.compile(r"(?:^|_)(?:archs?|architectures?|family|families|gfx|targets?)(?:$|_)")
_PRIVATE_CHANNELS = ("dev", "test", "ci", "staging", "none")
_CHANNEL_INPUT = re.compile(r"^(?:(?:release|publish|upload)_(?:type|channel|target|to)|channel|environment)$")
_MAX_OTHERS = 3


def release_items(survey: AdoptionSurvey) -> Iterator[str]:
    """One for each backend that has a workflow of its own; failing that, the likeliest workflow for all."""
    likely = likely_release_workflows(survey.setup.workflows.values())
    if not likely:
        return
    chosen: dict[str | None, Workflow] = {}
    for workflow in likely:
        named = survey.catalogue.named_in(f"{workflow.filename} {workflow.name}")
        if len(named) == 1 and "release" in f"{workflow.filename} {workflow.name}".lower():
            chosen.setdefault(named[0], workflow)
    chosen = chosen or {None: likely[0]}
    yield from comment("A writer's `verify` comment dispatches the workflow, and the item passes with the run.", 2)
    for index, (backend, workflow) in enumerate(chosen.items()):
        yield from _item(f"{backend}-release" if index else "release", backend, workflow, survey)
    if others := [workflow.filename for workflow in likely if workflow not in chosen.values()]:
        yield from comment(f"Other release workflows: {', '.join(others[:_MAX_OTHERS])}", 2)


def _item(item_id: str, backend: str | None, workflow: Workflow, survey: AdoptionSurvey) -> list[str]:
    lines = [f"  - id: {item_id}"]
    if backend:
        paths = yaml_text.listing("paths", [*_BUILD_FILES, f"{WORKFLOWS_FOLDER}/{workflow.filename}"], 6)
        lines += ["    text: Trigger a release workflow to verify the {backend} build"]
        lines += ["    when:", f"      backends: [{backend}]", *paths]
    lines += [remark("    required: false", "a suggestion"), f"    workflow: {value(workflow.filename)}"]
    settings = {name: setting for name in workflow.inputs if (setting := _safe_setting(name, workflow))}
    arch_input, archs = _arch_input(workflow, survey)
    if arch_input:
        settings[arch_input] = '"{arch}"'
    unknown = [name for name, declared in workflow.inputs.items() if declared.needed and name not in settings]
    lines += _inputs(workflow, settings | dict.fromkeys(unknown, "FILL-IN"))
    if archs:
        lines.append(remark("    archs:", "architecture -> the workflow's name for it; add the others that it builds"))
        lines += [f"      {arch}: {value(name)}" for arch, name in archs.items()]
    if unknown:
        return [*comment(f"Fill in {either(unknown, 'and')}, then uncomment:", 2), *yaml_text.disabled(lines)]
    if _may_publish(workflow, settings, survey):
        note = f"{workflow.filename} may publish what it builds. Make sure that it cannot, then uncomment:"
        return [*comment(note, 2), *yaml_text.disabled(lines)]
    return lines


def _inputs(workflow: Workflow, settings: dict[str, str]) -> list[str]:
    lines = ["    inputs:"] if settings else []
    lines += [f"      {value(name)}: {setting}" for name, setting in settings.items()]
    rest = [
        name if declared.default is None else f"{name} ({declared.default})"
        for name, declared in workflow.inputs.items()
        if name not in settings
    ]
    return lines + (comment(f"Inputs left at their defaults: {', '.join(rest)}", 4) if rest else [])


def _safe_setting(name: str, workflow: Workflow) -> str | None:
    """Written out even when it is the default, so that a later change of default publishes nothing."""
    declared = workflow.inputs[name]
    if declared.is_switch and withholds(name):
        return "true"
    if declared.is_switch and name in workflow.publishing_inputs:
        return "false"
    if _CHANNEL_INPUT.search(snake_case(name)):
        offered = [*declared.options, declared.default]
        return next((channel for channel in _PRIVATE_CHANNELS if channel in offered), None)
    return None


def _may_publish(workflow: Workflow, settings: dict[str, str], survey: AdoptionSurvey) -> bool:
    if any(setting in ("true", "false") for setting in settings.values()):
        return False
    unsettled = [name for name in workflow.inputs if name not in settings]
    if any(name in workflow.publishing_inputs or _CHANNEL_INPUT.search(snake_case(name)) for name in unsettled):
        return True
    return any(one.has_publishing_step for one in survey.setup.with_called(workflow))


def _arch_input(workflow: Workflow, survey: AdoptionSurvey) -> tuple[str | None, dict[str, str]]:
    for name, declared in workflow.inputs.items():
        if _ARCH_INPUT.search(snake_case(name)) and (archs := _arch_names(declared, survey)):
            return name, archs
    return None, {}


def _arch_names(declared: WorkflowInput, survey: AdoptionSurvey) -> dict[str, str]:
    """Only names that the workflow is known to take: its choices, or its default."""
    catalogue = survey.catalogue
    names: dict[str, str] = {}
    for offered in declared.options or [declared.default or ""]:
        named = list(catalogue.archs_in(offered))
        if len(named) == 1:
            for arch in (*named, *survey.archs):
                if catalogue.covers_arch(offered, arch) and not arch.endswith("x"):
                    names.setdefault(arch, offered)
    return names
