"""What every kind of proof offers to the checklist and to `verify`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from bot.errors import UserError
from bot.features.checklist.rules.items import Item, Status
from bot.features.checklist.rules.jobs import JobJudge
from bot.features.checklist.rules.judging import JudgedCommit
from bot.features.pull.visit import Visit
from bot.model.change import Change
from bot.model.pull import Account


class CannotStart(UserError):
    """`verify` may not start this item. The message is Markdown that names the cause and the next step."""


@dataclass(frozen=True, slots=True)
class StartRequest:
    """A writer's `verify` command."""

    # Stays the same when the command is retried, so that its effects happen once.
    key: str
    who: Account
    at: float
    names_commit: bool
    names_full_commit: bool
    # Markdown: the same command with the head's full id in it.
    line_with_commit: str


@dataclass(frozen=True)
class Proof(ABC):
    """The proof of one item, on the pull request's head."""

    visit: Visit
    change: Change
    jobs: JobJudge
    item: Item

    @property
    def judged(self) -> JudgedCommit:
        return self.jobs.judged

    @abstractmethod
    async def judge(self) -> Status:
        """The item's status. The caller applies waivers."""

    async def start(self, request: StartRequest) -> None:
        """Starts what would prove the item. A kind whose verb is `verify` overrides this."""
        raise CannotStart("nothing can be started for it.")
