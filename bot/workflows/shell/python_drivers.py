"""The commands that a Python script may start: the lists and strings in it that begin with a known tool."""

import ast
import re
import warnings
from collections.abc import Iterator
from functools import lru_cache
from threading import Lock

from bot.workflows.planned import UNKNOWN_TEXT
from bot.workflows.shell.command import program_name

# fmt: off
_TOOLS = frozenset({
    "cmake", "ctest", "make", "ninja", "meson", "bazel", "cargo", "pytest", "python", "pip", "uv", "nvcc", "hipcc",
    "twine", "docker", "gh", "git", "aws", "curl", "torchrun", "sbatch", "srun",
})
# fmt: on
_TEST_RUNNERS = {"pytest.main": ("pytest",), "unittest.main": ("python", "-m", "unittest")}
_MAY_START = re.compile(
    rf"""["'](?:{"|".join(_TOOLS)})3?["' ]|sys\.executable|test\.main|\[\s*+(?:cmake|ctest|python)"""
)
_STARTERS = ("run", "system", "check_call", "check_output", "call", "Popen")
# The warning filters belong to the whole process, and two threads would restore each other's.
_PARSING = Lock()


@lru_cache(256)
def driver_commands(source: str) -> tuple[tuple[int, tuple[str, ...]], ...] | None:
    """Each command's line and words. None when the script does not parse."""
    if not _MAY_START.search(source):
        return ()
    try:
        with _PARSING, warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return tuple(sorted(found for node in ast.walk(tree) for found in _commands_in(node)))


def _commands_in(node: ast.AST) -> Iterator[tuple[int, tuple[str, ...]]]:
    if isinstance(node, ast.List) and len(node.elts) > 1:
        words = tuple(map(_text, node.elts))
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        name = f"{getattr(node.func.value, 'id', '')}.{node.func.attr}"
        started = node.args and node.func.attr in _STARTERS
        words = _TEST_RUNNERS.get(name) or (tuple(_text(node.args[0]).split()) if started else ())
    else:
        return
    # A list of tools to look for is no command.
    if words and program_name(words[0]) in _TOOLS and not _TOOLS.issuperset(words[1:2] or "?"):
        yield node.lineno, words


def _text(node: ast.AST) -> str:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    if isinstance(node, ast.JoinedStr):
        return "".join(map(_text, node.values))
    name = str(getattr(node, "attr", "") or getattr(node, "id", "")).lower()
    if name == "executable":
        return "python"
    return tool if (tool := name.partition("_")[0]) in ("cmake", "ctest", "python") else UNKNOWN_TEXT
