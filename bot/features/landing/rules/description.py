"""A pull request's description, made fit for a commit message."""

import re
import unicodedata

from markdown_it import MarkdownIt

MAX_BODY_CHARS = 65_536
_MARKDOWN = MarkdownIt("commonmark").disable("inline")
_CODE_SPAN = r"(?<!`)(`{1,10})(?!`)[^\n]{0,500}?(?<!`)\1(?!`)"
_COMMENT = re.compile(_CODE_SPAN + r"|<!--.*?(?:-->|\Z)", re.DOTALL)
_MENTION = re.compile(_CODE_SPAN + r"|(?<![\w/@`])@+(?=[A-Za-z0-9])")
_CC_LINE = re.compile(r" {0,3}/?cc\b[: ]*@", re.IGNORECASE)
_STACK_HEADER = re.compile(r"Stack from \[?ghstack\b")
_STACK_ROW = re.compile(r"[*-] (?:__->__ |\*\*)?#\d+")
_KEYS = (
    "approved by|co authored by|verified|waived|forced by|ignored failures|ignored by|excused failures"
    "|ghstack dependencies|pull request|skip checks"
).replace(" ", r"[\s_-]{0,5}")
# Other tools search for the key that marks a landing anywhere in a line.
_TRAILER = re.compile(
    rf"(^[\W_]{{0,200}}?(?:{_KEYS})|pull[\s_-]{{0,5}}request[\s_-]{{0,5}}resolved|pull-request)[\s*_]{{0,200}}:",
    re.IGNORECASE,
)
# These keys are common in YAML and similar code, where they are not trailers.
_SETTING = re.compile(r"\W*(?:verified|waived|pull_request)\W*:")
_CI_SERVICE = r"(?:ci|actions|gha|azp|azure[ _-]?pipelines|appveyor|buildkite|(?:circle|cirrus|travis)(?:[ _-]?ci)?)"
# CI services skip a commit whose message holds one of these anywhere, even in quotes.
_SKIP_MARKER = re.compile(
    rf"\[( {{0,5}}(?:(?:skip|no)[ _-]{{1,5}}{_CI_SERVICE}|{_CI_SERVICE}[ _-]{{1,5}}skip) {{0,5}})\]"
    r"|\*\*\*(NO_CI)\*\*\*",
    re.IGNORECASE,
)


def clean_description(body: str) -> str:
    """Drops template comments, cc lines and the stack list. Defuses mentions, trailers and skip-CI markers."""
    lines: list[str] = []
    for is_code, block in _blocks(_printable(body[:MAX_BODY_CHARS])):
        kept = block if is_code else _prose(block)
        lines += [line if is_code and _SETTING.match(line) and not _forges(line) else defuse(line) for line in kept]
    return "\n".join(lines).strip("\n").rstrip()


def clean_line(text: str) -> str:
    """Cleans one line, such as a title or a reason, for a commit message."""
    return defuse(_without_mentions(" ".join(_printable(text).split())))


def defuse(line: str) -> str:
    plain = "".join(char for char in unicodedata.normalize("NFKC", line) if unicodedata.category(char) != "Cf")
    quoted = _TRAILER.sub(r"\1 (quoted):", plain) if _TRAILER.search(plain) else line
    return _SKIP_MARKER.sub(r"(\1\2)", quoted)


def _forges(line: str) -> bool:
    return defuse(_SETTING.sub("", line, count=1)) != _SETTING.sub("", line, count=1)


def _printable(text: str) -> str:
    text = re.sub(r"\r\n?|[\x0b\x0c\x1c-\x1e\x85\u2028\u2029]", "\n", text)
    return re.sub(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ufeff\u202a-\u202e\u2066-\u2069\ud800-\udfff]", "", text)


def _blocks(text: str) -> list[tuple[bool, list[str]]]:
    """Splits the text into blocks of lines, and says for each whether it is code."""
    lines, blocks, position = text.split("\n"), [], 0
    for token in _MARKDOWN.parse(text):
        if token.type in ("fence", "code_block") and token.map:
            start, end = token.map
            blocks += [(False, lines[position:start]), (True, lines[start:end])]
            position = end
    return [(is_code, block) for is_code, block in (*blocks, (False, lines[position:])) if block]


def _prose(block: list[str]) -> list[str]:
    text = _COMMENT.sub(lambda found: found[0] if found[1] else "", "\n".join(block))
    lines: list[str] = []
    in_stack_list = False
    for line in map(str.rstrip, text.split("\n")):
        in_stack_list = bool(_STACK_HEADER.match(line) or (in_stack_list and _STACK_ROW.match(line)))
        repeats_blank = not line and lines[-1:] == [""]
        if not (in_stack_list or repeats_blank or _CC_LINE.match(line)):
            lines.append(_without_mentions(line))
    return lines


def _without_mentions(line: str) -> str:
    return _MENTION.sub(lambda found: found[0] if found[1] else "", line)
