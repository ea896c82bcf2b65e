"""Expands a workflow for one event into a tree: its jobs, their matrix legs, and the workflows that those call."""

import graphlib
from dataclasses import dataclass, field, replace
from typing import Any

from bot.config.problems import quoted
from bot.workflows.documents import declared_inputs, line_of, mapping, scalar, triggers_of, words
from bot.workflows.expressions.values import UNKNOWN, all_true, any_true, is_known, to_text
from bot.workflows.planned import Obstacle
from bot.workflows.planning.changed_files import ChangeFilters
from bot.workflows.planning.contexts import typed_inputs
from bot.workflows.planning.leaves import plan_steps
from bot.workflows.planning.matrices import MatrixLeg, matrix_legs
from bot.workflows.planning.names import leg_name
from bot.workflows.planning.scope import ExpressionScope
from bot.workflows.planning.steps import home_paths
from bot.workflows.planning.tree import JobNode, LegNode

# GitHub's own limit, counting the top workflow.
MAX_CALL_DEPTH = 10
# In one run, counting those that only call another workflow.
MAX_PLANNED_JOBS = 5000


@dataclass(frozen=True, slots=True)
class _Outcome:
    """What the jobs that need a job can see of it."""

    result: Any = UNKNOWN
    outputs: Any = UNKNOWN
    # It ran, and so did every job before it. A skipped job makes success() false all the way down.
    succeeded: bool | None = None
    # The files behind its outputs.
    files: frozenset[str] = frozenset()


@dataclass(slots=True)
class Expansion:
    filters: ChangeFilters
    # Take it that any job or step may fail, where otherwise they all succeed.
    any_outcome: bool = False
    _legs: int = field(default=0, init=False)

    def jobs(
        self, document: dict[str, Any], scope: ExpressionScope, caller: LegNode | None = None
    ) -> tuple[list[JobNode], Any]:
        """The workflow's jobs in the order of the file, and the `jobs` context for its outputs."""
        written = {name: mapping(job) for name, job in mapping(document.get("jobs")).items()}
        ids = {name.lower(): name for name in written}
        needs = {name: [ids.get(one.lower(), one) for one in words(job.get("needs"))] for name, job in written.items()}
        needed = {one for names in needs.values() for one in names}
        nodes: dict[str, JobNode] = {}
        outcomes: dict[str, _Outcome] = {}
        for name in _in_order(needs, scope, line_of(document, "jobs")):
            before = {one: outcomes.get(one, _Outcome()) for one in needs[name]}
            node = nodes[name] = self._job(name, document, scope, before, caller)
            if name in needed or caller:
                outcomes[name] = self._outcome(node)
        return [nodes[name] for name in written], _context(outcomes)

    def _job(
        self,
        name: str,
        document: dict[str, Any],
        scope: ExpressionScope,
        before: dict[str, _Outcome],
        caller: LegNode | None,
    ) -> JobNode:
        written = mapping(document["jobs"][name])
        succeeded = all_true(outcome.succeeded for outcome in before.values())
        status = {"success": succeeded, "always": True}
        if not self.any_outcome:
            status.update(failure=False, cancelled=False)
        scope = scope.having(needs=_context(before)).evaluating(status=status)
        node = JobNode(name, written, document, scope, caller, tuple(before), scope.condition(written))
        node.fed_by = frozenset().union(*(outcome.files for outcome in before.values()))
        if node.passes is False:
            node.blocker = _blocker(node, before)
        for matrix in matrix_legs(scope, written):
            node.legs.append(self.leg(node, matrix, scope.having(matrix=matrix.values)))
            if self._legs > MAX_PLANNED_JOBS or not scope.affords(20, node.line):
                scope.report(node.line, f"the workflow has more than {MAX_PLANNED_JOBS:,} jobs")
                unknown = MatrixLeg(None, counted=False, generated=True)
                node.legs = [self.leg(node, unknown, scope.having(matrix=UNKNOWN))]
                break
        return node

    def leg(self, node: JobNode, matrix: MatrixLeg, scope: ExpressionScope) -> LegNode:
        self._legs += 1
        leg = LegNode(node, matrix, scope, leg_name(node, matrix, scope))
        if node.uses:
            leg.inputs = mapping(scope.value(node.written, "with"))
            self._call(leg)
        return leg

    def _call(self, leg: LegNode) -> None:
        found = self._called_file(leg)
        if found is None:
            return
        path, document = found
        scope = replace(leg.scope, file=path).evaluating(bound={}).having(matrix=None, needs={}, inputs={})
        declared = declared_inputs(document, "workflow_call")
        filled = {name: {**one, "default": scope.value(one, "default")} for name, one in declared.items()}
        leg.inputs = typed_inputs(filled, leg.inputs)
        scope = scope.having(inputs=leg.inputs)
        leg.called, jobs = self.jobs(document, scope, leg)
        outputs = mapping(mapping(triggers_of(document).get("workflow_call")).get("outputs"))
        scope = scope.having(jobs=jobs)
        leg.outputs = {name: scope.text(mapping(one), "value") for name, one in outputs.items()}

    def _called_file(self, leg: LegNode) -> tuple[str, dict[str, Any]] | None:
        scope, uses, line = leg.scope, leg.job.uses, line_of(leg.job.written, "uses")
        callers = [one.scope.file for one in leg.lineage]
        local = uses.startswith("./")
        path = uses[2:].partition("@")[0] if local else next(iter(home_paths(uses, scope)), "")
        document = scope.sources.document(path) if path else None
        if not local and not is_known(scope.context("github")["repository"]):
            # Without the repository's name, only a file that could take this very call is taken to be the one meant.
            names = {name.lower() for name in declared_inputs(document or {}, "workflow_call")}
            callable_here = "workflow_call" in triggers_of(document or {}) and path not in callers
            if not callable_here or not names.issuperset(map(str.lower, leg.inputs)):
                return None
        if document is None or not mapping(document.get("jobs")):
            if local:
                scope.report(line, f"the called workflow {quoted(uses)} is missing or unreadable")
        elif path in callers or len(callers) >= MAX_CALL_DEPTH:
            scope.report(line, f"workflows call each other in a loop, or more than {MAX_CALL_DEPTH} deep")
        elif self._legs <= MAX_PLANNED_JOBS and not scope.evaluator.meter.exhausted:
            return path, document
        return None

    def _outcome(self, node: JobNode) -> _Outcome:
        ran = all_true((node.passes, any_true(leg.does_anything for leg in node.legs)))
        if ran is False:
            return _Outcome("skipped", {}, False)
        sure = ran and not self.any_outcome
        succeeded = all_true((sure or None, node.scope.evaluator.status["success"]))
        # Each leg overwrites the outputs of the others, in an order that is not fixed.
        outputs = self._outputs(node.legs[0]) if ran and len(node.legs) == 1 else UNKNOWN
        files = node.fed_by.union(*(leaf.output_files for leg in node.legs for leaf in leg.leaves()))
        return _Outcome("success" if sure else UNKNOWN, outputs, succeeded, files)

    def _outputs(self, leg: LegNode) -> Any:
        if leg.job.uses:
            return leg.outputs
        if not leg.job.written.get("outputs"):
            return {}
        body, scope = plan_steps(leg, leg.scope, self.filters, self.any_outcome)
        leg.output_files = body.files
        return scope.texts(leg.job.written, "outputs")


def _context(outcomes: dict[str, _Outcome]) -> dict[str, Any]:
    return {name: {"result": outcome.result, "outputs": outcome.outputs} for name, outcome in outcomes.items()}


def _blocker(node: JobNode, before: dict[str, _Outcome]) -> Obstacle:
    """The job's own condition, unless the job would run if those that it needs had."""
    skipped = [name for name, outcome in before.items() if outcome.succeeded is False]
    hopeful = node.scope.having(needs=UNKNOWN).evaluating(status={**node.scope.evaluator.status, "success": True})
    if skipped and hopeful.condition(node.written) is not False:
        return Obstacle("needs", tuple(skipped), node.scope.file, line_of(node.written, "needs"))
    written = " ".join(to_text(node.written.get("if")).split())
    return Obstacle("condition", (written,), node.scope.file, line_of(node.written, "if"))


def _in_order(needs: dict[str, list[str]], scope: ExpressionScope, line: int) -> list[str]:
    """Each job after those that it needs."""
    for name, needed in needs.items():
        for missing in (one for one in needed if one not in needs):
            scope.report(line, f"the job {quoted(name)} needs {quoted(missing)}, which is not a job")
    try:
        return [name for name in graphlib.TopologicalSorter(needs).static_order() if name in needs]
    except graphlib.CycleError as error:
        scope.report(line, f"jobs need each other in a loop, through {quoted(scalar(error.args[1][0]))}")
        return list(needs)
