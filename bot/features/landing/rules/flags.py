"""The arguments of merge, revert, rebase and cherry-pick, spelled as pytorchbot spells them."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import msgspec

from bot import markdown as md
from bot.errors import UserError

MAX_TARGETS = 10
MAX_REASON_CHARS = 1000
REVERT_CLASSES = ("nosignal", "ignoredsignal", "landrace", "weird", "ghfirst", "autorevert")
PICK_CLASSES = ("regression", "critical", "fixnewfeature", "docs", "release")
_CLASSES_WITH_ISSUE = PICK_CLASSES[:3]
# What git-check-ref-format refuses, and a leading dash.
_BAD_REF = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|\.lock(/|$)|^[-/]|[./]$|^@?$")


class FlagError(UserError):
    """Its message is one line of Markdown."""


class Options(msgspec.Struct, frozen=True, kw_only=True):
    force: bool = False
    ignore_current: bool = False
    rebase: bool = False
    stable: bool = False
    # Where to rebase or cherry-pick. For a rebase, none means the base branch.
    onto: tuple[str, ...] = ()
    reason: str = ""
    classification: str = ""
    fixes: str = ""


class _Flag(NamedTuple):
    name: str
    takes: Literal["nothing", "word", "maybe a word", "words"]


def _spellings(*rows: tuple[str, _Flag]) -> dict[str, _Flag]:
    return {spelling: flag for spellings, flag in rows for spelling in spellings.split()}


_CLASS = ("-c --classification", _Flag("-c", "word"))
_MERGE = _spellings(
    ("-f --force", _Flag("-f", "words")),
    ("-i --ignore-current", _Flag("-i", "nothing")),
    ("-r --rebase", _Flag("-r", "maybe a word")),
)
_REVERT = _spellings(("-m --message", _Flag("-m", "words")), _CLASS)
_REBASE = _spellings(("-b --branch", _Flag("-b", "word")), ("-s --stable", _Flag("-s", "nothing")))
_PICK = _spellings(("--onto --into", _Flag("--onto", "words")), ("--fixes", _Flag("--fixes", "word")), _CLASS)


def is_branch_name(name: str) -> bool:
    return len(name) <= 200 and not _BAD_REF.search(name)


def parse_merge(words: Sequence[str]) -> Options:
    flags = _split(words, _MERGE)
    if "-f" in flags and "-i" in flags:
        raise FlagError("`-f` and `-i` cannot be combined.")
    reason = _reason(flags.get("-f", []))
    if "-f" in flags and len(reason.split()) < 2:
        raise FlagError("`-f` needs a reason of at least two words.")
    return Options(
        force="-f" in flags,
        ignore_current="-i" in flags,
        rebase="-r" in flags,
        onto=_branches(flags.get("-r", [])),
        reason=reason,
    )


def parse_revert(words: Sequence[str]) -> Options:
    flags = _split(words, _REVERT)
    reason = _reason(flags.get("-m", []))
    if not reason:
        raise FlagError("A revert needs a reason.")
    return Options(reason=reason, classification=_classification(flags, REVERT_CLASSES))


def parse_rebase(words: Sequence[str]) -> Options:
    flags = _split(words, _REBASE)
    if "-b" in flags and "-s" in flags:
        raise FlagError("`-b` and `-s` cannot be combined.")
    return Options(rebase=True, stable="-s" in flags, onto=_branches(flags.get("-b", [])))


def parse_cherry_pick(words: Sequence[str]) -> Options:
    flags = _split(words, _PICK)
    targets = _branches([name for word in flags.get("--onto", []) for name in word.split(",") if name])
    if not targets:
        raise FlagError("Name the branch with `--onto`.")
    if len(targets) > MAX_TARGETS:
        raise FlagError(f"One command takes at most {MAX_TARGETS} branches.")
    classification = _classification(flags, PICK_CLASSES)
    fixes = _reason(flags.get("--fixes", []))
    if classification in _CLASSES_WITH_ISSUE and not fixes:
        raise FlagError(f"The class `{classification}` needs `--fixes ISSUE`.")
    return Options(onto=targets, classification=classification, fixes=fixes)


def _split(words: Sequence[str], known: Mapping[str, _Flag]) -> dict[str, list[str]]:
    """Each flag's values."""
    values: dict[str, list[str]] = {}
    flag: _Flag | None = None
    for word in words:
        spelling, equals, attached = word.partition("=")
        if spelling.lower() in known:
            flag = known[spelling.lower()]
            values.setdefault(flag.name, [])
            if not equals:
                continue
            word = attached
        if flag is None or not _has_room(flag, values[flag.name]) or _looks_like_flag(word):
            raise FlagError(f"I do not understand {md.code(word, 60)}.")
        values[flag.name].append(word)
    for flag in known.values():
        if flag.takes == "word" and values.get(flag.name) == []:
            raise FlagError(f"`{flag.name}` needs a value.")
    return values


def _has_room(flag: _Flag, values: list[str]) -> bool:
    return flag.takes == "words" or (flag.takes != "nothing" and not values)


def _looks_like_flag(word: str) -> bool:
    return re.fullmatch(r"--?[A-Za-z][\w=-]*", word) is not None


def _reason(words: list[str]) -> str:
    return md.one_line(" ".join(words), MAX_REASON_CHARS)


def _branches(names: list[str]) -> tuple[str, ...]:
    for name in names:
        if not is_branch_name(name):
            raise FlagError(f"{md.code(name, 60)} is not a branch name.")
    return tuple(dict.fromkeys(names))


def _classification(flags: Mapping[str, list[str]], classes: tuple[str, ...]) -> str:
    name = "".join(flags.get("-c", [])).lower()
    if name and name not in classes:
        raise FlagError(f"`-c` takes {md.series([md.code(known) for known in classes], 10, 'or')}.")
    return name
