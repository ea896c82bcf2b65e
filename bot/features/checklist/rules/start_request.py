"""What `verify` asks of an item's proof, and how that says no."""

from dataclasses import dataclass

from bot.errors import UserError
from bot.model.pull import Account


class CannotStart(UserError):
    """`verify` may not start this item. The message is Markdown that names the cause and the next step."""


class NothingToStart(CannotStart):
    """Not worth saying when the same command started something else."""


@dataclass(frozen=True, slots=True)
class StartRequest:
    """A `verify` command."""

    # Stays the same when the command is retried, so that its effects happen once.
    key: str
    who: Account
    at: float
    names_commit: bool
    names_full_commit: bool
    # Markdown: the same command with the head's full id in it.
    line_with_commit: str
    # The file in `verify FILE.yml`.
    workflow: str | None = None
