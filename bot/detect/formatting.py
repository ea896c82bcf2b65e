"""Tells a change of code from one that only lays it out anew."""

import re
from collections import Counter

from bot.detect.conditions import Scope
from bot.detect.outline import ChangedLine, edits_of

_CHAIN_LINK = re.compile(r"#\s*+(?:ifdef\s++(\w++)|(?:el)?if\b\s*+(.*)|endif)")
_DEFINED = re.compile(r"defined\s*+(?:\(\s*+(\w++)\s*+\)|(\w++))")
_TOKEN = re.compile(r"\w++|\S")


def really_changed(code: list[ChangedLine]) -> list[ChangedLine]:
    """Leaves out the lines of which only the spacing, the line breaks or the comment changed."""
    keys = [_identity(line) for line in code]
    balance: Counter[object] = Counter()
    for key, line in zip(keys, code, strict=True):
        balance[key] += 1 if line.added else -1
    edits = edits_of(line for key, line in zip(keys, code, strict=True) if balance[key])
    return [line for edit in edits if not _is_wrapped_anew(edit) for line in edit]


def _identity(line: ChangedLine) -> object:
    """Returns a key for comparing lines.

    #if and #elif compare equal, since adding a branch turns one into the other.
    """
    if line.is_directive and (found := _CHAIN_LINK.fullmatch(line.code)):
        return line.edit, _DEFINED.sub(r"\1\2", f"defined {found[1]}" if found[1] else found[2] or "")
    return line.edit, line.code, line.guard, line.enclosure.scope


def _is_wrapped_anew(edit: list[ChangedLine]) -> bool:
    old, new = ([line for line in edit if line.added == added] for added in (False, True))
    return bool(old and new) and _tokens(old) == _tokens(new)


def _tokens(lines: list[ChangedLine]) -> list[tuple[str, Scope, Scope]]:
    return [(token, line.guard, line.enclosure.scope) for line in lines for token in _TOKEN.findall(line.code)]
