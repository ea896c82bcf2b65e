"""Starts a backend's CI when the config names no way, by a label, a ciflow tag or a dispatch."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import replace

import msgspec

from bot import markdown
from bot.features.checklist.ciflow import permit_label, remove_tag, tag_name
from bot.features.checklist.rules.dispatch_plan import digest, dispatch_key
from bot.features.checklist.rules.items import Item, ItemState, Status
from bot.features.checklist.rules.job_pool import JobPool
from bot.features.checklist.rules.records import CiflowTag, Dispatch, Proved, RouteTaken
from bot.features.checklist.rules.start_request import StartRequest
from bot.features.checklist.run_chains import read_watched_run
from bot.features.ci.readings import disabled_workflows, pull_events
from bot.features.ci.rules.forecast import CI_START_SECONDS, ExpectedJob, other_occasions
from bot.features.ci.workflow_reader import FileView, ask_workflows, workflow_paths
from bot.features.labels.creation import refusal_notice
from bot.features.labels.writes import add_named_labels, choose_label, remove_named_label
from bot.features.pull.visit import Visit, cache_of
from bot.github.auth import grants
from bot.memo import Memo
from bot.model.ci import UNFINISHED, Outcome, Run
from bot.model.pull import Label
from bot.workflows.events import Event
from bot.workflows.routes import Route, find_routes, hazard_of


class FoundRoutes(Memo[tuple[Route, ...]]):
    def __init__(self) -> None:
        super().__init__(1000)


async def best_route(
    visit: Visit, item: Item, workflow: str | None, expected: Iterable[ExpectedJob], is_useful: Callable[[Route], bool]
) -> Route | None:
    """The first route that this pull request and this installation can take. Failing that, the first refused one."""
    if not await workflow_paths(visit, FileView.MERGED):
        return None
    view = FileView.MERGED_WITH_TIP if visit.pull.base_ref == visit.pull.default_branch else FileView.MERGED
    # Searching every workflow can take seconds, so we first try those that are likely to have the best route.
    if workflow is None and (usual := await _usual_route(visit, item, is_useful)):
        labelled = (job.workflow for job in expected if job.obstacle and job.obstacle.kind == "label")
        found, _ = await asyncio.gather(
            _routes_in(visit, view, item, None, frozenset({usual.workflow, *labelled})),
            # A tag or a dispatch is checked against the head's files next, so those are listed meanwhile.
            workflow_paths(visit, view if usual.kind == "label" else FileView.HEAD),
        )
        as_good = (route for route in found if is_useful(route) and route.level >= usual.level)
        if (route := await _first_open(visit, item, as_good)) and not route.refusal:
            return route
    return await _first_open(visit, item, filter(is_useful, await _routes_in(visit, view, item, workflow)))


async def _usual_route(visit: Visit, item: Item, is_useful: Callable[[Route], bool]) -> Route | None:
    """The best route for similar pull requests. It only says where to look, and is never offered or taken."""
    event = (await pull_events(visit)).of_similar_pull()
    for route in await _routes_for(visit, FileView.BASE, event, item, None, None):
        if is_useful(route) and not route.refusal and not await _why_not_here(visit, item, route):
            return route
    return None


async def _first_open(visit: Visit, item: Item, found: Iterable[Route]) -> Route | None:
    refused = None
    for route in found:
        cause = (
            route.refusal
            or await _why_not_here(visit, item, route)
            or await _why_not_on_head(visit, item, route)
            or await _hazard_on_trunk(visit, route)
        )
        if not cause:
            return route
        refused = refused or replace(route, refusal=cause)
    return refused


async def where_else_it_runs(visit: Visit, backend: str) -> str:
    """Markdown, for a backend that no pull request builds. Empty when nothing else does either."""
    events = await pull_events(visit)
    found = await ask_workflows(visit, FileView.MERGED, lambda reader: other_occasions(reader, events, backend))
    parts = [f"{markdown.code(workflow)} runs only {when}" for workflow, when in found]
    return markdown.series(parts[:2])


async def take_route(visit: Visit, backend: str, route: Route, request: StartRequest) -> None:
    pull, records = visit.pull, visit.ledger.all(RouteTaken).values()
    taken = RouteTaken(
        commit=pull.head_sha,
        command=request.key,
        kind=route.kind,
        workflow=route.workflow,
        label=route.label,
        dispatch=await _queue_dispatch(visit, route, request) if route.kind == "dispatch" else "",
        at=visit.now,
    )
    # One label can serve several backends, and its CI must still start only once.
    is_repeat = any((one.command, one.label) == (request.key, route.label) for one in records)
    if route.kind == "label" and not is_repeat:
        # GitHub starts nothing for a label that is there already, or for a tag that stays where it is.
        await remove_named_label(visit, route.label)
    elif route.kind == "tag" and not is_repeat and visit.ledger.get(CiflowTag, route.label):
        await remove_tag(visit, route.label)
    if route.kind != "dispatch":
        await permit_label(visit, request.who, route.label)
        await choose_label(visit, request.who, request.at, route.label, present=True)
    await visit.ledger.put(taken, backend)


async def join_route_under_way(visit: Visit, pool: JobPool, backend: str, route: Route, request: StartRequest) -> bool:
    """True when `verify` has started the same run for another backend. That run then serves both."""
    for other, taken in visit.ledger.all(RouteTaken).items():
        is_same = (taken.kind, taken.label or taken.workflow) == (route.kind, route.label or route.workflow)
        if is_same and route_under_way(visit, pool, other, Status()).state is ItemState.RUNNING:
            await visit.ledger.put(
                msgspec.structs.replace(taken, command=request.key, workflow=route.workflow), backend
            )
            return True
    return False


async def failure_of_earlier_dispatch(visit: Visit, backend: str) -> Status | None:
    """A run that `verify` dispatched can outlast a push, and fail after it."""
    taken = visit.ledger.get(RouteTaken, backend)
    dispatch = visit.ledger.get(Dispatch, taken.dispatch) if taken and taken.commit != visit.pull.head_sha else None
    proved = visit.ledger.get(Proved, f"{backend}-tests")
    if dispatch is None or dispatch.run_id is None or proved is None or proved.commit != dispatch.commit:
        return None
    run = await read_watched_run(visit, dispatch.run_id)
    return (
        Status(ItemState.FAILED, commit=dispatch.commit, url=run.url) if run and run.outcome is Outcome.FAILED else None
    )


async def add_route_labels(visit: Visit) -> bool:
    """True when it added one."""
    before = visit.revision
    for backend, taken in visit.ledger.all(RouteTaken).items():
        if taken.label and not taken.label_added and taken.commit == visit.pull.head_sha and visit.pull.open:
            await add_named_labels(visit, [Label(taken.label, description="Starts CI")])
            await visit.ledger.put(msgspec.structs.replace(taken, label_added=True, label_added_at=visit.now), backend)
    return visit.revision != before


def route_under_way(visit: Visit, pool: JobPool, backend: str, status: Status) -> Status:
    """`status` is what the jobs so far show. It stands unless `verify` has started more that are still to come."""
    taken = visit.ledger.get(RouteTaken, backend)
    if taken is None or taken.commit != visit.pull.head_sha or taken.at < pool.judged.retargeted_at:
        return status
    name = markdown.code(taken.workflow)
    dispatch, tag = visit.ledger.get(Dispatch, taken.dispatch), visit.ledger.get(CiflowTag, taken.label)
    problem = (dispatch and dispatch.problem) or (tag and tag.commit == taken.commit and tag.problem)
    if taken.label and taken.label.lower() not in map(str.lower, visit.pull.labels):
        problem = problem or refusal_notice(visit, [Label(taken.label)])
    runs = [run for run in pool.ci.runs if was_started_by(visit, taken, dispatch, run)]
    if unfinished := next((run for run in runs if run.outcome in UNFINISHED), None):
        return Status(ItemState.RUNNING, f"{markdown.link(unfinished.name, unfinished.url)} is running")
    due = max(taken.at, taken.label_added_at) + CI_START_SECONDS
    if not (runs or problem) and visit.now < due:
        visit.wake(due)
        return Status(ItemState.RUNNING, f"waiting for {name} to start")
    ended = f"{markdown.link('the run', runs[-1].url)} that `verify` started did not prove it" if runs else ""
    return replace(status, note=f"{status.note}; {problem or ended or f'`verify` did not get {name} to start'}")


def was_started_by(visit: Visit, taken: RouteTaken, dispatch: Dispatch | None, run: Run) -> bool:
    if taken.kind == "dispatch":
        return dispatch is not None and run.id == dispatch.run_id
    by_tag = run.event == "push" and run.head_branch == tag_name(visit, taken.label)
    is_new = run.workflow == taken.workflow and run.created_at >= int(taken.at)
    return is_new and (by_tag if taken.kind == "tag" else run.event.startswith("pull_request"))


async def _why_not_on_head(visit: Visit, item: Item, route: Route) -> str:
    """A label starts the workflows as merged with the base, but a tag or a dispatch starts the branch's own copies."""
    if route.kind == "label":
        return ""
    found = await _routes_in(visit, FileView.HEAD, item, route.workflow)
    same = next((one for one in found if (one.kind, one.label) == (route.kind, route.label)), None)
    if same and (same.refusal or same.level >= route.level):
        return same.refusal
    return f"this branch's copy of {route.workflow} does not have those jobs yet; update the branch"


async def _hazard_on_trunk(visit: Visit, route: Route) -> str:
    """GitHub takes some workflows from the default branch, whatever the pull request does to them.

    An Enterprise Server takes those for `pull_request_target` from the base.
    """
    pull, event = visit.pull, (await pull_events(visit)).of_this_pull()
    by_label_on_base = pull.base_ref != pull.default_branch and route.kind != "dispatch"
    for view in (FileView.TIP, FileView.BASE) if by_label_on_base else (FileView.TIP,):
        if hazard := await ask_workflows(visit, view, lambda reader: hazard_of(reader, route, event)):
            return hazard
    return ""


async def _routes_in(
    visit: Visit, view: FileView, item: Item, workflow: str | None, among: frozenset[str] | None = None
) -> tuple[Route, ...]:
    return await _routes_for(visit, view, (await pull_events(visit)).of_this_pull(), item, workflow, among)


async def _routes_for(
    visit: Visit, view: FileView, event: Event, item: Item, workflow: str | None, among: frozenset[str] | None
) -> tuple[Route, ...]:
    backend = item.backends[0]
    key = (visit.repository.id, visit.default_branch.sha, visit.pull.base_sha, view, event, backend, workflow, among)
    return await cache_of(visit.services, FoundRoutes).get(
        key, lambda: ask_workflows(visit, view, lambda reader: find_routes(reader, backend, event, workflow, among))
    )


async def _why_not_here(visit: Visit, item: Item, route: Route) -> str:
    """Plain text, like a route's own refusal."""
    if visit.pull.from_fork and route.kind == "dispatch":
        return "a fork's branch is not in this repository, so nothing can be dispatched on it"
    if visit.pull.from_fork and route.kind == "tag" and not (item.config and item.config.allow_forks):
        return "the tag would run a fork's code with secrets, and allow_forks is off"
    if route.workflow in await disabled_workflows(visit):
        return f"{route.workflow} is disabled"
    needed = {"tag": "contents", "dispatch": "actions"}.get(route.kind)
    granted = await visit.client.permissions()
    return (
        f"the App lacks the permission {needed}: write"
        if needed and granted and not grants(granted, needed, "write")
        else ""
    )


async def _queue_dispatch(visit: Visit, route: Route, request: StartRequest) -> str:
    """Returns its key. A run that one command starts for two backends is sent once."""
    pull, signature = visit.pull, digest("route", route.workflow, route.inputs)
    key = dispatch_key(visit.repository.id, pull, signature, request.key)
    dispatch = Dispatch(
        key=key,
        signature=signature,
        workflow=route.workflow,
        ref=pull.head_ref,
        inputs=dict(route.inputs),
        commit=pull.head_sha,
        base=pull.base_ref,
        on_base=False,
        key_in_title=False,
        who=request.who.login,
        who_id=request.who.id,
        at=visit.now,
    )
    await visit.ledger.add(dispatch, key)
    return key
