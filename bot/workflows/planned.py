"""What an event would make a workflow do. In every `bool | None`, None means unknown."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from propcache import cached_property

# Stands in text for a part that cannot be known. YAML files cannot hold this character.
UNKNOWN_TEXT = "\uffff"
# What github.workspace gives. An action's own folder is below it, as if the repository were checked out there.
WORKSPACE = "/github/workspace"

ObstacleKind = Literal["paths", "label", "branch", "event", "draft", "fork", "condition", "needs"]


@dataclass(frozen=True, slots=True)
class Obstacle:
    """Why a workflow or a job does not run."""

    kind: ObstacleKind
    # paths: the globs, with ! before those that are ignored. label: the labels, any one of which lets it run.
    # branch: the branches or tags. event: the events that it does run on. needs: the job. Others: the `if:`.
    details: tuple[str, ...]
    file: str
    line: int


@dataclass(frozen=True, slots=True)
class PlannedStep:
    # As GitHub shows it. A step inside a composite action has the name of the job's step that uses the action.
    name: str
    # Whether it runs, given that its job does.
    runs: bool | None = True
    run: str = ""
    # As written, or from `defaults`. It is empty for the runner's own default.
    shell: str = ""
    uses: str = ""
    # Its `with`. A secret's value is UNKNOWN_TEXT.
    inputs: Mapping[str, str] = field(default_factory=dict)
    # The workflow's, the job's, the container's and its own.
    env: Mapping[str, str] = field(default_factory=dict)
    working_directory: str = ""
    continue_on_error: bool | None = False
    file: str = ""
    line: int = 1
    # The secrets that its script, its `with` and its `env` name.
    secrets: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class JobBody:
    """The part of a job that is worked out only when someone asks for it."""

    steps: tuple[PlannedStep, ...] = ()
    # The files of the local actions that the steps use, and those that they copy into outputs.
    files: frozenset[str] = frozenset()
    # The folders, below the workspace, into which the job checks out this repository. "" is the workspace itself.
    checkouts: tuple[str, ...] = ()
    # False when an action was unreadable or a limit was passed, so steps may be missing.
    complete: bool = True


@dataclass(frozen=True, eq=False)
class PlannedJob:
    """One matrix leg of one job, with local reusable workflows followed to their leaves."""

    # The top file's name, and the job in that file.
    workflow: str
    job_id: str
    # As GitHub shows it, before it is cut, with UNKNOWN_TEXT for the unknown parts.
    name: str
    runs: bool | None = True
    # The labels and the group of `runs-on`.
    runner: tuple[str, ...] = ()
    container_image: str = ""
    container_options: str = ""
    # The leg's values, its callers' first. Each is plain data, and an unknown one is UNKNOWN_TEXT.
    matrix: Mapping[str, Any] = field(default_factory=dict)
    # Values that a shown name gave for a generated matrix, whether or not their keys could be worked out.
    shown_values: tuple[str, ...] = ()
    # False when its matrix is generated or too large, so that this one job stands for any number of legs.
    counted: bool = True
    # What the innermost called workflow is given. A local workflow's defaults are included.
    inputs: Mapping[str, str] = field(default_factory=dict)
    # The `uses:` of a workflow that cannot be read, which is usually one in another repository.
    calls: str = ""
    # The secrets that are passed to that workflow by name, or "inherit".
    secrets: frozenset[str] = frozenset()
    # The ids of the jobs that it needs, at each level from the top file down.
    needs: tuple[str, ...] = ()
    # The job's id at each level, from the top file down.
    id_path: tuple[str, ...] = ()
    environment: str = ""
    # What its token may write, such as "contents" and "id-token", where the files say so.
    writes: frozenset[str] = frozenset()
    continue_on_error: bool | None = False
    # Where the innermost job is defined.
    file: str = ""
    line: int = 1
    workflow_files: frozenset[str] = frozenset()
    load_body: Callable[[], JobBody] = field(default=JobBody, repr=False)
    find_obstacle: Callable[[], Obstacle | None] = field(default=lambda: None, repr=False)

    @cached_property
    def obstacle(self) -> Obstacle | None:
        """It is set exactly when `runs` is False."""
        return self.find_obstacle()

    @cached_property
    def body(self) -> JobBody:
        return self.load_body()

    @property
    def steps(self) -> tuple[PlannedStep, ...]:
        return self.body.steps

    @property
    def files(self) -> frozenset[str]:
        """The workflow and action files that define it."""
        return self.workflow_files | self.body.files


@dataclass(frozen=True, slots=True)
class PlannedRun:
    workflow: str
    starts: bool | None
    obstacle: Obstacle | None
    # They are listed also when the workflow does not start, each with `runs` False and the obstacle.
    jobs: tuple[PlannedJob, ...]
