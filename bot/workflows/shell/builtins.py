"""The commands that the shell runs itself, and the small tools whose output scripts use to find their files."""

import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Literal, cast

from bot.workflows.planned import UNKNOWN_TEXT, WORKSPACE
from bot.workflows.shell.flow import LeftEarly, ScriptWalker, Truth

_Builtin = Callable[[ScriptWalker, Sequence[str]], Truth]
_SYSTEMS = {"Linux": "Linux", "macOS": "Darwin"}


def _operands(words: Sequence[str]) -> list[str]:
    return [word for word in words[1:] if not word.startswith("-")]


def _leave(shell: ScriptWalker, words: Sequence[str]) -> Truth:
    code = "".join(words[1:2]) if words[0] in ("exit", "return") else "0"
    status = code == "0" if code.isdecimal() else None
    if status is not True:
        shell.note_failing_exit()
    # A script that surely failed could never pass, so the reader has missed a variable and reads on.
    if words[0] == "exit" and status is False and shell.surely:
        return None
    raise LeftEarly(cast(Literal["exit", "return", "break", "continue"], words[0]), status)


def _fail(shell: ScriptWalker, _: Sequence[str]) -> Truth:
    shell.note_failing_exit()
    return False


def _change_folder(shell: ScriptWalker, words: Sequence[str]) -> Truth:
    state = shell.state
    if words[0] == "popd" or words[1:] == ["-"]:
        state.folder, state.earlier_folders = "".join(state.earlier_folders[-1:]), state.earlier_folders[:-1]
        return True
    if words[0] == "pushd" or not state.earlier_folders:
        state.earlier_folders = (*state.earlier_folders[-20:], state.folder)
    state.folder = within(state.folder, "".join(_operands(words)[:1]))[:300]
    return True


def within(folder: str, path: str) -> str:
    """The path from the repository's root. A path that starts with something unknown is taken to start there."""
    path = path.replace(WORKSPACE, UNKNOWN_TEXT)
    if path.startswith(("/opt/", "/usr/")):
        return path
    if UNKNOWN_TEXT in path or path.startswith(("/", "~")):
        folder, path = "", path.rpartition(UNKNOWN_TEXT)[2].lstrip("/")
    joined = posixpath.normpath(posixpath.join(folder, path))
    return "" if joined == "." else joined


def _shift(shell: ScriptWalker, words: Sequence[str]) -> Truth:
    count = "".join(words[1:2]) or "1"
    known = count.isdecimal() and len(count) < 4
    shell.state.arguments = shell.state.arguments[int(count) :] if known else (UNKNOWN_TEXT,)
    return True


def _set(shell: ScriptWalker, words: Sequence[str]) -> Truth:
    if "--" in words[1:2]:
        shell.state.arguments = tuple(words[2:])
        return True
    for word, after in pairwise((*words[1:], "")):
        if word[:1] in ("-", "+"):
            for option in {"errexit" if "e" in word else "", after if word.endswith("o") else ""} - {""}:
                shell.state.switch(option, on=word[0] == "-")
    return True


def _unset(shell: ScriptWalker, words: Sequence[str]) -> Truth:
    for name in _operands(words):
        shell.state.unset(name)
    return True


def _read(shell: ScriptWalker, words: Sequence[str]) -> Truth:
    for name in _operands(words):
        shell.state.assign(name, UNKNOWN_TEXT)
    return None


def _printing(text_of: Callable[[ScriptWalker, Sequence[str]], str], status: Truth = True) -> _Builtin:
    def run(shell: ScriptWalker, words: Sequence[str]) -> Truth:
        shell.output += [text_of(shell, words)] if shell.capturing else []
        return status

    return run


def _echo(_: ScriptWalker, words: Sequence[str]) -> str:
    return " ".join(words[2:] if re.fullmatch("-[neE]+", "".join(words[1:2])) else words[1:])


def _uname(shell: ScriptWalker, words: Sequence[str]) -> str:
    system = _SYSTEMS.get(str(shell.state.get("RUNNER_OS")), UNKNOWN_TEXT)
    return system if set(words[1:]) <= {"-s"} else UNKNOWN_TEXT


def _translate(shell: ScriptWalker, words: Sequence[str]) -> str:
    match words[1:]:
        case ["[:upper:]" | "A-Z", "[:lower:]" | "a-z"]:
            return shell.piped.lower()
        case [old, new] if len(old) == len(new) == 1:
            return shell.piped.replace(old, new)
    return UNKNOWN_TEXT


def _full_path(shell: ScriptWalker, words: Sequence[str]) -> str:
    return f"{UNKNOWN_TEXT}/{within(shell.state.folder, ''.join(_operands(words)[-1:]))}".rstrip("/")


BUILTINS: Mapping[str, _Builtin] = {
    **dict.fromkeys(("exit", "return", "break", "continue"), _leave),
    **dict.fromkeys(("cd", "pushd", "popd"), _change_folder),
    **dict.fromkeys(("read", "mapfile", "readarray", "getopts"), _read),
    **dict.fromkeys(("true", ":", "shopt", "trap", "ulimit", "umask", "wait", "alias"), lambda *_: True),
    **dict.fromkeys(("pwd", "realpath", "readlink"), _printing(_full_path)),
    **dict.fromkeys(("printf", "type", "hash", "let"), _printing(lambda *_: UNKNOWN_TEXT, None)),
    **dict.fromkeys(("which", "command"), _printing(lambda _, words: f"{UNKNOWN_TEXT}/{words[-1]}", None)),
    "false": _fail,
    "shift": _shift,
    "set": _set,
    "unset": _unset,
    "echo": _printing(_echo),
    "tr": _printing(_translate),
    "uname": _printing(_uname),
    "dirname": _printing(
        lambda _, words: posixpath.dirname(words[-1]) or (UNKNOWN_TEXT if UNKNOWN_TEXT in words[-1] else ".")
    ),
    "basename": _printing(lambda _, words: posixpath.basename(words[-1]) if len(words) == 2 else UNKNOWN_TEXT),
}
