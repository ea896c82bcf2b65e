"""The proposal's release items. One that could publish, or lacks an input, is written as a comment."""

import re
from collections.abc import Iterator

from bot.adopt import yaml_text
from bot.adopt.survey import AdoptionSurvey
from bot.adopt.yaml_text import comment, remark, value
from bot.config.problems import either
from bot.workflows.releases import backends_built
from bot.workflows.workflow import WORKFLOWS_FOLDER, Workflow, likely_release_workflows
from bot.workflows.workflow_inputs import WorkflowInput, snake_case, withholds

_BUILD_FILES = ("**/{CMakeLists.txt,*.cmake,setup.py,pyproject.toml}",)
_ARCH_INPUT = re.compile(r"(?:^|_)(?:archs?|architectures?|family|families|gfx|targets?)(?:$|_)")
_PRIVATE_CHANNELS = ("dev", "test", "ci", "staging", "none")
_CHANNEL_INPUT = re.compile(r"^(?:(?:release|publish|upload)_(?:type|channel|target|to)|channel|environment)$")
_MAX_OTHERS = 3


def release_items(survey: AdoptionSurvey) -> Iterator[str]:
    """For each backend, the likeliest release workflow that builds it."""
    likely = likely_release_workflows(survey.setup.workflows.values())
    if not likely:
        return
    builds = {workflow.filename: backends_built(workflow, survey.reader) for workflow in likely}
    chosen: dict[str, list[str]] = {}
    for backend in survey.catalogue.in_order(set().union(*builds.values())):
        chosen.setdefault(next(name for name, built in builds.items() if backend in built), []).append(backend)
    wanted = {backend.id for backend in survey.backends} - survey.catalogue.processors
    # One workflow that builds every backend, or the likeliest where none is seen to build any, serves for all.
    if len(chosen) <= 1 and all(wanted.issubset(backends) for backends in chosen.values()):
        chosen = {next(iter(chosen), likely[0].filename): []}
    yield from comment("A writer's `verify` comment dispatches the workflow, and the item passes with the run.", 2)
    for index, (name, backends) in enumerate(chosen.items()):
        yield from _item(
            f"{backends[0]}-release" if index else "release", backends, survey.setup.workflows[name], survey
        )
    if others := [name for name in builds if name not in chosen]:
        yield from comment(f"Other release workflows: {', '.join(others[:_MAX_OTHERS])}", 2)


def _item(item_id: str, backends: list[str], workflow: Workflow, survey: AdoptionSurvey) -> list[str]:
    lines = [f"  - id: {item_id}"]
    if backends:
        paths = yaml_text.listing("paths", [*_BUILD_FILES, f"{WORKFLOWS_FOLDER}/{workflow.filename}"], 6)
        lines += ["    text: Trigger a release workflow to verify the {backend} build"]
        lines += ["    when:", f"      backends: [{', '.join(backends)}]", *paths]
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
    """Choices are taken as they are. Free text takes each architecture, or its family, that the repository names."""
    catalogue = survey.catalogue
    offered = list(declared.options or [declared.default or ""])
    backends = {backend for text in offered for backend in catalogue.archs_in(text).values()}
    known = [arch for arch in survey.archs if backends.intersection(catalogue.archs_in(arch).values())]
    if not declared.options:
        uses_families = offered[0].lower().endswith("x")
        # An architecture that another workflow offers as a family is one of its own.
        inputs = (one for workflow in survey.setup.workflows.values() for one in workflow.inputs.items())
        families = (text for name, one in inputs if "famil" in name.lower() for text in (*one.options, one.default))
        offered += sorted(set(known).intersection(families))
        offered += [arch for arch in known if uses_families and arch.endswith("x")]
        offered += [arch for arch in known if not _is_family(arch, known)]
    names: dict[str, str] = {}
    for text in offered:
        if len(named := list(catalogue.archs_in(text))) == 1:
            for arch in (*named, *known):
                if catalogue.covers_arch(text, arch) and not _is_family(arch, known):
                    names.setdefault(arch, text)
    return names


def _is_family(arch: str, known: list[str]) -> bool:
    return arch.endswith("x") or any(other != arch and other.startswith(arch) for other in known)
