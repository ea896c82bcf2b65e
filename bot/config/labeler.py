"""`.github/labeler.yml` in the forms of actions/labeler v4, of v5 and later, and of pytorchbot."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import NonNegativeInt

from bot.config.base import ForeignSection, Glob, LabelName, Many, Regex, Section
from bot.config.globs import compile_glob, compile_regex
from bot.config.problems import Problem, fold, quoted
from bot.config.reader import ANY_CASE, read_value
from bot.config.yaml_file import YamlMap, load_yaml

LABELER_PATH = ".github/labeler.yml"

Paths = frozenset[str]
# github/issue-labeler uses the same file name for regular expressions over an issue's text.
_REGEX_SIGN = re.compile(r"^/.*/[gimsuy]{1,3}$|^\^|\$$|\\[bdsw]|\(\?[:=!i]|(?<![?*+@!])\([\w -]{1,100}\|")


def _selected(patterns: Iterable[str], paths: Paths) -> Paths:
    """The paths that match every one of the globs, negated ones included."""
    for pattern in patterns:
        glob = pattern.lstrip("!")
        matching = compile_glob(glob).select(paths)
        paths = paths - matching if (len(pattern) - len(glob)) % 2 else frozenset(matching)
    return paths


def _selected_by_each(patterns: Sequence[str], paths: Paths) -> Iterator[Paths]:
    """A negated glob in an any-of list filters the others' matches. Alone, it would match nearly every path."""
    excludes = [pattern for pattern in patterns if pattern.startswith("!")]
    includes = [pattern for pattern in patterns if not pattern.startswith("!")]
    candidates = _selected(excludes, paths) if includes else paths
    return (_selected([pattern], candidates) for pattern in includes or excludes)


def _any_to_any(patterns: Sequence[str], paths: Paths) -> bool:
    return any(_selected_by_each(patterns, paths))


@dataclass(frozen=True, slots=True)
class _Pull:
    paths: Paths
    head_ref: str
    base_ref: str
    draft: bool


class _FileGlobs(Section):
    any_glob_to_any_file: Many[Glob] = ()
    any_glob_to_all_files: Many[Glob] = ()
    all_globs_to_any_file: Many[Glob] = ()
    all_globs_to_all_files: Many[Glob] = ()

    def results(self, paths: Paths) -> Iterator[bool]:
        if self.any_glob_to_any_file:
            yield _any_to_any(self.any_glob_to_any_file, paths)
        if self.any_glob_to_all_files:
            yield bool(paths) and paths in _selected_by_each(self.any_glob_to_all_files, paths)
        if self.all_globs_to_any_file:
            yield bool(_selected(self.all_globs_to_any_file, paths))
        if self.all_globs_to_all_files:
            yield bool(paths) and _selected(self.all_globs_to_all_files, paths) == paths


class _Condition(ForeignSection):
    changed_files: Many[_FileGlobs] = ()
    head_branch: Many[Regex] = ()
    base_branch: Many[Regex] = ()

    def results(self, pull: _Pull) -> Iterator[bool]:
        for patterns, branch in ((self.head_branch, pull.head_ref), (self.base_branch, pull.base_ref)):
            for pattern in patterns:
                yield bool(branch) and compile_regex(pattern).search(branch) is not None
        for globs in self.changed_files:
            yield from globs.results(pull.paths)


class _LabelEntry(_Condition):
    # Globs in v4, conditions since v5.
    any: Many[Glob | _Condition] = ()
    all: Many[Glob | _Condition] = ()
    # Only pytorchbot's format has this key.
    globs: Many[Glob] = ()
    draft: bool | None = None


def _globs(values: Iterable[object]) -> list[str]:
    return [value for value in values if isinstance(value, str)]


def _conditions(values: Iterable[object]) -> list[_Condition]:
    return [value for value in values if isinstance(value, _Condition)]


def _entry_matches_v4(entry: _LabelEntry, pull: _Pull) -> bool:
    if entry.globs:
        return entry.draft in (None, pull.draft) and _any_to_any(entry.globs, pull.paths)
    some, every = _globs(entry.any), _globs(entry.all)
    return bool((some or every) and _selected(some, pull.paths)) and _selected(every, pull.paths) == pull.paths


class _Rule:
    def __init__(self, entries: Sequence[str | _LabelEntry]) -> None:
        self._globs = _globs(entries)
        self._entries = [entry for entry in entries if isinstance(entry, _LabelEntry)]
        # In v5 every group must hold.
        self._all_groups = [group for entry in self._entries if (group := _conditions(entry.all))]
        self._any_groups: list[list[_Condition]] = []
        for entry in self._entries:
            if group := _conditions(entry.any):
                self._any_groups.append(group)
            # A condition outside any group joins the first `any`.
            if entry.changed_files or entry.head_branch or entry.base_branch:
                self._any_groups = self._any_groups or [[]]
                self._any_groups[0].append(entry)

    @property
    def uses_files(self) -> bool:
        groups = self._any_groups + self._all_groups
        return not groups or any(condition.changed_files for group in groups for condition in group)

    def matches(self, pull: _Pull) -> bool:
        return (
            _any_to_any(self._globs, pull.paths)
            or any(_entry_matches_v4(entry, pull) for entry in self._entries)
            or self._matches_v5(pull)
        )

    def _matches_v5(self, pull: _Pull) -> bool:
        verdicts = [any(any(one.results(pull)) for one in group) for group in self._any_groups]
        for group in self._all_groups:
            results = [result for one in group for result in one.results(pull)]
            verdicts.append(bool(results) and all(results))
        return bool(verdicts) and all(verdicts)


class _Limits(ForeignSection):
    changed_files_labels_limit: NonNegativeInt | None = None
    max_files_changed: NonNegativeInt | None = None


@dataclass(frozen=True, slots=True)
class Labeler:
    # A label has several rules when the file spells it in several ways.
    rules: dict[str, list[_Rule]] = field(default_factory=dict)
    limits: _Limits = field(default_factory=_Limits)
    warnings: tuple[Problem, ...] = ()

    @property
    def labels(self) -> tuple[str, ...]:
        """Every label that the file can give."""
        return tuple(self.rules)

    def labels_for(
        self, paths: Iterable[str], head_ref: str = "", base_ref: str = "", draft: bool = False
    ) -> tuple[str, ...]:
        pull = _Pull(frozenset(paths), head_ref, base_ref, draft)
        matching = {label: [rule for rule in rules if rule.matches(pull)] for label, rules in self.rules.items()}
        labels = [label for label, rules in matching.items() if rules]
        by_branch = [label for label in labels if not all(rule.uses_files for rule in matching[label])]
        too_many = _exceeds(len(pull.paths), self.limits.max_files_changed) or _exceeds(
            len(labels) - len(by_branch), self.limits.changed_files_labels_limit
        )
        return tuple(by_branch if too_many else labels)


def _exceeds(count: int, limit: int | None) -> bool:
    return limit is not None and count > limit


def parse_labeler(data: bytes, name: str = LABELER_PATH) -> Labeler:
    """Raises ConfigError."""
    document = load_yaml(data, name)
    limits, _ = read_value(_Limits, document, name)
    if isinstance(document, YamlMap):
        for key in [key for key in document if fold(key) in _Limits.model_fields]:
            del document[key], document.lines[key]
    labels, lines = read_value(dict[Annotated[LabelName, ANY_CASE], Many[Glob | _LabelEntry]], document, name)
    rules: dict[str, list[_Rule]] = {}
    first_spellings: dict[str, str] = {}
    warnings = []
    for label, entries in labels.items():
        # GitHub ignores the case of a label.
        rules.setdefault(first_spellings.setdefault(label.lower(), label), []).append(_Rule(entries))
        if regex := next(filter(_REGEX_SIGN.search, _globs(entries)), None):
            message = f"{quoted(regex)} looks like a regular expression, but it is read as a glob for changed paths"
            warnings.append(lines.problem((label,), message))
    return Labeler(rules, limits, tuple(warnings))
