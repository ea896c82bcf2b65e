"""Reads a run that is offered as proof, with its jobs and the runs that it started."""

from collections.abc import Mapping

from bot.config.checklist import FollowOn
from bot.features.checklist.rules.dispatch_plan import digest
from bot.features.checklist.rules.records import FollowOns
from bot.features.checklist.rules.runs import RunChain, RunResult, find_follow_ons, follow_on_deadline
from bot.features.ci.run_jobs import jobs_of_run
from bot.features.ci.time_limits import fail_timed_out
from bot.features.pull.run_watch import await_any_run, watch_run
from bot.features.pull.visit import Visit
from bot.github.runs import list_runs, read_run
from bot.model.ci import UNFINISHED, Outcome, Run

# Webhooks report these sooner; this is for the one that gets lost.
RUNNING_POLL_SECONDS = 600
FOLLOW_ON_POLL_SECONDS = 120


async def read_watched_run(visit: Visit, run_id: int) -> Run | None:
    await watch_run(visit, run_id)
    return await visit.once(("run", run_id), lambda: read_run(visit.client, visit.repository, run_id))


async def read_result(visit: Visit, run: Run) -> RunResult:
    if run.outcome in UNFINISHED:
        visit.wake(visit.now + RUNNING_POLL_SECONDS)
        return RunResult(run)
    return RunResult(run, await fail_timed_out(visit, await jobs_of_run(visit, run)))


async def read_run_chain(
    visit: Visit, run: Run, then: FollowOn | None, values: Mapping[str, str], who: str
) -> RunChain:
    follow_ons = await _follow_ons(visit, run, then, values) if then and run.outcome is Outcome.PASSED else []
    results = [await read_result(visit, each) for each in (run, *follow_ons)]
    return RunChain(results[0], tuple(results[1:]), values, who)


def started_by(visit: Visit, run_id: int) -> list[int]:
    """The run, and those of its follow-ons that are known."""
    known = [each for key, each in visit.ledger.all(FollowOns).items() if key.startswith(f"{run_id}/")]
    return list(dict.fromkeys((run_id, *(follow_on for each in known for follow_on in each.run_ids))))


async def _follow_ons(visit: Visit, parent: Run, then: FollowOn, values: Mapping[str, str]) -> list[Run]:
    key = f"{parent.id}/{parent.attempt} {digest(then.workflow, then.title, sorted(values.items()))}"
    known = visit.ledger.get(FollowOns, key)
    if known is None or not known.final:
        known = await _search(visit, parent, then, values)
    if known is None:
        return []
    await visit.ledger.put(known, key)
    runs = [await read_watched_run(visit, run_id) for run_id in known.run_ids]
    return [run for run in runs if run] if all(runs) else []


async def _search(visit: Visit, parent: Run, then: FollowOn, values: Mapping[str, str]) -> FollowOns | None:
    deadline = follow_on_deadline(parent, then)
    overdue = visit.now >= deadline
    since = parent.started_at or parent.created_at
    runs = await visit.once(
        ("follow-ons", then.workflow, parent.created_at),
        lambda: list_runs(visit.client, visit.repository, workflow=then.workflow, created_after=parent.created_at),
    )
    found = find_follow_ons((run for run in runs if run.created_at <= deadline), parent, then, values)
    # A re-run of the parent may start its follow-on anew.
    found = [run for run in found if run.created_at >= since] or found
    if not found and not overdue:
        await await_any_run(visit)
        visit.wake(min(visit.now + FOLLOW_ON_POLL_SECONDS, deadline))
    return FollowOns(run_ids=tuple(run.id for run in found), final=overdue) if found else None
