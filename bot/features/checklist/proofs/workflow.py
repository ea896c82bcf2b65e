"""Proof by a run of the workflow that the item names, which `verify` dispatches or a person links."""

from dataclasses import replace

from bot import markdown
from bot.config.checklist import ItemConfig
from bot.features.checklist.confirmations import edits_workflows, is_confirmed, untrusted_edit, workflow_that_runs
from bot.features.checklist.linked_runs import LinkedRuns
from bot.features.checklist.proofs.by_runs import RunProof
from bot.features.checklist.rules.dispatch_plan import (
    NeededRun,
    Plan,
    dispatch_key,
    inputs_to_send,
    key_in_title,
    placeholders,
    plan_runs,
    why_not_dispatch,
)
from bot.features.checklist.rules.items import ItemState, Status
from bot.features.checklist.rules.judging import all_of
from bot.features.checklist.rules.records import Dispatch
from bot.features.checklist.rules.runs import RunChain, judge_run_chain
from bot.features.checklist.rules.start_request import CannotStart, StartRequest
from bot.features.checklist.rules.wording import with_step
from bot.features.checklist.rules.workflow_edits import RAN_ON_BASE, awaiting_confirmation
from bot.features.checklist.run_chains import read_run_chain, read_watched_run
from bot.features.pull.visit import Visit

_BEST_FIRST = (ItemState.PASSED, ItemState.RUNNING, ItemState.FAILED, ItemState.OPEN)


def latest_dispatch(visit: Visit, target: NeededRun, commit: str | None) -> Dispatch | None:
    """On that commit and today's base; on any commit when it is None."""
    since = visit.heads.retargeted_at
    dispatches = [
        dispatch
        for dispatch in visit.ledger.all(Dispatch).values()
        if dispatch.signature == target.signature and commit in (None, dispatch.commit)
        if dispatch.base == visit.pull.base_ref and dispatch.at >= since
    ]
    return max(dispatches, key=lambda dispatch: (dispatch.at, dispatch.phase != "abandoned"), default=None)


class WorkflowProof(RunProof):
    @property
    def entry(self) -> ItemConfig:
        return self.item.entry

    @property
    def plan(self) -> Plan:
        return plan_runs(self.entry, self.item.archs)

    async def obstacle(self) -> str:
        """Markdown: why the workflow cannot be dispatched; empty when it can."""
        workflow = await workflow_that_runs(self.visit, self.change, self.entry.workflow or "")
        return self.plan.problem or why_not_dispatch(self.entry, self.plan, workflow, self.visit.pull)

    async def on_this_commit(self) -> Status:
        judged = self.judged
        obstacle = await self.obstacle()
        blocked = Status(note=with_step(obstacle, judged.waive_step(self.item)))
        if self.plan.problem:
            return blocked
        linked = await self._linked_runs()
        status = all_of([await self.target_status(target, linked) or Status() for target in self.plan.targets])
        status = await self.held_to_evidence(status, each_must_show=False) if self.item.backends else status
        if status.state in (ItemState.PASSED, ItemState.RUNNING) or status.unconfirmed:
            return status
        start = blocked if obstacle else judged.how_to_start(self.item)
        notes = [status.note, *list(linked.objections.values())[-2:], start.note]
        return replace(status, note="; ".join(filter(None, notes)), startable=start.startable)

    async def target_status(self, target: NeededRun, linked: LinkedRuns | None = None) -> Status | None:
        """None when nothing has been tried for it on this commit."""
        dispatch = latest_dispatch(self.visit, target, self.visit.pull.head_sha)
        statuses = [await self._dispatch_status(dispatch, target)] if dispatch else []
        if not any(status.state is ItemState.PASSED for status in statuses):
            statuses += await (linked or await self._linked_runs()).statuses(target)
        return min(statuses, key=lambda status: (_BEST_FIRST.index(status.state), not status.unconfirmed), default=None)

    async def on_previous_commit(self) -> Status | None:
        """How the last dispatches ended, when they were all for one earlier commit."""
        latest = [(latest_dispatch(self.visit, target, None), target) for target in self.plan.targets]
        commits = {dispatch.commit if dispatch else None for dispatch, _ in latest}
        if len(commits) != 1 or commits & {None, self.visit.pull.head_sha}:
            return None
        status = all_of([await self._dispatch_status(dispatch, target) for dispatch, target in latest if dispatch])
        return await self.held_to_evidence(status, each_must_show=False) if self.item.backends else status

    async def run_chains(self) -> list[RunChain]:
        latest = [
            (latest_dispatch(self.visit, target, self.visit.pull.head_sha), target) for target in self.plan.targets
        ]
        run_chains = [await self._run_chain(dispatch, target) for dispatch, target in latest if dispatch]
        return [chain for chain in run_chains if isinstance(chain, RunChain)]

    async def check_startable(self, request: StartRequest) -> None:
        self.require_forks_allowed()
        if obstacle := await self.obstacle():
            raise CannotStart(with_step(obstacle, f"{self.judged.waive_step(self.item)}."))

    async def start(self, request: StartRequest) -> None:
        visit, entry = self.visit, self.entry
        used = (entry.workflow or "", *([entry.then.workflow] if entry.then else []))
        # A fork's code runs from the base branch's workflow file, so its edits to that file have no effect.
        untrusted = not visit.pull.from_fork and await untrusted_edit(visit, self.change, used)
        await self.require_code_was_read(request, runs_untrusted_edit=untrusted)
        for target in self.plan.targets:
            status = await self.target_status(target)
            if status is None or status.state not in (ItemState.PASSED, ItemState.RUNNING):
                await self._queue_dispatch(request, target)

    async def _queue_dispatch(self, request: StartRequest, target: NeededRun) -> None:
        visit, pull, entry = self.visit, self.visit.pull, self.entry
        workflow = await workflow_that_runs(visit, self.change, entry.workflow or "")
        last = latest_dispatch(visit, target, pull.head_sha)
        if workflow is None:
            return
        key = dispatch_key(visit.repository.id, pull, target.signature, request.key)
        dispatch = Dispatch(
            key=key,
            signature=target.signature,
            workflow=workflow.filename,
            ref=pull.base_ref if pull.from_fork else pull.head_ref,
            inputs=inputs_to_send(entry, workflow, placeholders(target, pull.head_sha, pull.number, key)),
            commit=pull.head_sha,
            base=pull.base_ref,
            on_base=pull.from_fork,
            key_in_title=key_in_title(entry, workflow),
            who=request.who.login,
            who_id=request.who.id,
            at=max(visit.now, visit.heads.retargeted_at, last.at + 1 if last else 0),
        )
        await visit.ledger.add(dispatch, key)

    async def _linked_runs(self) -> LinkedRuns:
        workflow = await workflow_that_runs(self.visit, self.change, self.entry.workflow or "")
        return LinkedRuns(self.visit, self.item, self.entry, workflow)

    async def _run_chain(self, dispatch: Dispatch, target: NeededRun) -> RunChain | Status:
        """A status when there is no run to judge."""
        name = markdown.code(dispatch.workflow)
        if dispatch.phase == "abandoned":
            return Status(note=dispatch.problem)
        if dispatch.run_id is None:
            return Status(ItemState.RUNNING, f"starting {name}", dispatch.who, dispatch.commit)
        run = await read_watched_run(self.visit, dispatch.run_id)
        if run is None and self.visit.now < dispatch.sent_at + 60:
            self.visit.wake(self.visit.now + 3)
            return Status(ItemState.RUNNING, f"starting {name}", dispatch.who, dispatch.commit)
        if run is None:
            return Status(note=f"the run of {name} no longer exists")
        if not dispatch.on_base and run.head_sha != dispatch.commit:
            link = markdown.link("the run", run.url)
            return Status(note=f"{link} built {markdown.commit(run.head_sha)}, as the branch had moved")
        values = placeholders(target, dispatch.commit, self.visit.pull.number, dispatch.key)
        return await read_run_chain(self.visit, run, self.entry.then, values, dispatch.who)

    async def _dispatch_status(self, dispatch: Dispatch, target: NeededRun) -> Status:
        chain = await self._run_chain(dispatch, target)
        if isinstance(chain, Status):
            return chain
        status = judge_run_chain(chain, self.entry.then, self.visit.now)
        if status.state is not ItemState.PASSED:
            return status
        if dispatch.on_base:
            if not is_confirmed(self.visit, self.item, dispatch.commit, RAN_ON_BASE) and await edits_workflows(
                self.visit, self.change, status.workflows
            ):
                why = "it ran the base branch's workflow file, which proves none of this pull request's edits to it"
                return awaiting_confirmation(status, self.item, RAN_ON_BASE, why, self.judged)
            status = replace(status, workflows=())
        return replace(status, note=f"{status.note}, started by {markdown.text(dispatch.who)}")
