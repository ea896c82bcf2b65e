"""What the database keeps so that a command takes effect once."""

from typing import ClassVar

from bot.model.record import Record


class Receipt(Record, frozen=True, kw_only=True):
    """The outcome of one command, stored under its key."""

    KIND: ClassVar[str] = "receipt"

    succeeded: bool
    reply: str = ""
    # True when it counts toward its author's rate limit.
    limited: bool = False

    @property
    def is_silent(self) -> bool:
        return self.succeeded and not self.reply


class Answer(Record, frozen=True, kw_only=True):
    """The reply or reaction for a comment, edit or click. It is stored once all of that input's commands have run."""

    KIND: ClassVar[str] = "answer"

    author_id: int = 0
    at: float = 0.0
    reply: str = ""
    # The comment that gets a thumbs-up.
    react_to: int | None = None
    # True when it counts toward its author's rate limit.
    limited: bool = False
    given: bool = False


class BudgetUse(Record, frozen=True, kw_only=True):
    """A comment, tick or click that counts toward its author's budget. It is stored in that person's scope."""

    KIND: ClassVar[str] = "budget_use"


class BudgetNotice(Record, frozen=True, kw_only=True):
    """The person was told, in answer to this input, that their budget is used up."""

    KIND: ClassVar[str] = "budget_notice"
