"""How the sandbox says no."""

from collections.abc import Mapping
from typing import Any


class Refusal(Exception):
    """An error reply. `extra` joins `message` in the JSON body."""

    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None, **extra: Any) -> None:
        super().__init__(f"{status} {message} {extra or ''}".strip())
        self.status = status
        self.headers = dict(headers or {})
        self.body: dict[str, Any] = {
            "message": message,
            "documentation_url": "https://docs.github.com/rest",
            "status": str(status),
            **extra,
        }


def not_found(message: str = "Not Found") -> Refusal:
    return Refusal(404, message)


def invalid(resource: str, field: str, message: str, code: str = "invalid") -> Refusal:
    return Refusal(
        422, "Validation Failed", errors=[{"resource": resource, "field": field, "code": code, "message": message}]
    )


def lacks_permission(*alternatives: str) -> Refusal:
    """Each alternative is written "contents:write"."""
    accepted = "; ".join(alternative.replace(":", "=") for alternative in alternatives)
    return Refusal(403, "Resource not accessible by integration", {"X-Accepted-GitHub-Permissions": accepted})


def graphql_rate_limit() -> Refusal:
    """GraphQL reports its errors under a 200."""
    error = {"type": "RATE_LIMIT", "code": "graphql_rate_limit", "message": "API rate limit already exceeded."}
    refusal = Refusal(200, error["message"])
    refusal.body = {"errors": [error]}
    return refusal
