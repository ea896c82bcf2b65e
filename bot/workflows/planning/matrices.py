"""Expands a job's matrix into its legs, with `include` and `exclude`."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from bot.workflows.documents import line_of, mapping, sequence
from bot.workflows.expressions.evaluator import size_of
from bot.workflows.expressions.functions import children
from bot.workflows.expressions.values import UNKNOWN, OpenObject, all_true, equal, find_key, is_known, to_text
from bot.workflows.planning.scope import ExpressionScope

# GitHub's own limit.
MAX_MATRIX_JOBS = 256
# Before `exclude` takes some away.
MAX_COMBINATIONS = 4096
MAX_SHOWN_VALUES = 50


@dataclass(frozen=True, slots=True)
class MatrixLeg:
    # The `matrix` context. It is None for a job without a matrix.
    values: dict[str, Any] | None = None
    # The keys whose values GitHub adds to the job's name. Those that `include` adds to a combination are not shown.
    shown_keys: tuple[str, ...] = ()
    # False when it stands for any number of legs.
    counted: bool = True
    # Nothing is known of it, not even its keys.
    generated: bool = False


@dataclass(slots=True)
class _Combination:
    own: dict[str, Any]
    added: dict[str, Any] = field(default_factory=dict)
    # An entry of `include` that is not fully known may add more.
    open: bool = False


_GENERATED = MatrixLeg(OpenObject(), counted=False, generated=True)


def matrix_legs(scope: ExpressionScope, job: dict[str, Any]) -> list[MatrixLeg]:
    """There is always at least one."""
    strategy = scope.value(job, "strategy")
    if not is_known(strategy):
        return [_GENERATED]
    matrix, line = mapping(strategy).get("matrix"), line_of(job.get("strategy"), "matrix")
    if matrix is None:
        return [MatrixLeg()]
    if not isinstance(matrix, dict) or not is_known(matrix):
        return [_GENERATED]
    axes = {key: sequence(value) for key, value in matrix.items() if key not in ("include", "exclude")}
    include, exclude = sequence(matrix.get("include")), sequence(matrix.get("exclude"))
    size = math.prod(map(len, axes.values())) if axes else 0
    if size <= MAX_COMBINATIONS:
        if not scope.affords(size * (1 + size_of(matrix) // 8), line):
            return [_GENERATED]
        legs = _expand(axes, include, exclude)
        if len(legs) <= MAX_MATRIX_JOBS:
            return legs or [_GENERATED]
    scope.report(line, f"the matrix gives more than {MAX_MATRIX_JOBS} jobs")
    return [_GENERATED]


def shown_values(value: Any) -> list[str]:
    """What GitHub lists in brackets for these matrix values: each scalar, however deep, unless it is empty."""
    return list(itertools.islice(filter(None, _scalars(value)), MAX_SHOWN_VALUES))


def _scalars(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for entry in children(value):
            yield from _scalars(entry)
    else:
        yield to_text(value)


def _expand(axes: dict[str, list[Any]], include: list[Any], exclude: list[Any]) -> list[MatrixLeg]:
    products = (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()) if axes)
    kept = [_Combination(own) for own in products if not any(rule and _fits(rule, own) for rule in exclude)]
    extra = []
    names = {key.lower() for key in axes}
    for entry in include:
        if not isinstance(entry, dict) or not is_known(entry):
            extra += [] if is_known(entry) else [_GENERATED]
            for combination in kept:
                combination.open = combination.open or not is_known(entry)
        elif not _add_to(kept, entry, names):
            extra.append(MatrixLeg(entry, tuple(entry)))
    certain = all(map(is_known, exclude))
    return [_leg(combination, certain) for combination in kept] + extra


def _add_to(combinations: list[_Combination], entry: dict[str, Any], axes: set[str]) -> bool:
    """Adds an entry of `include` to each combination whose own values it leaves alone. False when none is certain."""
    wanted = {key: value for key, value in entry.items() if key.lower() in axes}
    added = {key: value for key, value in entry.items() if key not in wanted}
    used = False
    for combination in combinations:
        fits = _fits(wanted, combination.own)
        if fits is not False:
            combination.added.update(added if fits else dict.fromkeys(added, UNKNOWN))
        used = used or bool(fits)
    return used


def _leg(combination: _Combination, certain: bool) -> MatrixLeg:
    values = {**combination.own, **combination.added}
    counted = certain and all(map(is_known, combination.own.values()))
    return MatrixLeg(OpenObject(values) if combination.open else values, tuple(combination.own), counted)


def _fits(rule: Any, value: Any) -> bool | None:
    """An object in a rule needs only the keys that it names to match."""
    if isinstance(rule, dict) and isinstance(value, dict):
        return all_true(_fits(entry, value.get(find_key(value, key) or key)) for key, entry in rule.items())
    if isinstance(rule, list) and isinstance(value, list):
        return len(rule) <= len(value) and all_true(map(_fits, rule, value))
    return equal(rule, value)
