"""Checks that each pull request still has the head and base that the landing command meant."""

import asyncio
import dataclasses

from msgspec.structs import replace

from bot import markdown as md
from bot.features.landing.gathering import has_same_diff
from bot.features.landing.rules.blocker import Blocker
from bot.features.landing.rules.records import Pin
from bot.features.landing.task import LandingTask, NextStep, Wait
from bot.features.pull.visit import Visit
from bot.github.pulls import read_pull, read_reviews
from bot.github.stacks import read_stack
from bot.model.pull import PullRequest
from bot.model.stack import Stack

# GitHub shows a push, and moves the rest of a native stack, a little after the fact.
CATCH_UP_SECONDS = 120
CATCH_UP_POLL_SECONDS = 5
Members = dict[int, Visit]


async def open_members(task: LandingTask) -> Members:
    """Opens a visit for each pinned pull request, from the bottom of the stack up."""
    visits = await asyncio.gather(*(task.visit_of(pin.number) for pin in task.request.pins))
    return {visit.pull.number: visit for visit in visits}


def remaining_pins(task: LandingTask) -> list[Pin]:
    return [pin for pin in task.progress.pins if pin.number not in task.progress.landed]


async def move_pin(task: LandingTask, number: int, **changes: str) -> None:
    pins = tuple(replace(pin, **changes) if pin.number == number else pin for pin in task.progress.pins)
    await task.save(pins=pins, moved_at=task.visit.now)


async def check_pins(task: LandingTask, members: Members) -> NextStep | None:
    """Returns None if every member that has not landed still matches its pin."""
    for index, pin in enumerate(remaining_pins(task)):
        visit = members[pin.number]
        pull = visit.pull
        if not pull.open:
            return task.failure(Blocker("It was closed.", "Reopen it, and ask again."), "cancelled", pin.number)
        restacking = task.request.stack == "native" and bool(task.progress.landed)
        if restacking and await _follow_restack(task, visit, pin, is_next=index == 0):
            continue
        if pin.holds_for(pull) and not restacking:
            continue
        lagging = restacking or any(asked.holds_for(pull) for asked in task.request.pins)
        if lagging and task.visit.now < _last_write(task) + CATCH_UP_SECONDS:
            return Wait(task.visit.now + CATCH_UP_POLL_SECONDS)
        return task.failure(_moved(pin, pull, task.again), "cancelled", pin.number)
    return None


def _last_write(task: LandingTask) -> float:
    return max((landing.at for landing in task.progress.landed.values()), default=task.progress.moved_at or 0)


async def _follow_restack(task: LandingTask, visit: Visit, pin: Pin, *, is_next: bool) -> bool:
    """When a member lands, GitHub retargets and rebases those above. Accept that, and no other change."""
    pull = visit.pull
    if pull.base_ref != (task.request.branch if is_next else pin.base):
        return False
    if (pin.head, pin.base, pin.base_sha) == (pull.head_sha, pull.base_ref, pull.base_sha):
        return True
    if not await has_same_diff(task, visit, pin.base_sha, pin.head, pull.base_sha):
        return False
    await move_pin(task, pin.number, head=pull.head_sha, base=pull.base_ref, base_sha=pull.base_sha)
    return True


def _moved(pin: Pin, pull: PullRequest, again: str) -> Blocker:
    if pull.base_ref != pin.base:
        cause = f"The base changed from {md.code(pin.base)} to {md.code(pull.base_ref)}."
    elif pull.head_sha != pin.head:
        cause = f"The head moved from {md.commit(pin.head)} to {md.commit(pull.head_sha)}."
    else:
        cause = "GitHub did not move it after the pull request below it landed."
    return Blocker(cause, f"Comment {again} if you want that too.")


async def check_stack(task: LandingTask, members: Members) -> tuple[Stack | None, NextStep | None]:
    """Returns the current stack, or a failure if its pull requests are no longer those that the request meant."""
    visit, request = task.visit, task.request
    stack = await read_stack(visit.client, visit.repository, visit.pull)
    if stack and stack.problem:
        return None, task.failure(Blocker(f"I cannot use this stack: {stack.problem}.", "Submit it again."))
    listed = stack.up_to(request.number) if stack else (visit.pull,)
    elsewhere = stack is not None and request.verb == "merge" and stack.trunk != request.branch
    if elsewhere or [pull.number for pull in listed if pull.open] != [pin.number for pin in remaining_pins(task)]:
        return None, task.failure(Blocker("The stack changed.", f"Comment {task.again} again."), "cancelled")
    if stack is None:
        return None, None
    # Finding the stack read its members a second time. Only the reads that were checked against the pins count.
    checked = {pin.number: members[pin.number].pull for pin in remaining_pins(task)}
    return dataclasses.replace(stack, members=tuple(checked.get(pull.number, pull) for pull in stack.members)), None


async def is_unchanged(visit: Visit) -> bool:
    """Reads the pull request once more before a write, since people may have acted while the bot read CI."""
    pull, reviews = await asyncio.gather(
        read_pull(visit.client, visit.repository, visit.pull.number),
        read_reviews(visit.client, visit.repository, visit.pull.number),
    )
    return pull is not None and _gated(pull) == _gated(visit.pull) and reviews == await visit.reviews()


def _gated(pull: PullRequest) -> tuple[object, ...]:
    return (pull.open, pull.draft, pull.head_sha, pull.base_ref, pull.base_sha, pull.labels, pull.stack)
