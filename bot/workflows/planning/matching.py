"""Finds the legs that a job's shown name may stand for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from bot.workflows.expressions.evaluator import WorkMeter
from bot.workflows.expressions.values import fill_gaps, is_known
from bot.workflows.planned import UNKNOWN_TEXT
from bot.workflows.planning.binding import bind
from bot.workflows.planning.expansion import Expansion
from bot.workflows.planning.matrices import shown_values
from bot.workflows.planning.names import base_name, listed_values, names_its_matrix, tidy, with_values, written_name
from bot.workflows.planning.runs import ExpandedRun
from bot.workflows.planning.tree import JobNode, LegNode

# GitHub cuts a name at about 100 characters, and usually ends it with dots.
SHORTEST_CUT_NAME = 90
# How often one name is compared with a leg.
MAX_COMPARISONS = 50_000

_SEPARATOR = " / "


@dataclass(frozen=True, slots=True)
class _Fit:
    # How many characters of the shown name the definition accounts for.
    score: float
    # The name without the bracketed values, and those of them that the leg does not know.
    base: str = ""
    listed: tuple[str, ...] = ()
    # The leg's whole name, unless it was cut.
    name: str = ""


class NameMatcher:
    def __init__(self, run: ExpandedRun, shown: str) -> None:
        self._run = run
        self._shown = tidy(shown)
        self._may_be_cut = len(shown) >= SHORTEST_CUT_NAME
        self._expansion = Expansion(run.filters)
        self._meter = WorkMeter()
        self._comparisons = 0

    def best(self) -> tuple[float, list[LegNode]]:
        """The score, and the legs that explain the most of the name. Of those, the ones that may run go first."""
        found = list(self._search(self._run.jobs, self._shown))
        if not found or self._comparisons > MAX_COMPARISONS:
            return 0, []
        top = max(score for score, _ in found)
        legs = list(dict.fromkeys(leg for score, leg in found if score == top))
        return top, [leg for leg in legs if leg.runs is not False] or legs

    def _search(self, jobs: list[JobNode], text: str) -> Iterator[tuple[float, LegNode]]:
        parts = text.split(_SEPARATOR)
        for job in jobs:
            for count in range(1, len(parts) + 1) if job.uses else [len(parts)]:
                head, rest = _SEPARATOR.join(parts[:count]), _SEPARATOR.join(parts[count:])
                for leg in job.legs:
                    self._comparisons += 1
                    if self._comparisons > MAX_COMPARISONS:
                        return
                    fit = self._fit(leg, head, is_last=not rest)
                    # A part that was unknown stands for one level of the name, and not for those below it too.
                    if fit and (
                        not job.uses or head.count(_SEPARATOR) <= leg.name.count(_SEPARATOR) or _in_brackets(head)
                    ):
                        yield from self._below(self._bound(leg, fit), fit.score, rest)

    def _below(self, leg: LegNode, score: float, rest: str) -> Iterator[tuple[float, LegNode]]:
        if rest and leg.called:
            yield from ((score + len(_SEPARATOR) + more, leaf) for more, leaf in self._search(leg.called, rest))
        else:
            # A caller that was skipped is shown alone, and stands for every job that it would have called.
            yield from ((score + (len(_SEPARATOR) if rest else 0), leaf) for leaf in leg.leaves())

    def _bound(self, leg: LegNode, fit: _Fit) -> LegNode:
        if is_known(leg.name) or not fit.base:
            return leg
        if (leg, fit) not in self._run.bound_legs:
            self._run.bound_legs[leg, fit] = self._bind(leg, fit)
        return self._run.bound_legs[leg, fit]

    def _bind(self, leg: LegNode, fit: _Fit) -> LegNode:
        matrix, scope = bind(replace(leg, scope=leg.scope.evaluating(meter=self._meter)), fit.base, fit.listed)
        bound = self._expansion.leg(leg.job, matrix, scope)
        gaps = fill_gaps(base_name(leg.job, scope), fit.base) or []
        values = [*(value for value in scope.evaluator.bound.values() if isinstance(value, str)), *gaps, *fit.listed]
        bound.shown_values = tuple(dict.fromkeys(value for value in values if value and is_known(value)))
        bound.name = fit.name or bound.name
        return bound

    def _fit(self, leg: LegNode, text: str, *, is_last: bool) -> _Fit | None:
        if text == leg.name:
            return _Fit(len(text))
        job = leg.job
        written = tidy(written_name(job))
        # Most legs are ruled out by the plain text that their name starts with.
        start = written.partition("${{")[0].rstrip()
        if text[:20] != start[:20] and not text.startswith(start) and not start.startswith(text.rstrip(".…")):
            return None
        base, cut = base_name(job, leg.scope.evaluating(meter=self._meter)), self._cut(text, is_last)
        if is_last and text in (written, written.removeprefix("${{").removesuffix("}}").strip()):
            # A skipped job keeps its name as it is written.
            return _Fit(len(text) - 0.5)
        if cut is not None and "${{" in cut and written.startswith(cut):
            return _Fit(len(cut) - 0.5)
        fit = _whole_fit(leg, base, text)
        return fit if fit or cut is None else _cut_fit(leg, base, cut)

    def _cut(self, text: str, is_last: bool) -> str | None:
        """What is left of the name, if it may have been cut."""
        if self._may_be_cut and text.endswith(("...", "…")):
            return text.removesuffix("...").removesuffix("…")
        return text if is_last and len(self._shown) in range(97, 102) else None


def _in_brackets(text: str) -> bool:
    """Whether the last separator lies inside brackets, where it belongs to a matrix value."""
    before = text.rpartition(_SEPARATOR)[0]
    return before.count("(") > before.count(")")


def _known_length(pattern: str) -> int:
    return len(pattern) - pattern.count(UNKNOWN_TEXT)


def _gaps(pattern: str, text: str) -> list[str] | None:
    tries = (fill_gaps(pattern, padded) for padded in (text, f"{text} ", f" {text}"))
    return next((gaps for gaps in tries if gaps is not None), None)


def _whole_fit(leg: LegNode, base: str, text: str) -> _Fit | None:
    values = [] if names_its_matrix(leg.job) else listed_values(leg.matrix)
    pattern = with_values(base, values)
    if (gaps := _gaps(pattern, text)) is not None:
        own = base.count(UNKNOWN_TEXT)
        listed = tuple(value for gap in gaps[own:] for value in gap.split(", "))
        return _Fit(_known_length(pattern), _filled(base, gaps), listed, text)
    if values and _gaps(base, text) is not None:
        return _Fit(_known_length(base) - 0.5, text)
    # GitHub does not document which values it lists, so a name that lists more or fewer of them still fits.
    if values and text.startswith(f"{base} (") and text.endswith(")"):
        shown, known = set(text[len(base) + 2 : -1].split(", ")), set(shown_values(leg.matrix.values))
        if shown <= known | {value.rstrip("0").rstrip(".") for value in known if "." in value}:
            return _Fit(len(text) - 1)
    return None


def _filled(pattern: str, gaps: list[str]) -> str:
    first, *parts = pattern.split(UNKNOWN_TEXT)
    return (first + "".join(gap + part for gap, part in zip(gaps, parts, strict=False))).strip()


def _cut_fit(leg: LegNode, base: str, kept: str) -> _Fit | None:
    known, gap, _ = leg.name.partition(UNKNOWN_TEXT)
    if known.startswith(kept):
        return _Fit(len(kept))
    if not gap or not kept.startswith(known):
        return None
    if leg.matrix.generated and known == f"{base} (":
        # The last value may have lost its end.
        return _Fit(len(known), base, (*kept[len(known) :].split(", ")[:-1], UNKNOWN_TEXT))
    return _Fit(len(known))
