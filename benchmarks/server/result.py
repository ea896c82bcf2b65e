"""One row of the table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    name: str
    measured: str
    target: str = ""
    met: bool | None = None


class CannotRun(Exception):
    """A tool is missing, or the run went wrong in a way that would make its figure meaningless."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise CannotRun(otherwise)
