"""What a webhook tells that cannot be read from GitHub again. Each is written once and never changed.

Every time here is GitHub's own timestamp of the event, in seconds since the epoch.
"""

from typing import ClassVar, Literal

from bot.model.pull import Account
from bot.model.record import Record


class HeadSeen(Record, frozen=True, kw_only=True):
    """At `at`, the pull request had this head and base."""

    KIND: ClassVar[str] = "head"

    sha: str
    base: str
    at: float
    # "opened", "push", "retarget", or "seen" for a mere sighting.
    cause: str = "seen"

    @property
    def key(self) -> str:
        return f"{self.at:.0f} {self.cause} {self.sha}"


class CommentSeen(Record, frozen=True, kw_only=True):
    """A new comment or submitted review that holds an "@", as first written."""

    KIND: ClassVar[str] = "comment"

    source: Literal["comment", "review"]
    id: int
    author: Account
    body: str
    at: float
    # True when the sweep found it, rather than its webhook arriving.
    recovered: bool = False

    @property
    def key(self) -> str:
        return f"{self.source}/{self.id}"


class BoxesEdited(Record, frozen=True, kw_only=True):
    """A person edited a bot's comment. Holds the task-list lines that differ between the two bodies."""

    KIND: ClassVar[str] = "boxes"

    comment_id: int
    editor: Account
    before: tuple[str, ...]
    after: tuple[str, ...]
    at: float
    delivery: str

    @property
    def key(self) -> str:
        return f"boxes/{self.delivery}"


class ButtonPressed(Record, frozen=True, kw_only=True):
    """A button on the bot's check run, whose `external_id` is the pull request's number."""

    KIND: ClassVar[str] = "button"

    identifier: str
    sha: str
    check_run_id: int
    sender: Account
    delivery: str

    @property
    def key(self) -> str:
        return f"button/{self.delivery}"


class ReviewSeen(Record, frozen=True, kw_only=True):
    """The commit and base of a review when first seen; GitHub's `commit_id` can move later."""

    KIND: ClassVar[str] = "review"

    id: int
    commit: str
    base: str
    at: float
    base_sha: str = ""

    @property
    def key(self) -> str:
        return str(self.id)


class RerunPressed(Record, frozen=True, kw_only=True):
    """A press of "Re-run" on the bot's check or its suite, in the commit's scope. The key is the delivery."""

    KIND: ClassVar[str] = "rerun_pressed"

    # The check run to replace. A suite's event names none, so the first job that sees the record fills it in.
    check_run_id: int | None = None
