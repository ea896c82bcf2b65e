"""A pull request that reached its branch as a commit that another tool pushed."""

from dataclasses import dataclass
from typing import ClassVar

from bot.model.pull import Label
from bot.model.record import Record

MERGED = Label("Merged", "6f42c1", "Landed by a push, so GitHub shows it as closed")


@dataclass(frozen=True, slots=True)
class CommitNote:
    sha: str
    message: str
    committed_at: float


class LandedAs(Record, frozen=True, kw_only=True):
    """The commit that a pull request landed as. The record's key is the time when the pull request was closed."""

    KIND: ClassVar[str] = "landed_as"

    sha: str
    branch: str


@dataclass(frozen=True, slots=True)
class Authored:
    """One of a pull request's commits."""

    name: str
    email: str
    # The GitHub account that the address belongs to.
    account_id: int | None
    message: str
