"""The names that GitHub shows for jobs."""

from bot.workflows.documents import scalar
from bot.workflows.expressions.syntax import expressions_in
from bot.workflows.planned import UNKNOWN_TEXT
from bot.workflows.planning.matrices import MatrixLeg, shown_values
from bot.workflows.planning.scope import ExpressionScope
from bot.workflows.planning.tree import JobNode

# GitHub cuts a name long before this.
MAX_NAME_CHARS = 1000


def tidy(name: str) -> str:
    return " ".join(name[:MAX_NAME_CHARS].split())


def written_name(job: JobNode) -> str:
    return scalar(job.written.get("name")) or job.id


def base_name(job: JobNode, scope: ExpressionScope) -> str:
    return tidy(scope.text(job.written, "name")) or job.id


def names_its_matrix(job: JobNode) -> bool:
    """GitHub adds the matrix values to a name, unless the name uses them itself."""
    nodes = expressions_in(written_name(job))
    return any(node.kind == "context" and node.value in ("matrix", "strategy") for node in nodes)


def with_values(name: str, values: list[str]) -> str:
    return tidy(f"{name} ({', '.join(values)})") if values else name


def listed_values(matrix: MatrixLeg) -> list[str]:
    values = matrix.values or {}
    return [UNKNOWN_TEXT] if matrix.generated else shown_values([values[key] for key in matrix.shown_keys])


def leg_name(job: JobNode, matrix: MatrixLeg, scope: ExpressionScope) -> str:
    name, values = base_name(job, scope), listed_values(matrix)
    return with_values(name, values) if values and not names_its_matrix(job) else name
