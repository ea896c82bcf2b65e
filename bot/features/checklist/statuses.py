"""Gives every item its status: this commit's evidence, then earlier proof, then any waiver."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, replace

from bot import markdown
from bot.config.workflows import likely_release_workflows
from bot.features.checklist.carry_over import with_carried_proof
from bot.features.checklist.ciflow import ciflow_label, tag_name
from bot.features.checklist.confirmations import is_confirmed, judged_commit, silenced_workflows, untrusted_edit
from bot.features.checklist.rules.approval import judge_approval, standing_approvals
from bot.features.checklist.rules.description import judge_description
from bot.features.checklist.rules.items import Item, ItemState, ProofKind, Status
from bot.features.checklist.rules.job_pool import JobPool
from bot.features.checklist.rules.jobs import UNREADABLE, JobJudge
from bot.features.checklist.rules.records import CiflowTag, Tick, Waiver
from bot.features.checklist.rules.release_advice import RELEASE_FILE_NAME, release_advice
from bot.features.checklist.rules.requirements import Requirement
from bot.features.checklist.rules.ticks_and_waivers import fingerprint, judge_tick, with_waiver
from bot.features.checklist.rules.workflow_edits import EDITED_WORKFLOW, awaiting_confirmation
from bot.features.checklist.workflow_items import WorkflowItem
from bot.features.pull.visit import Visit
from bot.github.access import is_among
from bot.model.change import Change
from bot.model.ci import CiState, Job, Outcome
from bot.model.observations import ReviewSeen

_UNCHECKED = Status(note="its proof could not be read; I will look again")
_TEMPLATES = (".github/pull_request_template.md", "pull_request_template.md", "docs/pull_request_template.md")
_BY_JOBS = (ProofKind.JOBS, ProofKind.TOOLKIT, ProofKind.CHECKS, ProofKind.CIFLOW)


async def prove(visit: Visit, items: Iterable[Item], change: Change, ci: CiState) -> tuple[Item, ...]:
    items = tuple(items)
    pool = JobPool(judged_commit(visit), ci)
    # A release that `verify` started builds this very code, so its jobs count for the backend too.
    by_workflow = await _judged(visit, change, pool, [item for item in items if item.kind is ProofKind.WORKFLOW])
    running = [item for item in by_workflow if item.status.state is ItemState.RUNNING]
    pool = replace(
        pool,
        dispatched=await visit.attempt(_dispatched_jobs(visit, items, change), ()),
        being_verified=frozenset(backend for item in running for backend in item.backends),
    )
    others = await _judged(visit, change, pool, [item for item in items if item.kind is not ProofKind.WORKFLOW])
    by_id = {item.id: item for item in (*by_workflow, *others)}
    return tuple(by_id[item.id] for item in items)


async def _judged(visit: Visit, change: Change, pool: JobPool, items: list[Item]) -> list[Item]:
    prover = _Prover(visit, change, JobJudge(pool))
    statuses = await asyncio.gather(*(visit.attempt(prover.status(item), _UNCHECKED) for item in items))
    return [
        replace(item, status=_with_waiver(visit, item, change, status))
        for item, status in zip(items, statuses, strict=True)
    ]


async def _dispatched_jobs(visit: Visit, items: tuple[Item, ...], change: Change) -> tuple[Job, ...]:
    workflow_items = filter(None, (WorkflowItem.of(visit, change, item) for item in items))
    run_chains = [chain for each in workflow_items for chain in await each.run_chains()]
    # A release skips the tests of an architecture that has no runner, and is then a build.
    return tuple(job for chain in run_chains for job in chain.jobs if job.outcome is not Outcome.SKIPPED)


def _with_waiver(visit: Visit, item: Item, change: Change, status: Status) -> Status:
    waiver, requirement = visit.ledger.get(Waiver, item.id), visit.ledger.get(Requirement, item.id)
    if waiver is None or (requirement and requirement.at >= waiver.at):
        return status
    return with_waiver(status, waiver, fingerprint(item, change, visit.pull))


@dataclass(frozen=True, slots=True)
class _Prover:
    visit: Visit
    change: Change
    jobs: JobJudge

    async def status(self, item: Item) -> Status:
        if item.kind is ProofKind.LABEL:
            return item.status
        if item.kind is ProofKind.MANUAL:
            return await self._manual(item)
        if item.kind is ProofKind.DESCRIPTION:
            return await self._description()
        if item.kind in _BY_JOBS and not self.jobs.ci.complete:
            return UNREADABLE
        status = await self._guard_against_edits(item, await self._on_this_commit(item))
        return await with_carried_proof(self.visit, self.change, item, status)

    async def _on_this_commit(self, item: Item) -> Status:
        if workflow_item := WorkflowItem.of(self.visit, self.change, item):
            return await workflow_item.status()
        if label := ciflow_label(item):
            return self._ciflow(item, label)
        if item.config and item.config.approval:
            return await self._approval(item.config.approval)
        if item.config and item.config.checks:
            return self.jobs.checks(item, item.config.checks)
        return self.jobs.toolkit(item) if item.kind is ProofKind.TOOLKIT else self.jobs.backend(item)

    async def _guard_against_edits(self, item: Item, status: Status) -> Status:
        visit = self.visit
        if status.state is not ItemState.PASSED or is_confirmed(visit, item, visit.pull.head_sha, EDITED_WORKFLOW):
            return status
        used = (*status.workflows, *await silenced_workflows(visit, self.change, item))
        if not await untrusted_edit(visit, self.change, used):
            return status
        why = "this pull request edits a workflow that supplies its proof"
        return awaiting_confirmation(status, item, EDITED_WORKFLOW, why, self.jobs.judged)

    def _ciflow(self, item: Item, label: str) -> Status:
        tag = tag_name(self.visit, label)
        tagged = self.visit.ledger.get(CiflowTag, label)
        if status := self.jobs.tagged(item, tag):
            return status
        if tagged is None or tagged.commit != self.visit.pull.head_sha:
            return self.jobs.judged.how_to_start(item)
        if tagged.problem:
            return Status(note=tagged.problem)
        if self.visit.now < tagged.at + CiflowTag.START_SECONDS:
            self.visit.wake(tagged.at + CiflowTag.START_SECONDS)
            return Status(ItemState.RUNNING, f"waiting for the tag {markdown.code(tag)} to start CI")
        return replace(self.jobs.judged.how_to_start(item), note=f"the tag {markdown.code(tag)} started no workflow")

    async def _approval(self, people: tuple[str, ...]) -> Status:
        visit = self.visit
        standing = standing_approvals(await visit.reviews(), visit.pull.author.id)
        named = [review for review in standing if await is_among(visit.client, review.author, people)]
        rewritten_at = max((event.at for event in visit.events if event.event == "head_ref_force_pushed"), default=0)
        return judge_approval(named, visit.ledger.all(ReviewSeen), people, self.jobs.judged, rewritten_at)

    async def _manual(self, item: Item) -> Status:
        tick, requirement = self.visit.ledger.get(Tick, item.id), self.visit.ledger.get(Requirement, item.id)
        if tick and requirement and requirement.at > tick.at:
            tick = None
        status = judge_tick(item, tick, fingerprint(item, self.change, self.visit.pull), self.jobs.judged)
        if item.id != "release" or status.state is ItemState.PASSED:
            return status
        likely = likely_release_workflows(await self.visit.default_branch.workflows(named=RELEASE_FILE_NAME.search))
        if not likely:
            return status
        note = f"probably {markdown.code(likely[0].filename)}; then {status.note}"
        return replace(status, note=note, advice=release_advice(likely[0], bool(item.archs)))

    async def _description(self) -> Status:
        branch = self.visit.default_branch
        files = (await branch.source.tree(branch.sha)).files
        entry = next((entry for path, entry in files.items() if path.lower() in _TEMPLATES), None)
        template = (await branch.source.blob(entry.blob) if entry else None) or b""
        return judge_description(self.visit.pull.body, self.visit.config.description, template.decode(errors="replace"))
