"""Tells when a limit kept part of a changed file from being read, and that part could name a backend."""

from bisect import bisect_left
from collections import defaultdict
from itertools import accumulate

from bot.detect.catalogue import Catalogue
from bot.detect.conditions import MAX_CONDITION_DEPTH, MAX_CONDITION_LENGTH
from bot.detect.directives import MAX_CONTINUED_LINES, ConditionalBranch
from bot.detect.filekinds import language_of
from bot.detect.outline import MAX_LINE_LENGTH, ChangedLine, Passage

# Each pair of brackets can cost the condition reader four levels: "or", "and", "not" and the brackets themselves.
MAX_BRACKET_DEPTH = MAX_CONDITION_DEPTH // 4 - 1


def unread_part(path: str, lines: list[ChangedLine], content: bytes | None, catalogue: Catalogue) -> str | None:
    """Says what went unread in a file whose changed lines of code are `lines`, or returns None."""
    if language_of(path) == "other":
        return None
    numbers: defaultdict[Passage, list[int]] = defaultdict(list)
    for line in lines:
        index = line.number - line.passage.start
        numbers[line.passage].append(index)
        whole = line.passage.code[index]
        if len(whole) > MAX_LINE_LENGTH and _named(whole, catalogue) - _named(line.code, catalogue):
            return f"a changed line names a backend after its first {MAX_LINE_LENGTH:,} characters"
    if any(_has_cut_condition(passage, indexes, catalogue) for passage, indexes in numbers.items()):
        return "a condition around the change is too long or too deeply nested"
    # The parser falls back to the hunks when it cannot follow the file from its top.
    fell_back = content and any(passage.start != 1 for passage in numbers)
    if content and fell_back and _named(content.decode(errors="replace"), catalogue):
        return "its conditions could not be followed from the top of the file"
    return None


def _named(code: str, catalogue: Catalogue) -> set[str]:
    return {sign.backend for _, sign in catalogue.lexicon.in_code(code) if not sign.hint}


def _has_cut_condition(passage: Passage, changed: list[int], catalogue: Catalogue) -> bool:
    cut = passage.indentation.cut_conditions
    if any(_named(whole, catalogue) - _named(read, catalogue) for read, whole in cut):
        return True
    for conditional in passage.directives.conditionals:
        end = len(passage.code) if conditional.end is None else conditional.end
        for branch in conditional.branches:
            if _is_cut(branch, catalogue):
                following = bisect_left(changed, branch.first)
                if following < len(changed) and changed[following] <= end:
                    return True
    return False


def _is_cut(branch: ConditionalBranch, catalogue: Catalogue) -> bool:
    if branch.last - branch.first + 1 >= MAX_CONTINUED_LINES:
        return True
    text = branch.text
    too_deep = text.count("(") > MAX_BRACKET_DEPTH and _depth(text) > MAX_BRACKET_DEPTH
    return (too_deep or len(text) > MAX_CONDITION_LENGTH) and bool(_named(text, catalogue))


def _depth(text: str) -> int:
    return max(accumulate((character == "(") - (character == ")") for character in text))
