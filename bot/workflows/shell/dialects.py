"""Rewrites PowerShell, cmd and Dockerfiles as Bash, line for line and only roughly."""

import re
from collections.abc import Iterator

from bot.workflows.planned import UNKNOWN_TEXT

_UNKNOWN_IF = f"if [[ {UNKNOWN_TEXT} ]]; then :;"
_POWERSHELL_SET = re.compile(r"\$(env:)?(\w+)\s*+(\+?)=\s*+(.*)", re.I)
_CMD_SET = re.compile(r'set\s++"?(\w+)=([^"]*)', re.I)
_BLOCK_WORD = re.compile(r"(?:if|else|elseif|foreach|for|while|switch|catch|function|param|rem|goto)\b|[:@\[]", re.I)
_BLOCK_START = re.compile(r"(?:try|finally|&)\s*+\{", re.I)
_POWERSHELL_HEADING = re.compile(r"[} ]*+(?:(?:if|elseif|foreach|for|while)\b.*?\)|else|catch) *+\{", re.I)
_CMD_HEADING = re.compile(
    r"for .*? do |if (?:/i )?(?:not )?(?:(?:exist|defined|errorlevel) \S++|\S++(?: == \S++)?) ", re.I
)
_LONGEST_HEADING = 300
_QUOTED = re.compile(r"\"[^\"]*\"|'[^']*'")
_NOT_BASH = re.compile(r"(\"[^\"]*\"|'[^']*'|\$\{\w+\})|[(){}`'\"]")


def windows_as_bash(text: str, *, cmd: bool) -> str:
    """The commands inside any block count as possible, since its condition is not read."""
    opener, closer, continued = "()^" if cmd else "{}`"
    lines = []
    depth = 0
    for line in _without_passages(_logical_lines(text, continued)):
        line = line.removeprefix("@") if cmd else line.replace('`"', "")
        bare = _QUOTED.sub("", line).partition("#")[0]
        is_block = _BLOCK_WORD.match(line.lstrip(closer + " "))
        command = _windows_command(_block_body(line, cmd=cmd) if is_block else line, cmd=cmd)
        lines.append(f"{_UNKNOWN_IF} {command}; fi" if (depth or is_block) and command else command)
        depth = max(depth + bare.count(opener) - bare.count(closer) - bool(_BLOCK_START.search(bare)), 0)
    return "\n".join(lines)


def _without_passages(lines: list[str]) -> Iterator[str]:
    """Empties the lines inside PowerShell's block comments and here-strings."""
    end = ""
    for line in lines:
        if end:
            end = "" if end in line else end
            yield ""
        elif line.startswith("<#"):
            end = "" if "#>" in line else "#>"
            yield ""
        else:
            end = line[:-3:-1] if line.endswith(('@"', "@'")) else ""
            yield line[:-2] if end else line


def _block_body(line: str, *, cmd: bool) -> str:
    """The command that an `if` or a loop has on its own line."""
    found = (_CMD_HEADING if cmd else _POWERSHELL_HEADING).match(line[:_LONGEST_HEADING])
    body = line[found.end() :].strip() if found else ""
    return "" if _BLOCK_WORD.match(body) else body


def _windows_command(line: str, *, cmd: bool) -> str:
    # PowerShell runs a quoted name only after an &.
    if not cmd and line.lstrip().startswith(("'", '"')):
        return ""
    line = _BLOCK_START.sub("", line.replace("\\$", "$").replace("\\", "/")).removeprefix("& ").strip()
    if line.startswith("#") or line.lower().startswith(("exit", "return", "throw", "write-")):
        return ""
    if cmd:
        line = re.sub(r"%(\w+)%", r"${\1}", line)
        if found := _CMD_SET.match(line):
            return f'export {found[1]}="{found[2]}"'
    elif found := _POWERSHELL_SET.match(line):
        value = found[4].rstrip(";")
        if value[:1].isalpha() and " " in value and not _BLOCK_WORD.match(value):
            return f"{found[2]}={UNKNOWN_TEXT}; {_as_words(value) or ':'}"
        value = value if _QUOTED.fullmatch(value) or value.isalnum() else UNKNOWN_TEXT
        line = f"{'export ' if found[1] else ''}{found[2]}{found[3]}={value}"
    return _as_words(line)


def _as_words(line: str) -> str:
    line = re.sub(r"\$\{?env:(\w+)\}?", r"${\1}", line.partition(" #")[0], flags=re.I)
    return _NOT_BASH.sub(lambda found: found[1] or " ", line).replace("$(", "(").replace("<", " ").strip(" ;|&")


def dockerfile_as_bash(text: str) -> str:
    """Empty when the image does not take in the repository, since it then only holds tools."""
    lines = []
    takes_sources = False
    for line in _logical_lines(text, "\\"):
        instruction, _, rest = line.partition(" ")
        words = [word for word in rest.split() if not word.startswith("--")]
        takes_sources |= instruction in ("COPY", "ADD") and words[:1] in (["."], ["./"]) and "--from" not in rest
        name, equals, default = rest.partition("=")
        rewritten = {
            "RUN": re.sub(r"^(?:\s*--\S+)+", "", rest),
            "ENV": f"export {rest}" if equals else "",
            "ARG": f"export {name}=${{{name}:-{default}}}" if equals and name.isidentifier() else "",
            "FROM": f"docker pull {' '.join(words[:1])}",
        }
        lines.append(rewritten.get(instruction, ""))
    return "\n".join(lines) if takes_sources else ""


def _logical_lines(text: str, continued: str) -> list[str]:
    """Joins continued lines, and leaves empty ones in their place so that line numbers hold."""
    lines: list[str] = []
    pieces: list[str] = []
    for line in map(str.strip, text.splitlines()):
        pieces.append(line.removesuffix(continued))
        if not line.endswith(continued):
            lines += [" ".join(pieces), *[""] * (len(pieces) - 1)]
            pieces = []
    return [*lines, " ".join(pieces)]
