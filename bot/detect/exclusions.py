"""Code that a change newly compiles out, or skips, on a backend."""

from collections.abc import Iterator

from bot.detect.conditions import MANY_BACKENDS
from bot.detect.directives import Conditional
from bot.detect.outline import ChangedLine, Passage
from bot.model.detection import Exclusion


def exclusions(path: str, lines: list[ChangedLine]) -> list[Exclusion]:
    by_line = {(line.passage, line.number - line.passage.start): line for line in lines}
    found = [
        (by_line[passage, index], backend)
        for passage in dict.fromkeys(line.passage for line in lines if line.is_directive)
        for conditional in passage.directives.conditionals
        for index, backend in _left_out(conditional, passage)
        if (passage, index) in by_line
    ]
    for line in lines:
        if line.code.startswith("@"):
            scope = line.passage.indentation.decorator_at(line.number - line.passage.start)
            found += ((line, backend) for backend in sorted(scope.excluded))
    before = {(line.edit, backend) for line, backend in found if not line.added}
    new = (
        Exclusion(backend, path, line.number)
        for line, backend in found
        if line.added and (line.edit, backend) not in before
    )
    return sorted(set(new), key=lambda exclusion: (exclusion.line, exclusion.backend))


def _left_out(conditional: Conditional, passage: Passage) -> Iterator[tuple[int, str]]:
    """Yields the line and the backend when every branch that holds code excludes that backend."""
    ends = [*(branch.first for branch in conditional.branches[1:]), conditional.end or len(passage.code)]
    filled = [
        branch
        for branch, end in zip(conditional.branches, ends, strict=True)
        if any(passage.code[index].strip() for index in range(branch.last + 1, end))
    ]
    if not filled:
        return
    left_out = frozenset.intersection(*(branch.scope.excluded for branch in filled)) - conditional.outer.excluded
    for backend in left_out if len(left_out) < MANY_BACKENDS else ():
        yield conditional.branches[0].first, backend
