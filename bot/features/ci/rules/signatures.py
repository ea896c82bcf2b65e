"""A line of a log without the parts that differ between two runs of the same fault."""

import hashlib
import re

MAX_TEXT = 300
MAX_COMPARED = 2000

# Addresses, temporary names, dates, durations, and the ids of devices, processes, threads and containers.
_IDS = re.compile(
    r"0x[0-9a-fA-F]+|\b(?:\d{4}[-/]\d\d[-/]\d\d[T _]?|[IWEF]\d{4} )?\d\d?:\d\d:\d\d(?:[.,]\d+)?Z?|\b\d{4}-\d\d-\d\d\b"
    r"|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b(?=[a-f]{0,8}\d)(?=\d{0,16}[a-f])[0-9a-f]{7,64}\b"
    r"|\btmpxft_[\w-]+|\btmp\.?\w{6,10}\b|\bcc\w{6}(?=\.[os]\b)|\bpytest-\d+|\b\d{1,3}(?:\.\d{1,3}){3}:\d+"
    r"|\b(?:\d+[hm])?\d+(?:\.\d+)? ?(?:[mnuµ]?s|secs?|seconds?|milliseconds|minutes?|min)\b"
    r"|(?i:\b(?:node-|gw|(?:[pt]id|rank|process|thread|port|seed|worker|job|run|id)[ :=#]{0,3}))\d+\b"
    r"|\[\d+, ?\d+, ?\d+\]|==\d+==|\[[\w.-]+:\d+\]"
)
# The folder of the checkout, and line numbers.
_PLACES = re.compile(
    r"(?<![\w.:+-])(?:[A-Za-z]:|\.\.?)?[/\\](?:[\w.+-]*[/\\])+|(?<=\w):\d+(?::\d+)?\b|(?<=\w)\(\d+(?:,\d+)?\)(?= ?:)"
    r"|\bline \d+"
)
_PROGRESS = re.compile(
    r"[\[(] *\d+(?: ?/ ?| of )\d+ *[\])]|^\d+/\d+ (?!(?:tests? |cases? |checks? )?(?:passed|failed))"
    r"|(?<![\d.])[\d.]+ ?%|(?<=^not ok )\d+(?= \S)"
)
_FRACTION = r"(?<![\w.])-?\d+(?:\.\d+(?:e[-+]?\d+)?|e[-+]?\d+)\b(?!\.\d)"
_MEASURED = re.compile(_FRACTION + r"|\b\d{7,}\b")
# A number that follows one of these words says which failure it is, so it stays.
_NUMBERS = re.compile(r"(?i)(\b(?:code|status|error|errno|signal|case|test)[ :=#(]{1,3}-?\d+)|(?<![\w.])-?\d+\b")
_PADDING = re.compile(r"([-=.*_~])\1+")


def signature(error: str) -> str:
    return shortened(" ".join(_PLACES.sub("", _IDS.sub("", error[:MAX_COMPARED])).split()))


def spelling(line: str) -> str:
    """Keeps line numbers and whole numbers, which tell two failures of one log apart."""
    text = _MEASURED.sub("", _PROGRESS.sub("", _IDS.sub("", line[:MAX_COMPARED])))
    return " ".join(_PADDING.sub(" ", text).split())


def outline(spelled: str, *, numbers: bool) -> str:
    """What is left of a spelling when it is compared with another log."""
    text = _PLACES.sub("", spelled)
    return " ".join((text if numbers else _NUMBERS.sub(lambda found: found[1] or "", text)).split())


def shortened(text: str) -> str:
    """Texts that differ only past the cut stay different."""
    if len(text) <= MAX_TEXT:
        return text
    return f"{text[: MAX_TEXT - 9]}…{fingerprint(text)[:8]}"


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
