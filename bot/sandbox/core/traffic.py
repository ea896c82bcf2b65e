"""The record of one API request."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(eq=False)
class Request:
    method: str
    # Percent-decoded.
    path: str
    query: dict[str, str]
    at: float
    body: Any = field(default=None, repr=False)
    status: int = 0
    # The template of the route that it matched.
    route: str | None = field(default=None, repr=False)
    # True when no route matched.
    unknown: bool = field(default=False, repr=False)
    installation_id: int | None = field(default=None, repr=False)
    # Whether it used up primary quota.
    counted: bool = field(default=False, repr=False)

    def __str__(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def is_graphql(self) -> bool:
        return self.path.endswith("/graphql")

    @property
    def is_write(self) -> bool:
        """Whether it counts as creating content. Asking for a token does not, nor does a GraphQL query."""
        if self.is_graphql:
            return isinstance(self.body, dict) and str(self.body.get("query")).lstrip().startswith("mutation")
        return self.method != "GET" and self.path.startswith(("/repos/", "/repositories/"))
