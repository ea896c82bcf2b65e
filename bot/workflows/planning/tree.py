"""A workflow, expanded for one event."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from bot.workflows.documents import line_of, scalar
from bot.workflows.expressions.values import UNKNOWN, all_true, any_true
from bot.workflows.planned import Obstacle
from bot.workflows.planning.matrices import MatrixLeg
from bot.workflows.planning.scope import ExpressionScope


@dataclass(eq=False, slots=True)
class JobNode:
    """One entry of a file's `jobs`."""

    id: str
    written: dict[str, Any]
    document: dict[str, Any]
    scope: ExpressionScope
    caller: "LegNode | None"
    needs: tuple[str, ...]
    # The answer of its own `if:` and `needs`, whatever becomes of its caller.
    passes: bool | None
    # The files from which the jobs that it needs make their outputs.
    fed_by: frozenset[str] = frozenset()
    blocker: Obstacle | None = None
    legs: list["LegNode"] = field(default_factory=list)

    @property
    def uses(self) -> str:
        return scalar(self.written.get("uses"))

    @property
    def line(self) -> int:
        return line_of(self.document["jobs"], self.id)


@dataclass(eq=False, slots=True)
class LegNode:
    job: JobNode
    matrix: MatrixLeg
    scope: ExpressionScope
    # Without its callers' names.
    name: str
    # The inputs, jobs and outputs of the workflow that it calls. It has no jobs when that workflow cannot be read.
    inputs: dict[str, Any] = field(default_factory=dict)
    called: list[JobNode] = field(default_factory=list)
    outputs: Any = UNKNOWN
    output_files: frozenset[str] = frozenset()
    shown_values: tuple[str, ...] = ()

    @property
    def lineage(self) -> list["LegNode"]:
        """Its callers from the top file down, and itself."""
        return [*self.job.caller.lineage, self] if self.job.caller else [self]

    @property
    def runs(self) -> bool | None:
        return all_true(leg.job.passes for leg in self.lineage)

    @property
    def does_anything(self) -> bool | None:
        """A call counts as skipped when every job in the called workflow is."""
        return any_true(job.passes for job in self.called) if self.called else True

    @property
    def id_path(self) -> tuple[str, ...]:
        return tuple(leg.job.id for leg in self.lineage)

    @property
    def full_name(self) -> str:
        return " / ".join(leg.name for leg in self.lineage)

    def leaves(self) -> Iterator["LegNode"]:
        return leaves_of(self.called) if self.called else iter([self])


def leaves_of(jobs: Iterable[JobNode]) -> Iterator[LegNode]:
    return (leaf for job in jobs for leg in job.legs for leaf in leg.leaves())
