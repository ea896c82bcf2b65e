"""Blanks out comments and keeps every line in its place."""

import re

from bot.detect.filekinds import Language

# Closing marks are optional, so that an unclosed string or comment is scanned once and the time stays linear.
_DOUBLE = r'"(?:[^"\\\n]++|\\.)*+"?'
_SINGLE = r"'(?:[^'\\\n]++|\\.)*+'?"
_TRIPLE = r'"""(?:[^"\\]++|\\.|"(?!""))*+(?:""")?' + r"|'''(?:[^'\\]++|\\.|'(?!''))*+(?:''')?"


def _pattern(code: str, comment: str) -> re.Pattern[str]:
    """Matches a stretch of code and the comment after it. Comment marks inside strings count as code."""
    return re.compile(f"((?:{code})*+)({comment}|\\Z)", re.S)


_HASH_AFTER_SPACE = _pattern(r"[^#]++|(?<=\S)#", r"#[^\n]*+")
_PATTERNS: dict[Language, re.Pattern[str]] = {
    "c": _pattern(rf"""[^/"']++|'(?:\\?"')?|{_DOUBLE}|/(?![/*])""", r"//[^\n]*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?"),
    "cmake": _pattern(rf'[^#"]++|{_DOUBLE}', r"#[^\n]*+"),
    "python": _pattern(rf"""[^#"']++|(?!"{{3}}|'{{3}})(?:{_DOUBLE}|{_SINGLE})""", rf"#[^\n]*+|{_TRIPLE}"),
    "make": _HASH_AFTER_SPACE,
    "yaml": _HASH_AFTER_SPACE,
    "script": _HASH_AFTER_SPACE,
}
# An excerpt may start inside a block comment.
_COMMENT_TAIL = re.compile(r"(?:[ \t]*+\*(?:[ \t][^\n]*+)?\n)*+(?:[ \t]*+\*/)?")


def without_comments(lines: list[str], language: Language) -> list[str]:
    pattern = _PATTERNS.get(language)
    if not pattern or not lines:
        return lines
    text = "\n".join(lines) + "\n"
    if language == "c" and (tail := _COMMENT_TAIL.match(text)):
        text = "\n" * tail[0].count("\n") + text[tail.end() :]
    return pattern.sub(_blank, text).split("\n")[: len(lines)]


def _blank(found: re.Match[str]) -> str:
    if found[2].startswith(('"', "'")) and not _is_docstring(found):
        return found[0]
    return found[1] + "\n" * found[2].count("\n")


def _is_docstring(found: re.Match[str]) -> bool:
    """Whether the string is a whole statement. Other strings are kept, because they may hold kernel source."""
    before = found.string[max(0, found.start(2) - 200) : found.start(2)].removesuffix("r").rstrip(" \t")
    return not before or (before.endswith("\n") and not before.rstrip().endswith(("(", ",", "=", "\\", "[", "+")))
