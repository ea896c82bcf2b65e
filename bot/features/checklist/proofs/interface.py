"""What every kind of proof offers to the checklist and to `verify`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from bot.features.checklist.rules.items import Item, Status
from bot.features.checklist.rules.jobs import JobJudge
from bot.features.checklist.rules.judging import JudgedCommit
from bot.features.checklist.rules.runs import RunChain
from bot.features.checklist.rules.start_request import NothingToStart, StartRequest
from bot.features.pull.visit import Visit
from bot.model.change import Change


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

    async def run_chains(self) -> list[RunChain]:
        """The runs that `verify` dispatched for the item on this commit. Their jobs count for the backends too."""
        return []

    async def check_startable(self, request: StartRequest) -> None:
        """Raises CannotStart when even a writer's `verify` would be refused. A kind that can start overrides this."""
        raise NothingToStart(self.item.status.note or "it is open")

    async def start(self, request: StartRequest) -> None:
        """Starts what would prove the item. It is called only after `check_startable`."""
        raise NotImplementedError
