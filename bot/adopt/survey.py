"""What `init` learns about each backend from a repository's files and recent history."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from bot.adopt.setup import Setup
from bot.config.base import MAX_LABEL_CHARS
from bot.config.globs import name_matches
from bot.config.labeler import LABELER_PATH, parse_labeler
from bot.config.problems import ConfigError
from bot.config.probot import PROBOT_PATH, ProbotConfig, parse_probot
from bot.config.yaml_file import load_yaml
from bot.detect.catalogue import Catalogue
from bot.model.detection import Detection
from bot.workflows.coverage import pull_request_jobs
from bot.workflows.events import Event
from bot.workflows.reader import CiReader
from bot.workflows.readings import JobLevel
from bot.workflows.workflow import is_workflow_path

# Fewer commits than this say nothing about what is usual.
MIN_HISTORY = 10
# In a long history, a backend with no CI and fewer commits than this is not worth an entry.
FULL_HISTORY = 50
MIN_COMMITS = 2
_LABEL_KEYS = ("labels", "label", "any", "all", "then")
_LABEL_PREFIX = re.compile(r"(?:module|backend|area|component|device|platform|hardware|hw|arch|type)\s*[:/-]\s*", re.I)


@dataclass(frozen=True, slots=True)
class BackendSurvey:
    id: str
    name: str
    # How many of the recent commits would have got its label.
    commits: int
    # A label for it that the repository already uses.
    label: str | None
    # The bot that gives that label today.
    label_giver: str | None
    # A workflow that reacts to that label.
    label_listener: str | None
    # The most that a pull request's CI does for it, and the workflows that do so.
    level: JobLevel | None
    workflows: tuple[str, ...]
    ciflow: str | None


@dataclass(frozen=True, slots=True)
class AdoptionSurvey:
    setup: Setup
    reader: CiReader
    backends: tuple[BackendSurvey, ...]
    commits: int
    # Those that recent commits or the workflows name.
    archs: tuple[str, ...]
    # The bot that applies the labeler file today.
    labeler: str | None

    @property
    def catalogue(self) -> Catalogue:
        return self.reader.catalogue

    def is_usual(self, backend: BackendSurvey) -> bool:
        return self.commits >= MIN_HISTORY and backend.commits * 2 > self.commits


def survey(
    setup: Setup, reader: CiReader, pull: Event, supported: Sequence[str], history: Sequence[Detection]
) -> AdoptionSurvey:
    catalogue = reader.catalogue
    running = [one for one in pull_request_jobs(reader, pull) if one.job.runs is not False]
    counts = Counter(backend for commit in history for backend in {*commit.direct, *commit.mentioned})
    probot = _probot(setup)
    labeler = setup.runner_of("labeler") or ("pytorchbot" if probot.labeler_config else None)
    given = _labeler_labels(setup, probot)
    labels = [*given, *_other_labels(setup)]
    backends = []
    for backend in catalogue.backends.values():
        label = next((name for name in labels if catalogue.resolve(_LABEL_PREFIX.sub("", name)) == backend.id), None)
        level = max(
            (one.reading.backends[backend.id] for one in running if backend.id in one.reading.backends), default=None
        )
        workflows = tuple(
            dict.fromkeys(
                one.job.workflow for one in running if level and one.reading.backends.get(backend.id) is level
            )
        )
        # Nearly every job runs on x86 or Arm, which does not make them backends of the project.
        has_ci = level and backend.id not in catalogue.processors
        ciflow = _ciflow(backend.id, probot, catalogue)
        is_active = counts[backend.id] >= MIN_COMMITS or len(history) < FULL_HISTORY
        if (backend.id in supported and is_active) or label or has_ci or ciflow:
            giver, listener = labeler if label in given else None, label and _listener(label, setup)
            backends.append(
                BackendSurvey(
                    backend.id, backend.name, counts[backend.id], label, giver, listener, level, workflows, ciflow
                )
            )
    named = (data.decode(errors="replace") for path, data in setup.files.items() if is_workflow_path(path))
    words = {word for text in named for word in re.findall(r"\b(?:gfx|sm_?)\w{2,5}\b", text)}
    archs = {*catalogue.archs_in(" ".join(words)), *(arch for commit in history for arch in commit.archs)}
    return AdoptionSurvey(setup, reader, tuple(backends), len(history), tuple(sorted(archs)), labeler)


def _probot(setup: Setup) -> ProbotConfig:
    try:
        return parse_probot(setup.files.get(PROBOT_PATH, b""))
    except ConfigError:
        return ProbotConfig()


def _labeler_labels(setup: Setup, probot: ProbotConfig) -> tuple[str, ...]:
    try:
        return parse_labeler(setup.files.get(probot.labeler_config or LABELER_PATH, b"")).labels
    except ConfigError:
        return ()


def _other_labels(setup: Setup) -> list[str]:
    """From issue forms, release notes, label lists and the like; last, those that workflows test."""
    found: list[str] = []
    for path, data in sorted(setup.files.items()):
        if not is_workflow_path(path):
            with suppress(ConfigError):
                keys = (*_LABEL_KEYS, "name") if "label" in path.lower() else ("labels",)
                found += _values_under(load_yaml(data, path), keys)
    found += [label for workflow in setup.workflows.values() for label in workflow.condition_labels]
    return [label for label in found if len(label) <= MAX_LABEL_CHARS and label.isprintable()]


def _values_under(value: Any, keys: tuple[str, ...], wanted: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        for key, entry in value.items():
            yield from _values_under(entry, keys, key in keys)
    elif isinstance(value, list):
        for entry in value:
            yield from _values_under(entry, keys, wanted)
    elif wanted and isinstance(value, str):
        yield from (name.strip() for name in value.split(","))


def _listener(label: str, setup: Setup) -> str | None:
    for name, workflow in setup.workflows.items():
        if any(name_matches(pattern, label) for pattern in workflow.condition_labels):
            return name
    return None


def _ciflow(backend: str, probot: ProbotConfig, catalogue: Catalogue) -> str | None:
    names = [label.removeprefix("ciflow/") for label in probot.ciflow_push_tags]
    return min((name for name in names if catalogue.named_in(name) == (backend,)), key=len, default=None)
