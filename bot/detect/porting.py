"""Whether an edit to one backend's code looks like one that its counterpart needs too."""

import re
from collections.abc import Iterable, Sequence

from bot.detect.catalogue import Catalogue
from bot.detect.functions import Function
from bot.detect.lexicon import IDENTIFIER
from bot.detect.outline import ChangedLine

# Any edit to a function this short is likely to change what it does.
_SHORT_FUNCTION_LINES = 12
_MIN_TELLING_WORDS = 3
# These words mark launch and tuning code, which is specific to one kind of hardware.
_TUNING = re.compile(
    r"grid|block_?(?:idx|dim|size)|thread|warp|wave|s(?:ub|imd)_?group|work_?group|dim3|launch|unroll", re.I
)
_PREAMBLE = ("#", "using ", "import ", "from ")


def is_portable(lines: Sequence[ChangedLine], catalogue: Catalogue) -> bool:
    """Whether another backend could copy the edit. Guarded code, vendor calls and launch sizes cannot be copied."""
    if any(line.guard.only or line.guard.excluded for line in lines):
        return False
    if all(line.code.startswith(_PREAMBLE) and not line.code.startswith("#define") for line in lines):
        return False
    added, removed = _sides(lines)
    if "".join("".join(added).split()) == "".join("".join(removed).split()):
        return False
    moved = _words(added) ^ _words(removed)
    return not any(_TUNING.search(word) or catalogue.lexicon.in_identifier(word) for word in moved)


def concerns(lines: Sequence[ChangedLine], own: Function, twin: Function) -> bool:
    """Whether the edit applies to the twin too: it still has the replaced code, or both functions are short."""
    if all(function.last - function.first < _SHORT_FUNCTION_LINES for function in (own, twin)):
        return True
    if any(line.added and line.number <= own.opens for line in lines):
        dropped = _words(_sides(lines)[1]) - _words([own.text])
        if dropped & _words(twin.text.split("\n")[: twin.opens - twin.first + 1]):
            return True
    replaced = _statements(_sides(lines)[1]) - _statements(own.text.split("\n"))
    return not replaced.isdisjoint(_statements(twin.text.split("\n")))


def _sides(lines: Sequence[ChangedLine]) -> tuple[list[str], list[str]]:
    return [line.code for line in lines if line.added], [line.code for line in lines if not line.added]


def _words(lines: Iterable[str]) -> set[str]:
    return set(IDENTIFIER.findall("\n".join(lines)))


def _statements(lines: Iterable[str]) -> set[str]:
    """Returns the lines with spaces removed, leaving out those with too few words to compare."""
    return {"".join(line.split()) for line in lines if len(IDENTIFIER.findall(line)) >= _MIN_TELLING_WORDS}
