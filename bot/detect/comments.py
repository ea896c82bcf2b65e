"""Blanks out comments and keeps every line in its place."""

import re

from bot.detect.filekinds import Language

# Strings are matched too, so that a comment mark inside one is left alone. Every closing mark is optional: an
# unclosed string or comment is then read once, not again from each later position.
_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_SINGLE = r"'(?:[^'\\\n]++|\\.)*+'?"
_TRIPLE = r'"""(?:[^"\\]++|\\.|"(?!""))*+(?:""")?' + r"|'''(?:[^'\\]++|\\.|'(?!''))*+(?:''')?"
_HASH = r"#(?<![^\s]#)[^\n]*"

_PATTERNS: dict[Language, re.Pattern[str]] = {
    "c": re.compile(rf"//[^\n]*|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?|'\\?\"'|{_STRING}", re.S),
    "cmake": re.compile(rf"#[^\n]*|{_STRING}", re.S),
    "python": re.compile(rf"#[^\n]*|{_TRIPLE}|{_STRING}|{_SINGLE}", re.S),
    "make": re.compile(_HASH),
    "yaml": re.compile(_HASH),
    "script": re.compile(_HASH),
}
# An excerpt may start inside a block comment.
_COMMENT_TAIL = re.compile(r"(?:[ \t]*\*(?:[ \t][^\n]*)?\n)*+(?:[ \t]*\*/)?")


def without_comments(lines: list[str], language: Language) -> list[str]:
    pattern = _PATTERNS.get(language)
    if not pattern or not lines:
        return lines
    text = "\n".join(lines) + "\n"
    if language == "c" and (tail := _COMMENT_TAIL.match(text)):
        text = "\n" * tail[0].count("\n") + text[tail.end() :]
    return pattern.sub(_blank, text).split("\n")[: len(lines)]


def _blank(found: re.Match[str]) -> str:
    text = found[0]
    if text[0] in "/#" or (text.startswith(('"""', "'''")) and _is_docstring(found)):
        return "\n" * text.count("\n")
    return text


def _is_docstring(found: re.Match[str]) -> bool:
    """A string that is a statement of its own. Others may hold kernels."""
    before = found.string[max(0, found.start() - 200) : found.start()].removesuffix("r").rstrip(" \t")
    return not before or (before.endswith("\n") and not before.rstrip().endswith(("(", ",", "=", "\\", "[", "+")))
