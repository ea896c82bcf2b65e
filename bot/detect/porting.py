"""Whether an edit to one backend's code looks like one that its counterpart needs too."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bot.detect.catalogue import Catalogue
from bot.detect.functions import Function
from bot.detect.lexicon import IDENTIFIER
from bot.detect.outline import ChangedLine

# In functions this short, one word that an edit drops is as telling as a whole statement.
_SHORT_FUNCTION_LINES = 12
_MIN_TELLING_WORDS = 3
# These words mark launch and tuning code, which is specific to one kind of hardware.
_TUNING = re.compile(
    r"grid|block_?(?:idx|dim|size)|thread|warp|wave|s(?:ub|imd)_?group|work_?group|dim3|launch|unroll", re.I
)
_PREAMBLE = ("#", "using ", "import ", "from ")
# A function with this many cases lists what its backend supports, and each backend's list grows at its own pace.
_DISPATCH_CASES = 5
_CASE = re.compile(r"\n[ \t]*+case ")
_CHECK = re.compile(r"(?:\w{0,60}_)?(?:check|assert|enforce)\w*+", re.I)
_ACTION = re.compile(r"(?!if\b|for\b|while\b)\w[^=(]*+[=(]")
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?')
# A name of several words, such as `n_offs` or `typedMetadata`, is rarely the same in two files by chance.
_COMPOUND = re.compile(r"[A-Za-z0-9]_[A-Za-z]|[a-z][A-Z]")
_OF_THE_LANGUAGE = re.compile(r"__\w+|\w+_cast|(?:u?int\d+|s?size|ptrdiff)_t")


class Names(NamedTuple):
    """The project's own names that some changed lines bring in, and those that they drop."""

    gained: set[str]
    lost: set[str]


def names_in(lines: Sequence[ChangedLine]) -> Names:
    added, removed = map(_code_words, _sides(lines))
    return Names(_distinctive(added - removed), _distinctive(removed - added))


def is_dispatch(function: Function | None) -> bool:
    return function is not None and len(_CASE.findall(function.text)) >= _DISPATCH_CASES


def is_portable(lines: Sequence[ChangedLine], function: Function | None, catalogue: Catalogue) -> bool:
    """Whether another backend could copy the edit. Guarded code, vendor calls and launch sizes cannot be copied."""
    if any(line.guard.only or line.guard.excluded for line in lines) or is_dispatch(function):
        return False
    if all(line.code.startswith(_PREAMBLE) and not line.code.startswith("#define") for line in lines):
        return False
    if is_layout(lines):
        return False
    added, removed = _sides(lines)
    moved = _code_words(added) ^ _code_words(removed)
    return not any(_TUNING.search(word) or catalogue.lexicon.in_identifier(word) for word in moved)


def is_layout(lines: Sequence[ChangedLine]) -> bool:
    added, removed = ("".join("".join(side).split()) for side in _sides(lines))
    return added == removed


def concerns(lines: Sequence[ChangedLine], own: Function, twin: Function) -> bool:
    """Whether the edit applies to the twin too: it still has the replaced code, or lacks the new check."""
    dropped = _words(_sides(lines)[1]) - _words([own.text])
    short = all(function.last - function.first < _SHORT_FUNCTION_LINES for function in (own, twin))
    if short and dropped & _words([twin.text]):
        return True
    signature = twin.text.split("\n")[: twin.opens - twin.first + 1]
    if any(line.added and line.number <= own.opens for line in lines) and dropped & _words(signature):
        return True
    return has_replaced_code(lines, own.text, twin.text) or _lacks_check(lines, twin)


def has_replaced_code(lines: Sequence[ChangedLine], own: str, other: str) -> bool:
    replaced = _statements(_sides(lines)[1])
    stale = replaced and replaced & _packed(other)
    return bool(stale and stale - _packed(own))


def has_replaced_line(lines: Sequence[ChangedLine], other: str) -> bool:
    """Like `has_replaced_code` for a short file, where any assignment or call is telling."""
    added, removed = (_packed("\n".join(filter(_ACTION.match, side))) for side in _sides(lines))
    return not (removed - added).isdisjoint(_packed(other))


def are_copies(own: Function, twin: Function) -> bool:
    """Whether most of a function's statements are in the twin too."""
    ours = _statements(own.text.split("\n"))
    return 2 * len(ours & _packed(twin.text)) > len(ours)


def follows(lines: Sequence[ChangedLine], shared: Names) -> bool:
    """Whether the edit gives up a name because of a change to shared code."""
    if not any(shared):
        return False
    names = names_in(lines)
    return bool(names.lost & shared.lost or (names.lost and names.gained & shared.gained))


def is_left_behind(lines: Sequence[ChangedLine], own: Function, twin: Function, shared: Names) -> bool:
    """Whether the twin still uses a name that the edit gave up because of a change to shared code."""
    if not follows(lines, shared):
        return False
    names = names_in(lines)
    stale = (names.lost - _words([own.text])) & _words([twin.text])
    return bool(stale & shared.lost or (stale and names.gained & shared.gained))


def _lacks_check(lines: Sequence[ChangedLine], twin: Function) -> bool:
    """Whether the edit only adds a check, of values that the twin has too and does not check."""
    added, removed = _sides(lines)
    if removed or not _CHECK.match(added[0]):
        return False
    values = {word for word in _code_words(added) if not _CHECK.fullmatch(word)}
    checks = (part for part in re.split(r"[;{}]", twin.text) if _CHECK.search(part))
    return bool(values) and values <= _words([twin.text]) and not any(values <= _words([part]) for part in checks)


def _sides(lines: Sequence[ChangedLine]) -> tuple[list[str], list[str]]:
    return [line.code for line in lines if line.added], [line.code for line in lines if not line.added]


def _words(lines: Iterable[str]) -> set[str]:
    return set(IDENTIFIER.findall("\n".join(lines)))


def _code_words(lines: Iterable[str]) -> set[str]:
    """The words outside strings."""
    return _words(_STRING.sub("", line) for line in lines)


def _distinctive(words: Iterable[str]) -> set[str]:
    return {word for word in words if _COMPOUND.search(word) and not _OF_THE_LANGUAGE.fullmatch(word)}


def _statements(lines: Iterable[str]) -> set[str]:
    """Returns the lines with spaces removed, leaving out those with too few words to compare."""
    return {"".join(line.split()) for line in lines if len(IDENTIFIER.findall(line)) >= _MIN_TELLING_WORDS}


def _packed(text: str) -> set[str]:
    return {"".join(line.split()) for line in text.split("\n")} - {""}
