"""Proof by a workflow run, and by the runs that it starts in turn."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise

from bot import markdown
from bot.config.checklist import FollowOn
from bot.config.globs import name_matches
from bot.features.checklist.rules.dispatch_plan import fill_pattern
from bot.features.checklist.rules.items import ItemState, Status
from bot.features.checklist.rules.judging import all_of
from bot.model.ci import Job, Outcome, Run

# A pull request's author chooses the title of a run that the pull request starts.
_FOLLOW_ON_EVENTS = ("workflow_dispatch", "workflow_run", "repository_dispatch")


@dataclass(frozen=True, slots=True)
class RunResult:
    run: Run
    # Read only once the run has ended.
    jobs: tuple[Job, ...] = ()


@dataclass(frozen=True, slots=True)
class RunChain:
    """A run that is offered as proof, with its follow-ons."""

    parent: RunResult
    follow_ons: tuple[RunResult, ...]
    # For the placeholders in `then`.
    values: Mapping[str, str]
    who: str | None

    @property
    def jobs(self) -> tuple[Job, ...]:
        return tuple(job for result in (self.parent, *self.follow_ons) for job in result.jobs)


def find_follow_ons(runs: Iterable[Run], parent: Run, then: FollowOn, values: Mapping[str, str]) -> list[Run]:
    """The newest run of each matching title. One whose title cannot tell the commit must have it as its head."""
    names_commit = "{sha}" in then.title or ("{key}" in then.title and values["key"] != "*")
    matching = (
        run
        for run in sorted(runs, key=lambda run: run.id)
        if run.event in _FOLLOW_ON_EVENTS and (run.created_at, run.id) > (parent.created_at, parent.id)
        if name_matches(fill_pattern(then.title, values), run.title) and (names_commit or run.head_sha == values["sha"])
        if _names_arch_whole(run.title, then.title, values["arch"])
    )
    return list({run.title: run for run in matching}.values())


def _names_arch_whole(title: str, pattern: str, arch: str) -> bool:
    return "{arch}" not in pattern or not arch or holds_word(title, arch)


def holds_word(text: str, word: str) -> bool:
    """sm_90 is not in sm_90a, though gfx94x is in gfx94X-dcgpu."""
    parts = text.lower().split(word.lower())
    return any(not before[-1:].isalnum() and not after[:1].isalnum() for before, after in pairwise(parts))


def follow_on_deadline(parent: Run, then: FollowOn) -> float:
    return parent.updated_at + then.within_minutes * 60


def judge_run_chain(chain: RunChain, then: FollowOn | None, now: float) -> Status:
    parent = chain.parent.run
    parts = [_judge_run(chain.parent, ())]
    if then and parts[0].state is ItemState.PASSED:
        patterns = [fill_pattern(pattern, chain.values) for pattern in then.jobs]
        parts += [_judge_run(result, patterns) for result in chain.follow_ons] or [_no_follow_on(parent, then, now)]
    status = all_of(parts)
    note = ", then ".join(part.note for part in parts[:4]) if status.state is ItemState.PASSED else status.note
    passed = tuple(job for job in chain.jobs if job.outcome is Outcome.PASSED)
    return Status(
        status.state, note, chain.who, chain.values["sha"], status.url, workflows=status.workflows, jobs=passed
    )


def _no_follow_on(parent: Run, then: FollowOn, now: float) -> Status:
    link, name = _link(parent), markdown.code(then.workflow)
    if now < follow_on_deadline(parent, then):
        return Status(ItemState.RUNNING, f"{link} passed; waiting for {name} to start", url=parent.url)
    note = f"{link} passed, but no matching run of {name} began within {then.within_minutes} minutes"
    return Status(ItemState.FAILED, note, url=parent.url)


def _judge_run(result: RunResult, patterns: Iterable[str]) -> Status:
    run, link = result.run, _link(result.run)
    if run.outcome is Outcome.PENDING:
        return Status(ItemState.RUNNING, f"{link} is running", url=run.url)
    if run.outcome is Outcome.AWAITING_APPROVAL:
        return Status(ItemState.RUNNING, f"{link} awaits approval", url=run.url)
    if run.outcome is Outcome.CANCELLED and any(job.timed_out for job in result.jobs):
        return Status(ItemState.FAILED, f"{link} timed out", url=run.url)
    if run.outcome is Outcome.CANCELLED:
        return Status(note=f"{link} was cancelled", url=run.url)
    if problem := _problem(result, list(patterns)):
        return Status(ItemState.FAILED, f"{link} {problem}", url=run.url)
    return Status(ItemState.PASSED, link, url=run.url, workflows=(run.workflow,))


def _problem(result: RunResult, patterns: list[str]) -> str:
    """Where jobs are named, they decide: a release's other jobs may fail for reasons of their own."""
    for pattern in patterns:
        matching = [job for job in result.jobs if name_matches(pattern, job.name)]
        if not matching:
            return f"has no job that matches {markdown.code(pattern)}"
        if other := next((job for job in matching if job.outcome is not Outcome.PASSED), None):
            return f"did not pass: {markdown.link(other.name, other.url, limit=80)} {other.outcome.value}"
    if not patterns and result.run.outcome is Outcome.FAILED:
        return "failed"
    return "" if any(job.outcome is Outcome.PASSED for job in result.jobs) else "skipped every job"


def _link(run: Run) -> str:
    return markdown.link(run.title or run.name, run.url, limit=80)
