"""Tells a change of code from one that only lays it out anew."""

import re
from collections import Counter

from bot.detect.conditions import Scope
from bot.detect.outline import ChangedLine, edits_of

_CHAIN_LINK = re.compile(r"#\s*+(?:ifdef\s++(\w++)|(?:el)?if\b\s*+(.*)|endif)")
_DEFINED = re.compile(r"defined\s*+(?:\(\s*+(\w++)\s*+\)|(\w++))")
_TOKEN = re.compile(r"(\s*+)(\w++|\S)")


def really_changed(code: list[ChangedLine]) -> list[ChangedLine]:
    """Leaves out the lines of which only the indentation, the line breaks or the comment changed."""
    keys = [_identity(line) for line in code]
    balance: Counter[object] = Counter()
    for key, line in zip(keys, code, strict=True):
        balance[key] += 1 if line.added else -1
    edits = edits_of(line for key, line in zip(keys, code, strict=True) if balance[key])
    return [line for edit in edits if not _is_wrapped_anew(edit) for line in edit]


def is_tidying(patch: str | None) -> bool:
    """Whether only blank lines and the spaces at the ends of lines changed."""
    lines = [line.rstrip() for line in (patch or "").split("\n")]
    old, new = ([line[1:] for line in lines if line[1:] and line[0] in (side, " ")] for side in "-+")
    return bool(patch) and old == new


def _identity(line: ChangedLine) -> object:
    """Returns a key for comparing lines.

    #if and #elif compare equal, since adding a branch turns one into the other.
    """
    if line.is_directive and (found := _CHAIN_LINK.fullmatch(line.code)):
        return line.edit, _DEFINED.sub(r"\1\2", f"defined {found[1]}" if found[1] else found[2] or "")
    return line.edit, line.code, line.guard, line.enclosure.scope


def _is_wrapped_anew(edit: list[ChangedLine]) -> bool:
    """A line break may stand for any gap. Other spaces must stay, since they matter in a string or a shell."""
    sides = [[line for line in edit if line.added == added] for added in (False, True)]
    if not all(sides):
        return False
    (old_gaps, old), (new_gaps, new) = map(_tokens, sides)
    return old == new and all(len(set(pair)) == 1 or None in pair for pair in zip(old_gaps, new_gaps, strict=True))


def _tokens(lines: list[ChangedLine]) -> tuple[list[str | None], list[tuple[str, Scope, Scope]]]:
    """The gap before each token, which is None at the start of a line, and the tokens with their conditions."""
    found = [(line, token) for line in lines for token in _TOKEN.finditer(line.code)]
    gaps = [token[1] if token.start() else None for _, token in found]
    return gaps, [(token[2], line.guard, line.enclosure.scope) for line, token in found]
