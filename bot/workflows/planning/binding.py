"""Puts the values in a job's shown name back into a leg whose matrix or inputs were unknown."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from bot.workflows.documents import expressions_under, mapping
from bot.workflows.expressions.syntax import Expression
from bot.workflows.expressions.values import fill_gaps, is_known, to_text
from bot.workflows.planned import UNKNOWN_TEXT
from bot.workflows.planning.contexts import with_entry
from bot.workflows.planning.matrices import MatrixLeg
from bot.workflows.planning.names import tidy, written_name
from bot.workflows.planning.scope import ExpressionScope
from bot.workflows.planning.tree import LegNode

_RUNNER_LABEL = re.compile(
    r"(?:ubuntu|windows|macos)-[\w.-]++|(?:linux|windows|macos)\.[\w.-]++|self-hosted"
    r"|(?=.*(?:gpu|runner|large|nvidia))[a-z0-9]++(?:[._-][a-z0-9]++){2,}"
)
_VERSION = re.compile(r"[0-9]{1,4}(?:\.[0-9]{1,3}){1,3}")
# What a key's name says that its value looks like. Earlier rows go first, and each value is used once.
_SHAPES = (
    (re.compile(r"python|(?:^|[._-])py(?:$|[._-]|ver)"), re.compile(r"3\.[0-9]{1,2}t?")),
    (re.compile(r"image|container|docker"), re.compile(r"[\w./-]++:[\w.-]++")),
    (re.compile(r"compiler|^cc$|^cxx$"), re.compile(r"(?:gcc|g\+\+|clang|msvc|icx|icpx|nvcc|hipcc)[\w.+-]*+")),
    (re.compile(r"gfx|amdgpu|gpu.?(?:arch|target)s?$"), re.compile(r"gfx[\w-]++|sm_?[0-9]++a?")),
    (re.compile(r"(?:cuda|rocm|hip|oneapi|cann|ctk).?ver|^(?:cuda|rocm)$"), _VERSION),
    (
        re.compile(r"backend|device|accelerator|variant|arch.?type"),
        re.compile(r"cpu|cuda|rocm|hip|xpu|sycl|mps|metal|vulkan|opencl|webgpu|npu|hpu|tpu"),
    ),
)


def bind(leg: LegNode, base: str, listed: Sequence[str]) -> tuple[MatrixLeg, ExpressionScope]:
    """`base` is the shown name without the bracketed matrix values, and `listed` holds those."""
    scope = leg.scope
    bound = _from_name(leg, base)
    paths = {node.path: value for node, value in bound.items() if node.path[:1] in (("matrix",), ("inputs",))}
    paths = _from_brackets(leg, listed) | paths
    for (context, *keys), value in paths.items():
        if keys and "*" not in keys:
            scope = scope.having(**{context: with_entry(scope.context(context), tuple(keys), value)})
    values = scope.context("matrix")
    matrix = replace(leg.matrix, values=values) if isinstance(values, dict) else leg.matrix
    return matrix, scope.evaluating(bound=bound)


def _typed(text: str) -> Any:
    return {"true": True, "false": False}.get(text, text)


def _certain_gaps(pattern: str, text: str) -> list[str] | None:
    """None also when the text can be divided in more than one way."""
    forward, backward = fill_gaps(pattern, text), fill_gaps(pattern[::-1], text[::-1])
    return forward if backward is not None and forward == [gap[::-1] for gap in reversed(backward)] else None


def _from_name(leg: LegNode, base: str) -> dict[Expression, Any]:
    pieces = [(to_text(value), node) for value, node in leg.scope.pieces(written_name(leg.job), leg.job.line)]
    pattern = tidy("".join(text for text, _ in pieces))
    # An unknown part at the end may have been empty, and then the space before it is not shown.
    gaps = _certain_gaps(pattern, base) or _certain_gaps(pattern, f"{base} ")
    if not gaps or len(gaps) != sum(text.count(UNKNOWN_TEXT) for text, _ in pieces):
        return {}
    remaining, bound = iter(gaps), {}
    for text, node in pieces:
        first, *parts = text.split(UNKNOWN_TEXT)
        value = first + "".join(next(remaining) + part for part in parts)
        if parts and node and is_known(value):
            bound[node] = _typed(value)
    return bound


def _from_brackets(leg: LegNode, listed: Sequence[str]) -> dict[tuple[str, ...], Any]:
    if not listed:
        return {}
    unknown = [key for key in leg.matrix.shown_keys if not is_known((leg.matrix.values or {})[key])]
    used = {node.path for node in expressions_under(leg.job.written) if node.path[:1] == ("matrix",)}
    scalars = used - {path[:-1] for path in used} - {("matrix",)}
    if not leg.matrix.generated:
        # The keys are written in the file, so the values come in their order.
        if len(listed) == len(unknown) and not any(path[1] in map(str.lower, unknown) for path in used if path[2:]):
            return {("matrix", key): _typed(text) for key, text in zip(unknown, listed, strict=True) if is_known(text)}
        scalars = {path for path in scalars if path[1] in map(str.lower, unknown)}
    if len(scalars) == len(listed) == 1 and is_known(listed[0]):
        return {scalars.pop(): _typed(listed[0])}
    return _by_shape(leg, sorted(scalars), [text for text in listed if is_known(text)])


def _by_shape(leg: LegNode, paths: list[tuple[str, ...]], values: list[str]) -> dict[tuple[str, ...], Any]:
    """The order of a generated matrix is unknown, so a key gets a value only when no other key or value could fit."""
    written = leg.job.written
    settings = [
        written.get("runs-on"),
        *(value for key, value in mapping(written.get("with")).items() if "run" in key.lower()),
    ]
    for_runner = {node.path for node in expressions_under(settings)}
    groups = [([path for path in paths if path in for_runner], _RUNNER_LABEL)]
    groups += [([path for path in paths if key.search(path[-1])], shape) for key, shape in _SHAPES]
    bound: dict[tuple[str, ...], Any] = {}
    for keys, shape in groups:
        fitting = {value for value in values if value not in bound.values() and shape.fullmatch(value[:100])}
        if len(keys) == len(fitting) == 1:
            bound.setdefault(keys[0], fitting.pop())
    return bound
