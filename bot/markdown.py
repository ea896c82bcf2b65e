"""Outside text made safe for one line of GitHub Markdown: it cannot format, link, ping or start a command."""

import re
from urllib.parse import quote, urlsplit

ZERO_WIDTH_SPACE = "\u200b"
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]+")
_PUNCTUATION = re.compile(r"[\\`*\[\]|~$]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])")
# Mentions, issue references and bare addresses become links even when escaped.
_AUTOLINKS = re.compile(r"@|#(?=\d)|:(?=//)|www(?=\.)|GH-(?=\d)", re.IGNORECASE)
_CODE_OR_HAZARD = re.compile(r"(?<![`\\])(`+)[^`]+\1(?!`)|[@<]")
_DEFUSED = {"@": f"@{ZERO_WIDTH_SPACE}", "<": "&lt;"}


def one_line(value: str, limit: int = 200) -> str:
    line = _CONTROLS.sub(" ", value[: limit * 4]).strip()
    return line if len(line) <= limit else line[: limit - 1] + "…"


def inline(markdown: str, limit: int = 200) -> str:
    """Markdown from the default branch keeps its formatting, on one line, without mentions or HTML."""
    line = _CODE_OR_HAZARD.sub(lambda found: found[0] if found[1] else _DEFUSED[found[0]], one_line(markdown, limit))
    return _without_markers(line)


def text(value: str, limit: int = 200) -> str:
    line = _PUNCTUATION.sub(r"\\\g<0>", one_line(value, limit))
    line = _AUTOLINKS.sub(rf"\g<0>{ZERO_WIDTH_SPACE}", line)
    return line.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def code(value: str, limit: int = 200) -> str:
    line = _without_markers(one_line(value, limit)) or " "
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    padding = " " if "`" in line else ""
    return f"{fence}{padding}{line}{padding}{fence}"


def _without_markers(line: str) -> str:
    """The bot's markers are HTML comments, and are searched for in the raw body."""
    return line.replace("<!--", f"<{ZERO_WIDTH_SPACE}!--")


def place(path: str, line: int | None) -> str:
    return code(f"{path}:{line}" if line else path)


def link(label: str, url: str | None, limit: int = 200) -> str:
    """Plain text when there is no web address to link to."""
    if not url or not _is_web_address(url):
        return text(label, limit)
    return f"[{text(label, limit)}]({quote(url, safe=':/?#&=%+,;~-._', errors='replace')})"


def _is_web_address(url: str) -> bool:
    try:
        return len(url) <= 2000 and urlsplit(url).scheme in ("http", "https")
    except ValueError:
        return False


def commit(sha: str) -> str:
    return code(sha[:7])


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def series(parts: list[str], limit: int = 5, last: str = "and") -> str:
    """Join rendered parts as "a, b and c", counting those past the limit."""
    if len(parts) > limit:
        parts = [*parts[:limit], f"{len(parts) - limit} more"]
    return f" {last} ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
