"""What a CI job does for each backend."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from bot.workflows.planned import PlannedJob

ReadingSource = Literal["config", "definition", "name"]


class JobLevel(StrEnum):
    """The values sort from less to more, so `min` and `max` work."""

    BUILT = "built"
    TESTED = "tested"


@dataclass(frozen=True, slots=True)
class ProvingStep:
    # As in PlannedStep.
    name: str
    # False when it only builds.
    tests: bool
    backends: tuple[str, ...]
    # It has `continue-on-error`, or its script drops the exit code of its tests.
    continue_on_error: bool = False


@dataclass(frozen=True, slots=True)
class JobReading:
    # What a pass of this job shows.
    backends: Mapping[str, JobLevel] = field(default_factory=dict)
    # Whose item a failure of this job blocks: `backends`, and any other that the job may be for.
    suspects: frozenset[str] = frozenset()
    source: ReadingSource = "name"
    # One short plain sentence.
    why: str = ""
    # The steps that the claim rests on. It is empty when they are not known, as in another repository's workflow.
    steps: tuple[ProvingStep, ...] = ()
    # The architectures that it is known to build or run on, in the catalogue's spelling. Empty means unknown.
    archs: frozenset[str] = frozenset()
    # Those that its runner has. Empty means unknown.
    runner_archs: frozenset[str] = frozenset()
    # Text from its name, matrix, image and inputs in which toolkit versions can be looked for.
    version_text: str = ""
    # Why a run of it does not exercise the commit. When this is set, `backends` is empty.
    other_code: str = ""
    # An unknown input picks the code.
    may_build_other_ref: bool = False
    # Whether it builds or tests anything, backend or not. None when it runs something that could not be read.
    does_work: bool | None = None
    # Every workflow, action and script that the reading rests on.
    files: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class ForecastJob:
    job: PlannedJob
    reading: JobReading
