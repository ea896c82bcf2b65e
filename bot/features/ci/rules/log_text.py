"""The bytes of a log as lines: without colours, timestamps and the prefixes that launchers add."""

import re

_ESCAPES = re.compile(rb"\x1b(?:\[[0-?]{0,40}[ -/]?[@-~]|\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\)|\([A-Z])?")
_TIMESTAMPS = re.compile(rb"\n\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?Z ?")
_BYTE_ORDER_MARK = "\ufeff".encode()
_PREFIX = re.compile(
    rb"""(?: \ {0,8} (?:
        \[?(?:\d{4}[-/]\d\d[-/]\d\d[T\ ])?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?Z?\]?:?  # a time
      | \[(?:rank\ ?|default|gw)?\d{1,6}(?:,\d{1,6})?\](?:<std(?:out|err)>)?:?   # a rank
      | \([\w.:\ -]{0,60}pid=\d{1,9}(?:,\ ip=[\d.]{7,15})?\)                     # a worker of Ray or vLLM
      | \#\d{1,4}\ \d{1,6}\.\d{1,3}(?=\ |$)                                      # a step of docker build
      | \d{1,5}:(?=\ |$)                                                         # a test of CTest, a task of Slurm
      | \d{1,3}>                                                                 # a project of MSBuild
      | [\w.-]{1,60}[-_]\d{1,3}\ {1,30}\|                                        # a service of docker compose
      | E(?=\ \ )                                                                # pytest's explanation
    )\ ?){1,4}""",
    re.VERBOSE,
)


def clean(raw: bytes) -> bytes:
    """Valid UTF-8 in whole lines, without colour codes or timestamps. Dropping NULs makes UTF-16 readable too."""
    text = b"\n" + raw.replace(b"\x00", b"")
    if not text.isascii():
        text = text.removeprefix(b"\n\xff\xfe").decode(errors="replace").encode().replace(_BYTE_ORDER_MARK, b"")
        text = text if text.startswith(b"\n") else b"\n" + text
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\x1b" in text:
        text = _ESCAPES.sub(b"", text)
    text = _TIMESTAMPS.sub(b"\n", text)[1:]
    return text if text.endswith(b"\n") else text + b"\n"


def without_prefix(line: bytes) -> bytes:
    found = _PREFIX.match(line)
    return line[found.end() :] if found else line


def lines_after(following: bytes, most: int, *, indented: bool) -> list[str]:
    """The whole lines that carry a message on. They end at a line of the runner's, or at one that is not indented."""
    lines: list[str] = []
    for line in map(without_prefix, following.split(b"\n")[:-1]):
        if not line.strip():
            continue
        if len(lines) == most or line.startswith(b"##[") or (indented and not re.match(rb"\t|.{0,38}  ", line)):
            break
        lines.append(" ".join(line.decode(errors="replace").split()))
    return lines


def lines_before(preceding: bytes) -> list[bytes]:
    """The whole lines with words in them since the runner's last line, nearest first."""
    lines = []
    for line in map(without_prefix, reversed(preceding.split(b"\n")[1:])):
        if line.startswith(b"##["):
            break
        if re.search(rb"\w", line):
            lines.append(line.rstrip())
    return lines
