"""What a reply means: its data, or the error to raise."""

import json
from typing import Any

from bot.github.errors import Forbidden, GitHubError, InstallationGone, NotFound, Unauthorized, Unprocessable
from bot.github.transport import Reply

_REST_ERRORS = {401: Unauthorized, 404: NotFound, 422: Unprocessable}
_GRAPHQL_ERRORS: dict[str, tuple[int, type[GitHubError]]] = {
    "NOT_FOUND": (404, NotFound),
    "FORBIDDEN": (403, Forbidden),
}
MAX_MESSAGE_LENGTH = 500


def decode(reply: Reply) -> Any:
    """The data of a successful reply; None for an empty one. Raises ValueError when it is not JSON."""
    return json.loads(reply.body.decode()) if reply.body else None


def message_of(reply: Reply) -> str:
    """GitHub's message, with the details that a 422 keeps in `errors`."""
    body = reply.json()
    if not isinstance(body, dict):
        return "GitHub refused the request" if reply.status < 500 else "GitHub failed"
    errors = body.get("errors") or []
    details = [_detail(error) for error in (errors if isinstance(errors, list) else [errors])]
    parts = [str(body.get("message") or ""), "; ".join(filter(None, details))]
    return ": ".join(filter(None, parts))[:MAX_MESSAGE_LENGTH] or "GitHub refused the request"


def _detail(error: Any) -> str:
    if not isinstance(error, dict):
        return str(error)
    return str(error.get("message") or f"{error.get('field', '')} {error.get('code', '')}".strip())


def refusal(reply: Reply) -> GitHubError:
    if reply.status == 403 and "installation has been suspended" in message_of(reply):
        return InstallationGone(403, message_of(reply))
    if reply.status == 403:
        return Forbidden(403, message_of(reply), reply.json(), reply.headers.get("x-accepted-github-permissions", ""))
    return _REST_ERRORS.get(reply.status, GitHubError)(reply.status, message_of(reply), reply.json())


def graphql_errors(reply: Reply) -> list[dict[str, Any]]:
    """GraphQL reports its errors under a 200."""
    body = reply.json() if reply.status == 200 else None
    errors = body.get("errors") if isinstance(body, dict) else None
    return [error for error in errors if isinstance(error, dict)] if isinstance(errors, list) else []


def graphql_refusal(reply: Reply) -> GitHubError | None:
    if not (errors := graphql_errors(reply)):
        return None
    status, error_type = _GRAPHQL_ERRORS.get(errors[0].get("type", ""), (422, Unprocessable))
    return error_type(status, message_of(reply), reply.json())
