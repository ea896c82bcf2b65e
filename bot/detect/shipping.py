"""Which edits change how a backend ships, so that a release build would show more than its tests do."""

import re
from collections.abc import Iterable, Mapping, Sequence

from bot.detect.file_signs import FileScan, FileSign, strong_signs
from bot.detect.filekinds import is_build, is_test, language_of
from bot.detect.lexicon import parts_of
from bot.detect.outline import ChangedLine, Passage, edits_of
from bot.detect.profile import kinds
from bot.detect.profile.builds import statement_heads
from bot.model.change import FileChange

_TEST_WORDS = frozenset({"test", "tests", "testing", "gtest", "unittest", "benchmark", "benchmarks", "examples"})
# What a build file says about the toolchain, the flags, the linking and the installed files.
_SHIPPING_WORDS = re.compile(
    r"flags|opts|compile_(?:options|definitions)|add_definitions|[\s\"](?:-[mfOlL]\w|/arch)|compiler|toolchain|toolkit"
    r"|find_(?:package|library)|link|rpath|install|package|wheel|(?<![a-z])arch|version|enable_language|option\s*\("
    r"|git_tag|(?-i:\b(?:STATIC|SHARED|ON|OFF|\w*_STANDARD)\b)",
    re.I,
)
_BUILD_TOOLING = re.compile(
    r"(?<![a-z])(?:builds?|packaging|release|publish|deploy|nightly|wheels?|cmake|configs?|arch\w*|targets)(?![a-z])",
    re.I,
)
_SHIPPING_WORKFLOW = re.compile(r"release|publish|deploy|nightly|wheel|packag|binar|docker|image", re.I)
_ABOUT_SHIPPING = re.compile(r"\b(?:ship(?:s|ped|ping)?|wheels?|packaging|sdist)\b", re.I)


def lines_that_do_not_ship(file: FileChange, lines: Sequence[ChangedLine]) -> set[int]:
    """In a build definition, the edits that concern tests or only list sources. 0 stands for the whole file."""
    if file.status == "removed":
        return {0}
    if is_packaging(file.path) or not is_build(file.path):
        return set()
    heads = {passage: list(statement_heads(passage.code)) for passage in {line.passage for line in lines}}
    return {0, *(line.signed_number for edit in edits_of(lines) if not _ships(edit, heads) for line in edit)}


def _ships(edit: list[ChangedLine], heads: Mapping[Passage, list[str]]) -> bool:
    """A line in the middle of a statement is read with the statement's first, such as `target_link_libraries(`."""
    code = " ".join(f"{heads[line.passage][line.number - line.passage.start]} {line.code}" for line in edit)
    code = " ".join(word for word in code.split() if not kinds.is_compiled(word.rstrip("\"',)")))
    changes_condition = all(line.is_directive for line in edit)
    return (changes_condition or bool(_SHIPPING_WORDS.search(code))) and _TEST_WORDS.isdisjoint(parts_of(code))


def shipping_paths(backend: str, scans: Iterable[FileScan]) -> tuple[str, ...]:
    """The changed files that alter the backend's packaging, its build settings or its list of architectures."""
    ships = (scan for scan in scans if any(_is_shipping_sign(sign, scan) for sign in strong_signs([scan], backend)))
    return tuple(sorted(scan.path for scan in ships))


def _is_shipping_sign(sign: FileSign, scan: FileScan) -> bool:
    path = scan.path
    if is_test(path):
        return False
    if sign.evidence.kind == "arch":
        return language_of(path) != "c" and (is_build(path) or bool(_BUILD_TOOLING.search(path)))
    # A workflow that is only called "build" is usually a project's ordinary CI.
    if path.startswith(".github/workflows/") and not _SHIPPING_WORKFLOW.search(path):
        return False
    return is_build(path) and bool(sign.lines - scan.not_shipping)


def is_about_shipping(title: str) -> bool:
    return bool(_ABOUT_SHIPPING.search(title))


def is_packaging(path: str) -> bool:
    return is_build(path) and (not kinds.is_build_definition(path) or path.endswith("setup.py"))
