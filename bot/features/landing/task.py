"""One request while its branch's work carries it out."""

from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from bot import markdown as md
from bot.features.landing.rules import notices
from bot.features.landing.rules.blocker import Blocked, Blocker
from bot.features.landing.rules.records import Cancellation, LandingRequest, Progress
from bot.features.pull.visit import Visit, open_visit
from bot.git.workspace import Workspace, open_workspace
from bot.github.refs import read_ref
from bot.model.record import pull_scope

# How long a write whose reply was lost may still take effect.
SETTLE_SECONDS = 30
MAX_RETRIES = 4


@dataclass(frozen=True, slots=True)
class Wait:
    until: float
    exclusive: bool = False


@dataclass(frozen=True, slots=True)
class FinalReply:
    text: str


# Tells the branch's job to read everything again and take the next step at once.
AGAIN = Wait(0)
NextStep = Wait | FinalReply


def missing_permission(name: str) -> Blocked:
    return Blocked(f"I lack the permission `{name}`.", "An owner can grant it in the App's settings.")


@dataclass(slots=True)
class LandingTask:
    request: LandingRequest
    progress: Progress
    # Each step gets a fresh visit.
    visit: Visit
    resources: AsyncExitStack
    # True when this step has used git, after which what it read is no longer fresh.
    used_git: bool = False
    # Commits made in the workspace and not yet pushed, by what they were made from.
    prepared: dict[object, dict[int, str]] = field(default_factory=dict)
    _workspace: Workspace | None = None

    @property
    def again(self) -> str:
        """The command that repeats this request. It omits `-f` and `-i`, which a person must choose again."""
        request, onto = self.request, self.request.options.onto
        flags = {
            "merge": ["-r", *onto] if request.options.rebase and not self.progress.rebased else [],
            "rebase": ["-b", *onto] if onto else [],
            "revert": ["-m", "REASON"],
            "cherry-pick": ["--onto", request.branch],
        }
        return self.visit.quote_command(request.verb, *flags[request.verb])

    @property
    def merge_in_doubt(self) -> bool:
        return self.progress.call is not None and self.progress.call.merge_in_doubt

    async def save(self, **changes: Any) -> None:
        progress = replace(self.progress, **changes)
        await self.visit.ledger.put(progress, self.request.key)
        self.progress = progress

    async def visit_of(self, number: int) -> Visit:
        if number == self.request.number:
            return self.visit
        visit = await open_visit(self.visit.services, self.visit.repository, number)
        if visit is None:
            raise Blocked(f"#{number} no longer exists.", "Submit the stack again.")
        return visit

    async def tip(self, branch: str) -> str:
        tip = await read_ref(self.visit.client, self.visit.repository, f"heads/{branch}")
        if tip is None:
            raise Blocked(f"There is no branch {md.code(branch)}.", "Restore it, or name another.")
        return tip

    async def workspace(self) -> Workspace:
        self.used_git = True
        if self._workspace is None:
            visit = self.visit
            host = urlsplit(visit.pull.repository_url).hostname
            identity = f"{visit.app.login} <{visit.app.login}@users.noreply.{host}> {visit.now:.0f} +0000"
            url, token = visit.client.git_url(visit.repository.full_name), visit.client.token
            self._workspace = await self.resources.enter_async_context(open_workspace(url, token, identity))
        return self._workspace

    async def require_workflows_permission(self, old: str, new: str) -> None:
        changed = await (await self.workspace()).changes_under(old, new, ".github/workflows")
        if changed and not await self.visit.client.permits("workflows", "write"):
            raise missing_permission("workflows: write")

    async def cancellation(self) -> FinalReply | None:
        """Returns the reply if the request is cancelled. It rereads the store, since `cancel` may run at any time."""
        if self.request.database != self.visit.services.store.created_at:
            cause = "My database was restored or moved, so I cannot tell whether this is still wanted."
            return self.failure(Blocker(cause, f"Comment {self.again} again if it is."), "cancelled")
        ledger = await self.visit.open_ledger(pull_scope(self.request.number))
        found = ledger.get(Cancellation, self.request.key)
        return FinalReply(notices.cancelled(self.request, self.progress, found)) if found else None

    def failure(self, blocker: Blocker, heading: str = "failed", number: int | None = None) -> FinalReply:
        blockers = {number or self.request.number: [blocker]}
        return FinalReply(notices.failed(self.request, self.progress, blockers, heading))

    async def after_silence(self) -> NextStep:
        """Handles a write that GitHub shows no sign of. Waits for it to appear, then lets it be sent again."""
        assert self.progress.call
        if self.visit.now < (settled := self.progress.call.at + SETTLE_SECONDS):
            return Wait(settled, exclusive=self.merge_in_doubt)
        if self.progress.retries >= MAX_RETRIES:
            return FinalReply(notices.unknown(self.request, self.progress, self.again))
        await self.save(call=None, retries=self.progress.retries + 1)
        return AGAIN
