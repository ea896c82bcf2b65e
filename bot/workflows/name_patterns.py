"""Whether a name pattern can match a name that a workflow builds from expressions."""

import re
from itertools import groupby

from bot.workflows.planned import UNKNOWN_TEXT

# One character that only an expression can supply, such as a commit id.
UNKNOWN = "\0"
_ANYTHING = "\1"


def fixed_parts(template: str) -> list[str]:
    """The text around each ${{ }}."""
    first, *rest = template.split("${{")
    return [first, *(part.partition("}}")[2] for part in rest)]


def could_match(pattern: str, template: str) -> bool:
    """Both sides have wildcards, so this asks whether some text fits the two at once."""
    name = re.sub(r"\s+", " ", _ANYTHING.join(fixed_parts(template.lower()))).replace(UNKNOWN_TEXT, _ANYTHING)[:1000]
    # Every position in the name that the pattern read so far can have reached.
    reached = _past_expressions({0}, name)
    for character, run in groupby(pattern.lower()):
        if character == "*":
            reached = set(range(min(reached), len(name) + 1))
            continue
        for _ in run:
            steps = {_step(character, name, position) for position in reached if position < len(name)}
            reached = _past_expressions({step for step in steps if step is not None}, name)
        if not reached:
            return False
    return len(name) in reached


def _step(character: str, name: str, position: int) -> int | None:
    if name[position] == _ANYTHING:
        return position
    return position + 1 if character in ("?", name[position]) else None


def _past_expressions(positions: set[int], name: str) -> set[int]:
    """An expression may give no text at all."""
    for position in sorted(positions):
        while name[position : position + 1] == _ANYTHING:
            position += 1
            positions.add(position)
    return positions
