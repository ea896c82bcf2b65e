"""A merge, step by step. Each step starts from what GitHub and the store say now."""

import asyncio
import contextlib

from bot import markdown as md
from bot.features.ci.rules.forecast import CI_START_SECONDS
from bot.features.landing import by_api, by_push
from bot.features.landing.aftermath import finish_landed, merged_outcome
from bot.features.landing.gathering import gather_candidate
from bot.features.landing.labels import MERGING, put_label
from bot.features.landing.pins import Members, check_pins, check_stack, is_unchanged, open_members, remaining_pins
from bot.features.landing.rebasing import rebase_members, resolve_rebase
from bot.features.landing.rules import notices
from bot.features.landing.rules.blocker import Blocked, Blocker
from bot.features.landing.rules.description import clean_description
from bot.features.landing.rules.gate import Candidate, decide, lasting_blockers
from bot.features.landing.rules.message import Message, compose
from bot.features.landing.task import AGAIN, FinalReply, LandingTask, NextStep, Wait
from bot.features.pull.replies import say_once
from bot.github.errors import Forbidden
from bot.github.landing import read_authors
from bot.model.stack import Stack
from bot.offload.lanes import Overrun
from bot.offload.parsing import parse_markdown

# A webhook normally wakes a waiting merge. This poll covers a lost webhook.
POLL_SECONDS = 300
QUEUE_POLL_SECONDS = 60


async def advance_merge(task: LandingTask) -> NextStep:
    step = await _advance(task)
    if isinstance(step, FinalReply) and task.request.number not in task.progress.landed and by_api.is_queued(task):
        return step if await by_api.leave_queue(task) else AGAIN
    return step


async def abandon_merge(task: LandingTask, blocker: Blocker) -> NextStep:
    """Ends a merge after a lasting error. The reply claims only what the bot knows to have happened."""
    if task.request.number in task.progress.landed:
        return merged_outcome(task, f"I could not finish labelling, closing or tidying up after it: {blocker.cause}")
    if by_api.is_queued(task):
        # Other errors cause a retry, because the pull request must not stay queued with nobody checking it.
        with contextlib.suppress(Forbidden):
            if not await by_api.leave_queue(task):
                return AGAIN
    if task.progress.call:
        return FinalReply(notices.unknown(task.request, task.progress, task.again))
    return task.failure(blocker)


async def _advance(task: LandingTask) -> NextStep:
    members = await open_members(task)
    if step := await _learn_results(task, members):
        return step
    await finish_landed(task, members)
    if task.request.number in task.progress.landed:
        return merged_outcome(task)
    if step := await task.cancellation() or await check_pins(task, members):
        return step
    for visit in members.values():
        # The review that GitHub does not list yet may request changes.
        if again := visit.unlisted_review_due(await visit.reviews()):
            return Wait(again)
    stack, step = await check_stack(task, members)
    if step:
        return step
    candidates = [await gather_candidate(task, members[pin.number], pin, stack) for pin in remaining_pins(task)]
    await _note_workflows(task, candidates)
    return await _act(task, members, candidates, stack)


async def _learn_results(task: LandingTask, members: Members) -> NextStep | None:
    """Finds out how an earlier write ended. Returns the next step while that is still unknown."""
    ghstack = task.request.stack == "ghstack"
    call = task.progress.call
    if call and call.kind == "rebase":
        return await resolve_rebase(task)
    return await (by_push.learn_results if ghstack else by_api.learn_results)(task, members)


async def _note_workflows(task: LandingTask, candidates: list[Candidate]) -> None:
    ran = {
        one.pull.number: tuple(sorted({run.workflow for run in one.ci.ci.runs if run.event == "pull_request"}))
        for one in candidates
        if not one.rebased
    }
    await task.save(workflows=task.progress.workflows | ran)


async def _act(task: LandingTask, members: Members, candidates: list[Candidate], stack: Stack | None) -> NextStep:
    request, progress = task.request, task.progress
    rebase_first = request.options.rebase and not progress.rebased
    blockers = {one.pull.number: (lasting_blockers if rebase_first else decide)(one) for one in candidates}
    refusals = {number: [one for one in found if not one.waits] for number, found in blockers.items()}
    if any(refusals.values()):
        return FinalReply(notices.failed(request, progress, refusals))
    if request.stack != "ghstack":
        _require_chain(request.branch, candidates)
    if task.visit.now >= _deadline(task):
        return _timed_out(task, blockers)
    if not progress.started:
        await say_once(task.visit, f"{request.key} started", notices.started(request, blockers, _minutes(task)))
        await put_label(task.visit, MERGING)
        await task.save(started=True)
        return AGAIN
    if any(blockers.values()):
        return await _wait(task, blockers)
    if rebase_first:
        return await rebase_members(task, members, stack)
    if by_api.is_queued(task):
        return Wait(min(task.visit.now + QUEUE_POLL_SECONDS, _deadline(task)))
    return await _land(task, members, candidates, stack)


def _require_chain(base: str, candidates: list[Candidate]) -> None:
    """Requires each member to be based on the one below it. A member that closed without landing breaks that."""
    for pull in (one.pull for one in candidates):
        if pull.base_ref != base:
            cause = f"#{pull.number} is based on {md.code(pull.base_ref)}, which no open pull request below it lands."
            raise Blocked(cause, "Repair the stack.")
        base = pull.head_ref


def _minutes(task: LandingTask) -> int:
    return task.visit.config.merge.timeout_minutes


def _deadline(task: LandingTask) -> float:
    """Each member of a native stack gets the whole time, since each needs CI again."""
    since = max((landing.at for landing in task.progress.landed.values()), default=task.request.at)
    return since + _minutes(task) * 60


def _timed_out(task: LandingTask, awaited: notices.Blockers) -> FinalReply:
    if not any(awaited.values()):
        cause = "the merge queue" if by_api.is_queued(task) else "me: I could not get to it in time"
        awaited = {task.request.number: [Blocker(cause)]}
    return FinalReply(notices.timed_out(task.request, task.progress, awaited, _minutes(task), task.again))


async def _wait(task: LandingTask, awaited: notices.Blockers) -> NextStep:
    request, progress, now = task.request, task.progress, task.visit.now
    if by_api.is_queued(task):
        await by_api.leave_queue(task)
        return AGAIN
    if progress.landed and progress.moved_at:
        text = notices.restacked(request, progress.landed, awaited)
        await say_once(task.visit, f"{request.key} restacked {len(progress.landed)}", text)
    ci_start = (progress.moved_at or request.at) + CI_START_SECONDS
    return Wait(min(time for time in (now + POLL_SECONDS, _deadline(task), ci_start) if time > now))


async def _land(task: LandingTask, members: Members, candidates: list[Candidate], stack: Stack | None) -> NextStep:
    if stack and stack.kind == "ghstack":
        messages = {one.pull.number: await _message(task, one, stack) for one in candidates}
        commits = await by_push.prepare(task, stack, messages)
        return await by_push.push(task, commits) if await _still_fresh(task, members) else AGAIN
    lowest = candidates[0]
    message, route = await _message(task, lowest, None), await by_api.choose_route(task, lowest.pull)
    return await by_api.merge(task, lowest.pull, message, route) if await _still_fresh(task, members) else AGAIN


async def _still_fresh(task: LandingTask, members: Members) -> bool:
    if task.used_git:
        return False
    unchanged = await asyncio.gather(*(is_unchanged(members[pin.number]) for pin in remaining_pins(task)))
    return all(unchanged) and not await task.cancellation()


async def _message(task: LandingTask, candidate: Candidate, ghstack: Stack | None) -> Message:
    visit, number = task.visit, candidate.pull.number
    try:
        description = await parse_markdown(visit.services.offload, clean_description, candidate.pull.body)
    except Overrun as overrun:
        raise Blocked(f"Reading the description of #{number} {overrun}.", "Shorten it, and ask again.") from None
    return compose(
        candidate,
        await read_authors(visit.client, visit.repository, number),
        {backend.id: backend.name for backend in visit.default_branch.catalogue.backends.values()},
        asker=task.request.asker.login,
        description=description,
        reason=task.request.options.reason,
        dependencies=[lower.number for lower in ghstack.up_to(number)[:-1]] if ghstack else (),
    )
