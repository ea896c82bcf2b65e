"""Keeps the `backendbot` check on the head, and on a merge queue's commit."""

from msgspec.structs import replace

from bot.features.publish.rules.verdict import worst
from bot.features.pull.visit import Visit
from bot.github.checks import read_own_check, write_check
from bot.model.check import Check, MergeGroup, PostedCheck, Verdict
from bot.model.ci import CiState
from bot.model.observations import HeadSeen, RerunPressed
from bot.model.record import commit_scope
from bot.model.work import Work, WorkKind


async def publish_check(visit: Visit, check: Check, ci: CiState, *, headline_only: bool) -> None:
    """Writes the check. With `headline_only`, it skips the write if only the summary changed."""
    head = visit.pull.head_sha
    await (await visit.open_ledger(commit_scope(head))).put(check, str(check.number))
    shown = await _shared_verdict(visit, check)
    # Since CI was read, only another pull request on this commit can have written the check.
    listed = ci.own_checks if shown is check else None
    await _write(visit, head, shown, listed, headline_only=headline_only)
    if await _shared_verdict(visit, check) != shown:
        # Another pull request on this commit changed its verdict meanwhile, and our write may have come last.
        visit.wake(visit.now)
    if group := visit.ledger.get(MergeGroup):
        await _write_to_group(visit, group, shown)


async def conclude_check(visit: Visit, check: Check) -> None:
    """On a merged pull request, bring an existing check to its verdict, unless an open one has that head too."""
    head = visit.pull.head_sha
    if check.verdict is Verdict.IN_PROGRESS or await visit.services.store.open_pulls_at(visit.repository.id, head):
        return
    if posted := await read_own_check(visit.client, visit.repository, head, visit.app.id):
        await write_check(visit.client, visit.repository, head, replace(check, can_verify=False), posted)


async def _shared_verdict(visit: Visit, own: Check) -> Check:
    head = visit.pull.head_sha
    numbers = {own.number, *await visit.services.store.open_pulls_at(visit.repository.id, head)}
    if len(numbers) == 1:
        return own
    stored = (await visit.open_ledger(commit_scope(head))).all(Check) | {str(own.number): own}
    chosen = worst(stored.get(str(number)) or _unseen(visit, number) for number in numbers)
    note = f"This commit heads {len(numbers)} pull requests. This is the worst verdict, that of #{chosen.number}."
    return replace(chosen, summary=f"{note}\n\n{chosen.summary}")


def _unseen(visit: Visit, number: int) -> Check:
    gates = visit.config.gate == "required" and not visit.config.dry_run
    verdict = Verdict.IN_PROGRESS if gates else Verdict.NEUTRAL
    url = f"{visit.pull.repository_url}/pull/{number}"
    return Check(number=number, url=url, verdict=verdict, title="Not looked at yet", summary="")


async def _write(
    visit: Visit, sha: str, check: Check, listed: tuple[PostedCheck, ...] | None = None, *, headline_only: bool = False
) -> None:
    if listed is None:
        posted = await read_own_check(visit.client, visit.repository, sha, visit.app.id)
    else:
        posted = next(iter(listed), None)
    if posted and await _must_replace(visit, sha, posted):
        posted = None
    if headline_only and posted and (posted.verdict, posted.title) == (check.verdict, check.title):
        return
    await write_check(visit.client, visit.repository, sha, check, posted)


async def _must_replace(visit: Visit, sha: str, posted: PostedCheck) -> bool:
    """Whether somebody pressed "Re-run" on this check run. Its suite stays queued until there is a new one."""
    ledger = await visit.open_ledger(commit_scope(sha))
    for key, pressed in ledger.all(RerunPressed).items():
        if pressed.check_run_id is None:
            await ledger.put(RerunPressed(check_run_id=posted.id), key)
    return any(pressed.check_run_id == posted.id for pressed in ledger.all(RerunPressed).values())


async def _write_to_group(visit: Visit, group: MergeGroup, check: Check) -> None:
    if not group.head_sha:
        await visit.ledger.put(replace(group, head_sha=visit.pull.head_sha))
    elif group.head_sha != visit.pull.head_sha:
        # A push takes a pull request out of the queue.
        await visit.ledger.delete(MergeGroup)
        return
    await _write(visit, group.sha, replace(check, can_verify=False))


async def leave_old_heads(visit: Visit) -> None:
    """Withdraws this pull request's verdict from commits that it has left, and wakes other pull requests on them."""
    store, pull = visit.services.store, visit.pull
    await store.remember_pull(visit.repository.id, pull.number, pull.head_sha, pull.open)
    seen = sorted(visit.ledger.all(HeadSeen).values(), key=lambda sighting: sighting.at, reverse=True)
    left = [sha for sha in dict.fromkeys(each.sha for each in seen) if sha != pull.head_sha or not pull.open]
    for sha in left[:3]:
        verdicts = await visit.open_ledger(commit_scope(sha))
        if verdicts.get(Check, str(pull.number)):
            for number in await store.open_pulls_at(visit.repository.id, sha):
                await store.schedule(Work.of(WorkKind.PULL, visit.repository, number))
            await verdicts.delete(Check, str(pull.number))
