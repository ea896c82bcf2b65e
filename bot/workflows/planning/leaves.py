"""Turns a leg that does the work itself, or calls another repository's workflow, into a PlannedJob."""

from collections.abc import Callable
from typing import Any

from bot.workflows.documents import mapping, scalar, sequence
from bot.workflows.expressions.evaluator import WorkMeter
from bot.workflows.expressions.values import UNKNOWN, OpenObject, all_true, is_known, to_plain, to_text
from bot.workflows.planned import UNKNOWN_TEXT, JobBody, Obstacle, PlannedJob
from bot.workflows.planning.changed_files import ChangeFilters
from bot.workflows.planning.contexts import runner_context
from bot.workflows.planning.scope import ExpressionScope
from bot.workflows.planning.steps import StepPlanner, Surroundings, secrets_named
from bot.workflows.planning.tree import LegNode


def planned_job(
    leg: LegNode,
    starts: bool | None,
    filters: ChangeFilters,
    any_outcome: bool,
    find_obstacle: Callable[[], Obstacle | None],
    meter: WorkMeter,
) -> PlannedJob:
    def load_body() -> JobBody:
        if leg.job.uses:
            return JobBody(complete=not leg.job.uses.startswith("./"))
        return plan_steps(leg, scope, filters, any_outcome)[0]

    scope, written, lineage = leg.scope.evaluating(meter=meter), leg.job.written, leg.lineage
    container = _as_object(scope.value(written, "container"), "image")
    calls = [one for one in lineage if one.job.uses]
    passed = written.get("secrets")
    return PlannedJob(
        workflow=lineage[0].scope.file.rpartition("/")[2],
        job_id=lineage[0].job.id,
        name=leg.full_name,
        runs=all_true((starts, leg.runs)),
        runner=_runner(leg, scope),
        container_image=to_text(container.get("image")).strip(),
        container_options=to_text(container.get("options")).strip(),
        matrix={key: to_plain(value) for one in lineage for key, value in (one.matrix.values or {}).items()},
        shown_values=tuple(value for one in lineage for value in one.shown_values),
        counted=all(one.matrix.counted for one in lineage),
        inputs={name: to_text(value) for name, value in calls[-1].inputs.items()} if calls else {},
        calls=leg.job.uses,
        secrets=frozenset({"inherit"} if passed == "inherit" else {*mapping(passed), *secrets_named(passed)}),
        needs=tuple(name for one in lineage for name in one.job.needs),
        id_path=leg.id_path,
        environment=to_text(_as_object(scope.value(written, "environment"), "name").get("name")).strip(),
        writes=_writes(lineage),
        continue_on_error=scope.switch(written, "continue-on-error"),
        file=scope.file,
        line=leg.job.line,
        workflow_files=frozenset(path for one in lineage for path in (one.scope.file, *one.job.fed_by)),
        load_body=load_body,
        find_obstacle=find_obstacle,
    )


def plan_steps(
    leg: LegNode, scope: ExpressionScope, filters: ChangeFilters, any_outcome: bool
) -> tuple[JobBody, ExpressionScope]:
    written, document = leg.job.written, leg.job.document
    scope = scope.having(runner=runner_context(_runner(leg, scope)))
    container = mapping(written.get("container"))
    env = (
        scope.having(matrix=UNKNOWN).texts(document, "env")
        | scope.texts(container, "env")
        | scope.texts(written, "env")
    )
    scope = scope.having(env=OpenObject(env))
    defaults: dict[str, str] = {}
    for owner in (document, written):
        defaults |= scope.texts(mapping(owner.get("defaults")), "run")
    secrets = secrets_named(document.get("env"), container.get("env"), written.get("env"))
    planner = StepPlanner(filters, any_outcome)
    around = Surroundings(env, secrets, defaults.get("shell", ""), defaults.get("working-directory", ""))
    after = planner.walk(written.get("steps"), scope, around)
    return planner.body, after


def _as_object(value: Any, key: str) -> dict[str, Any]:
    """For the settings that take either an object or its main entry alone."""
    return value if isinstance(value, dict) else {key: value}


def _runner(leg: LegNode, scope: ExpressionScope) -> tuple[str, ...]:
    value = scope.value(leg.job.written, "runs-on")
    settings = _as_object(value, "labels")
    labels = [to_text(label).strip() for label in (*sequence(settings.get("labels")), settings.get("group"))]
    return tuple(filter(None, labels)) or (() if is_known(value) else (UNKNOWN_TEXT,))


def _writes(lineage: list[LegNode]) -> frozenset[str]:
    """The innermost `permissions` decides."""
    for leg in reversed(lineage):
        for owner in (leg.job.written, leg.job.document):
            if "permissions" in owner:
                granted = owner["permissions"]
                scopes = {name for name, level in mapping(granted).items() if scalar(level) == "write"}
                return frozenset({"write-all"} if granted == "write-all" else scopes)
    return frozenset()
