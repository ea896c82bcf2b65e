"""What the kinds that rest on CI jobs or on a workflow run have in common."""

from abc import abstractmethod

from bot.features.checklist.carry_over import with_carried_proof
from bot.features.checklist.confirmations import confirm, is_confirmed, silenced_workflows, untrusted_edit
from bot.features.checklist.proofs.interface import CannotStart, Proof, StartRequest
from bot.features.checklist.rules.items import ItemState, ProofBasis, Status
from bot.features.checklist.rules.jobs import UNREADABLE
from bot.features.checklist.rules.workflow_edits import EDITED_WORKFLOW, awaiting_confirmation


class RunProof(Proof):
    """A pass needs a writer's confirmation when an outsider edited the CI, and outlasts a change to documents."""

    @abstractmethod
    async def on_this_commit(self) -> Status:
        """What the runs on the head show."""

    async def on_previous_commit(self) -> Status | None:
        """How a run that outlasted the last push stands, for a kind that follows such runs."""
        return None

    async def judge(self) -> Status:
        if self.item.kind.basis is ProofBasis.CI and not self.jobs.ci.complete:
            return UNREADABLE
        status = await self._unless_edited(await self.on_this_commit())
        previous = await self.on_previous_commit() if status.state is ItemState.OPEN else None
        return await with_carried_proof(self.visit, self.change, self.item, status, previous)

    def require_forks_allowed(self) -> None:
        if self.visit.pull.from_fork and not (self.item.config and self.item.config.allow_forks):
            waive = self.judged.waive_line(self.item)
            raise CannotStart(f"it does not run a fork's code (`allow_forks` is off). A writer can {waive}.")

    async def require_code_was_read(self, request: StartRequest, *, runs_untrusted_edit: bool) -> None:
        """A run gets secrets, so the writer must name the commit when someone without write access controls it."""
        again = request.line_with_commit
        if self.visit.pull.from_fork and not request.names_full_commit:
            raise CannotStart(f"this runs a fork's code with secrets. Read it, then name the commit: {again}")
        if runs_untrusted_edit:
            if not request.names_commit:
                raise CannotStart(f"this pull request edits what would run. Read that, then name the commit: {again}")
            await confirm(self.visit, self.item, EDITED_WORKFLOW, request.who.login)

    async def _unless_edited(self, status: Status) -> Status:
        visit, item = self.visit, self.item
        if status.state is not ItemState.PASSED or is_confirmed(visit, item, visit.pull.head_sha, EDITED_WORKFLOW):
            return status
        used = (*status.workflows, *await silenced_workflows(visit, self.change, item))
        if not await untrusted_edit(visit, self.change, used):
            return status
        why = "this pull request edits a workflow that supplies its proof"
        return awaiting_confirmation(status, item, EDITED_WORKFLOW, why, self.judged)
