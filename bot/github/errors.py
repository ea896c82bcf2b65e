"""What a call to GitHub can raise. No message holds a credential."""

from typing import Any


class GitHubError(Exception):
    """`status` is 0 when there was no reply. `body` is the decoded reply, when it was JSON."""

    def __init__(self, status: int, message: str, body: Any = None) -> None:
        super().__init__(f"{message} (HTTP {status})" if status else message)
        self.status = status
        self.message = message
        self.body = body


class NotFound(GitHubError):
    """404: absent, or hidden from this installation."""


class Unauthorized(GitHubError):
    """401, even with fresh credentials."""


class Forbidden(GitHubError):
    """A 403 that is no rate limit. `needs` is what GitHub would accept, such as "contents=write", or empty."""

    def __init__(self, status: int, message: str, body: Any = None, needs: str = "") -> None:
        super().__init__(status, message, body)
        self.needs = needs


class Unprocessable(GitHubError):
    """422, or a GraphQL operation that was refused."""


class NotCarriedOut(GitHubError):
    """The request certainly had no effect, so a caller undoes what it stored in advance."""


class DryRun(NotCarriedOut):
    """The repository's config has `dry_run: true`, so the write was never sent."""

    def __init__(self) -> None:
        super().__init__(0, "a dry run writes nothing but the check")


class RateLimited(NotCarriedOut):
    """The request may be made again at `retry_at`."""

    def __init__(self, status: int, message: str, body: Any = None, *, retry_at: float) -> None:
        super().__init__(status, message, body)
        self.retry_at = retry_at


class WriteDeferred(RateLimited):
    """The writes that are left this hour are kept for more urgent ones, which the caller may still make."""


class Unavailable(GitHubError):
    """A 5xx or a network failure that outlasted the retries. Making the request again is safe."""


class OutcomeUnknown(GitHubError):
    """A write that must not be repeated got a 5xx or lost its reply. Look on GitHub before trying again."""


class InstallationGone(GitHubError):
    """The installation was removed (404) or suspended (403). Not a NotFound, which would read as "no such file"."""


class TooLarge(GitHubError):
    """The reply is over the caller's limit."""
