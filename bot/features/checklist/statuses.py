"""Gives every item its status: this commit's evidence, then earlier proof, then any waiver."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace

from bot.features.checklist.confirmations import judged_commit
from bot.features.checklist.proofs.interface import StartRequest
from bot.features.checklist.proofs.table import proof_class
from bot.features.checklist.proofs.workflow import WorkflowProof
from bot.features.checklist.rules.items import Item, ItemState, ProofBasis, Status
from bot.features.checklist.rules.job_pool import JobPool
from bot.features.checklist.rules.jobs import JobJudge
from bot.features.checklist.rules.records import Waiver
from bot.features.checklist.rules.requirements import Requirement
from bot.features.checklist.rules.ticks_and_waivers import fingerprint, with_waiver
from bot.features.pull.visit import Visit
from bot.model.change import Change
from bot.model.ci import CiState, Job, Outcome

_UNCHECKED = Status(note="its proof could not be read; I will look again")


async def prove(visit: Visit, items: Iterable[Item], change: Change, ci: CiState) -> tuple[Item, ...]:
    items = tuple(items)
    pool = JobPool(judged_commit(visit), ci)
    # A release that `verify` started builds this very code, so its jobs count for the backend too.
    dispatching = await _judged(visit, change, pool, [item for item in items if item.kind.basis is ProofBasis.DISPATCH])
    running = [item for item in dispatching if item.status.state is ItemState.RUNNING]
    pool = replace(
        pool,
        dispatched=await visit.attempt(_dispatched_jobs(visit, change, pool, dispatching), ()),
        being_verified=frozenset(backend for item in running for backend in item.backends),
    )
    others = await _judged(visit, change, pool, [item for item in items if item.kind.basis is not ProofBasis.DISPATCH])
    by_id = {item.id: item for item in (*dispatching, *others)}
    return tuple(by_id[item.id] for item in items)


async def start_item(visit: Visit, item: Item, change: Change, ci: CiState, request: StartRequest) -> None:
    """Raises CannotStart."""
    await proof_class(item.kind)(visit, change, JobJudge(JobPool(judged_commit(visit), ci)), item).start(request)


async def _judged(visit: Visit, change: Change, pool: JobPool, items: list[Item]) -> list[Item]:
    proofs = [proof_class(item.kind)(visit, change, JobJudge(pool), item) for item in items]
    statuses = await asyncio.gather(*(visit.attempt(proof.judge(), _UNCHECKED) for proof in proofs))
    return [
        replace(item, status=_with_waiver(visit, item, change, status))
        for item, status in zip(items, statuses, strict=True)
    ]


async def _dispatched_jobs(visit: Visit, change: Change, pool: JobPool, items: list[Item]) -> tuple[Job, ...]:
    chains = [
        chain for item in items for chain in await WorkflowProof(visit, change, JobJudge(pool), item).run_chains()
    ]
    # A release skips the tests of an architecture that has no runner, and is then a build.
    return tuple(job for chain in chains for job in chain.jobs if job.outcome is not Outcome.SKIPPED)


def _with_waiver(visit: Visit, item: Item, change: Change, status: Status) -> Status:
    waiver, requirement = visit.ledger.get(Waiver, item.id), visit.ledger.get(Requirement, item.id)
    if waiver is None or (requirement and requirement.at >= waiver.at):
        return status
    return with_waiver(status, waiver, fingerprint(item, change, visit.pull))
