"""The outputs of a script that only copies fixed text, or a JSON file of the repository, to GITHUB_OUTPUT."""

import json
import re
from collections.abc import Callable
from typing import Any

from bot.workflows.expressions.values import UNKNOWN

MAX_JSON_BYTES = 100_000

_OUTPUT = re.compile(r"""echo (?:"([\w-]++)=(.*)"|'([\w-]++)=([^']*+)') *+>> *+"?\$\{?GITHUB_OUTPUT\}?"?""")
_ASSIGNMENT = re.compile(r'(\w++)="?(\$\(.*\))"?')
_VARIABLE = re.compile(r"\$\{?(\w++)\}?")
_FIXED = re.compile(r'[^"$`\\]*+')
_FILE = r"(?:\./)?([\w./-]+\.json)"
_AS_ONE_LINE = r"""jq -r?cr? ['"]?\.['"]?"""
_FILE_CONTENT = re.compile(rf"\$\((?:cat {_FILE}(?: \| {_AS_ONE_LINE})?|{_AS_ONE_LINE} (?:< ?)?{_FILE})\)")

Read = Callable[[str], bytes | None]


def script_outputs(script: str, read: Read) -> Any:
    """UNKNOWN as soon as one line does anything else."""
    if "GITHUB_OUTPUT" not in script:
        return UNKNOWN
    variables: dict[str, str | None] = {}
    outputs: dict[str, str | None] = {}
    for line in map(str.strip, script.splitlines()):
        if found := _OUTPUT.fullmatch(line):
            outputs[found[1] or found[3]] = _value(found[2], variables, read) if found[1] else found[4]
        elif found := _ASSIGNMENT.fullmatch(line):
            variables[found[1]] = _value(found[2], variables, read)
        elif line and not line.startswith("#"):
            return UNKNOWN
    return UNKNOWN if None in (*variables.values(), *outputs.values()) else outputs


def _value(written: str, variables: dict[str, str | None], read: Read) -> str | None:
    if _FIXED.fullmatch(written):
        return written
    if found := _VARIABLE.fullmatch(written):
        return variables.get(found[1])
    content = read(found[1] or found[2]) if (found := _FILE_CONTENT.fullmatch(written)) else None
    try:
        return json.dumps(json.loads(content)) if content and len(content) <= MAX_JSON_BYTES else None
    except (ValueError, RecursionError):
        return None
