"""The other pull requests of a stack: who they are, what they fail, and telling them when this one changes."""

import asyncio

from bot.features.ci.logs import stored_findings
from bot.features.ci.rules.classify import Sighting, accounted_for
from bot.features.ci.rules.identity import identity
from bot.features.ci.rules.records import JobRef, StackMemberState
from bot.features.ci.rules.summary import member_state
from bot.features.pull.rules.references import listed_stack
from bot.features.pull.visit import Visit
from bot.github.pulls import read_pull
from bot.github.stacks import read_stack
from bot.model.ci import CiState, Job
from bot.model.pull import PullRequest
from bot.model.record import pull_scope
from bot.model.stack import ghstack_prefix
from bot.model.work import Work, WorkKind


async def gather_members(visit: Visit) -> tuple[PullRequest, ...]:
    """Bottom first, with this one; empty outside a stack. For showing only: landing trusts no description."""
    return await visit.once("stack members", lambda: _read_members(visit))


async def _read_members(visit: Visit) -> tuple[PullRequest, ...]:
    pull = visit.pull
    # Only the description names the members above this one, and it costs fewer requests.
    listed = listed_stack(pull) if ghstack_prefix(pull) and not pull.from_fork else []
    if pull.number in listed:
        read = await asyncio.gather(*(read_pull(visit.client, visit.repository, number) for number in listed))
        members = tuple(member for member in read if member and ghstack_prefix(member) and not member.from_fork)
    else:
        stack = await read_stack(visit.client, visit.repository, pull)
        members = stack.members if stack else ()
    return members if len(members) > 1 else ()


async def failures_from_below(visit: Visit, ci: CiState) -> dict[str, int]:
    """Job key -> the lowest member that fails in the same way. Read from the store, as that member left it."""
    members = await gather_members(visit)
    numbers = [member.number for member in members]
    sources: dict[str, int] = {}
    failed = _new_failures(visit, ci)
    for member in members[: numbers.index(visit.pull.number)] if failed and visit.pull.number in numbers else ():
        standing = (await visit.open_ledger(pull_scope(member.number))).get(StackMemberState)
        theirs = standing.new_failures if standing and standing.sha == member.head_sha and member.open else ()
        for job, ours in failed:
            if job.key not in sources and await _same_failure(visit, ours, theirs):
                sources[job.key] = member.number
    return sources


async def _same_failure(visit: Visit, ours: JobRef, theirs: tuple[JobRef, ...]) -> bool:
    findings = await stored_findings(visit, ours.run_id, ours.job_id)
    shards = [await stored_findings(visit, ref.run_id, ref.job_id) for ref in theirs if ref.identity == ours.identity]
    return bool(findings and accounted_for(findings, [Sighting(shard, "", "") for shard in shards if shard]))


async def tell_other_members(visit: Visit, ci: CiState) -> None:
    """No event of theirs says that this one closed or failed."""
    members = await gather_members(visit)
    if not members:
        return
    refs = tuple(ref for _, ref in _new_failures(visit, ci))
    standing = StackMemberState(sha=visit.pull.head_sha, state=member_state(visit.pull), new_failures=refs)
    before = visit.ledger.get(StackMemberState)
    await visit.ledger.put(standing)
    # A closed member's comment lists the others' states too, but not their failures.
    state_changed = before is None or before.state != standing.state
    if state_changed or (before and before.new_failures != refs):
        for member in members:
            if (member.open or state_changed) and member.number != visit.pull.number:
                await visit.services.store.schedule(Work.of(WorkKind.PULL, visit.repository, member.number))


def _new_failures(visit: Visit, ci: CiState) -> list[tuple[Job, JobRef]]:
    return [
        (job, JobRef(identity(job, visit.default_branch.catalogue), job.run.id, job.id))
        for job in ci.jobs
        if job.run and job.id and job.key in ci.failures and not ci.failures[job.key].excused
    ]
