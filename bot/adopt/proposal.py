"""The config that `init` proposes: short, commented, and harmless on the day it is merged."""

from collections.abc import Iterable, Iterator

from bot.adopt.release_items import release_items
from bot.adopt.survey import AdoptionSurvey, BackendSurvey
from bot.adopt.yaml_text import comment, disabled, remark, value
from bot.config.labeler import LABELER_PATH
from bot.config.nitpicks import NITPICKS_PATH
from bot.config.problems import either

_MAX_WORKFLOWS_SHOWN = 3


def propose(survey: AdoptionSurvey, learned: Iterable[str] = ()) -> str:
    sections = [
        _opening(),
        _backends(survey),
        _learned(survey, learned),
        _ci(survey),
        _checklist(survey),
        _other_bots(survey),
    ]
    return "\n\n".join(text for section in sections if (text := "\n".join(section))) + "\n"


def _opening() -> Iterator[str]:
    yield from comment("backendbot's config. Every key is optional; `backendbot check-config` validates the file.")
    yield remark("gate: advisory", "required: the check does not pass while a required item is open")
    yield remark("dry_run: false", "true: write nothing but a neutral check that says what the bot would do")


def _backends(survey: AdoptionSurvey) -> Iterator[str]:
    if not survey.backends:
        yield from comment("No backend was found in this repository. The built-in ones are recognised without config.")
        return
    yield from comment('Found in this repository. Each gets the label "backend: <id>" unless it says otherwise.')
    if restarting := [name for name, workflow in survey.setup.workflows.items() if workflow.restarts_on_label]:
        yield from comment(
            f"A label restarts {either(restarting[:3], 'and')}, so labels change only in the first minute after a push."
        )
    yield "backends:"
    for backend in survey.backends:
        settings = list(_label(backend, survey))
        entry = f"  {backend.id}:" + ("" if settings else " {}")
        share = f"{backend.commits} of the last {survey.commits} commits"
        yield remark(entry, f"{backend.name}: {share}" if survey.commits > 1 else backend.name)
        yield from settings


def _learned(survey: AdoptionSurvey, learned: Iterable[str]) -> Iterator[str]:
    if own := [backend for backend in learned if backend not in survey.catalogue.backends]:
        yield from comment(
            f"Also backends, by the repository's layout: {', '.join(own)}. They need no entry. Under backends, turn one"
            ' off with "enabled: false", or give it "paths" to set its label or to name it in a rule.'
        )


def _label(backend: BackendSurvey, survey: AdoptionSurvey) -> Iterator[str]:
    off, label = "    label: false", value(backend.label or "")
    if survey.is_usual(backend):
        yield remark(off, "most commits touch it, so its label would say nothing")
    elif backend.label_giver:
        yield remark(off, f"{backend.label_giver} gives {label} today; once it stops, name that label here")
    elif backend.label_listener:
        yield remark(f"    # label: {label}", f"already in use, but {backend.label_listener} reacts to it")
    elif backend.label:
        yield remark(f"    label: {label}", "already in use")


def _ci(survey: AdoptionSurvey) -> Iterator[str]:
    """Only comments. The bot reads the jobs itself, and a list of them here would go stale."""
    if not survey.backends:
        return
    yield from comment(
        "What a pull request's CI does today. `backendbot coverage` says why, and `ci.jobs` can correct it."
    )
    for backend in survey.backends:
        level = (
            f"{backend.level} by {', '.join(backend.workflows[:_MAX_WORKFLOWS_SHOWN])}" if backend.level else "no job"
        )
        yield from comment(f"  {backend.name}: {level}")


def _checklist(survey: AdoptionSurvey) -> Iterator[str]:
    if lines := [*release_items(survey), *_ciflow_items(survey)]:
        yield "checklist:"
        yield from lines


def _ciflow_items(survey: AdoptionSurvey) -> Iterator[str]:
    if on_request := [backend for backend in survey.backends if backend.ciflow and not backend.level]:
        yield from comment("These run on a ciflow label. Once pytorchbot no longer pushes the tags, uncomment:", 2)
        for backend in on_request:
            yield from disabled([f"  - id: {backend.id}-tests", f"    ciflow: {value(backend.ciflow or '')}"])


def _other_bots(survey: AdoptionSurvey) -> Iterator[str]:
    setup = survey.setup
    pytorchbot = "pytorchbot" if setup.has_pytorchbot else None
    files = (
        ("labeler", LABELER_PATH, survey.labeler),
        ("nitpicks", NITPICKS_PATH, setup.runner_of("nitpick") or pytorchbot),
    )
    for key, path, runner in files:
        if path in setup.files:
            today = f"{runner} applies {path} today" if runner else f"no workflow applies {path}, but an App may"
            yield remark(f"{key}: false", f"{today}; true takes over")
    if pytorchbot:
        yield from comment("pytorchbot is set up here, so what it does stays off. Turn each on when it has stopped.")
        yield remark("pytorch_probot: false", "ciflow tags, cc lists and label rules")
        yield remark("ci: {summary: false}", "the summary that Dr. CI writes")
        yield remark("merge: {enabled: false}", "merge, revert, rebase and cherry-pick")
