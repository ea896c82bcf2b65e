"""Building blocks of the config models."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationInfo

from bot.config.globs import MAX_PATTERN_CHARS, PatternError, compile_path_glob, compile_regex
from bot.config.problems import MAX_PROBLEMS, quoted

T = TypeVar("T")

MAX_LABEL_CHARS = 50
MAX_PATTERN_SIZE_IN_A_FILE = 200_000
_COST_OF_A_PATTERN = 20
_ID = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}")
_PERSON = re.compile(r"@?[A-Za-z0-9][A-Za-z0-9_-]{0,38}(?:\[bot\]|/[A-Za-z0-9_][A-Za-z0-9._-]{0,99})?")
_WORKFLOW_FILE = re.compile(r"(?:\./)?(?:\.github/)?(?:workflows/)?([^/\\\x00-\x1f]{1,200}\.ya?ml)")


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


class ForeignSection(BaseModel):
    """Part of another tool's file, which may hold keys that mean nothing here."""

    model_config = ConfigDict(extra="ignore", frozen=True)


@dataclass(slots=True)
class PatternBudget:
    """Limits the work of compiling one file's patterns, because braces and repeats can expand enormously."""

    left: int = MAX_PATTERN_SIZE_IN_A_FILE


def _as_list(value: Any) -> Any:
    if value is None:
        return ()
    return value if isinstance(value, list | tuple) else [value]


def _filled(value: str) -> str:
    if not value.strip():
        raise ValueError("this value is empty")
    return value.strip()


def _pattern(value: str) -> str:
    if len(value) > MAX_PATTERN_CHARS:
        raise ValueError(f"the pattern {quoted(value)} is longer than {MAX_PATTERN_CHARS} characters")
    return _filled(value)


def _compiled(value: str, info: ValidationInfo, kind: str, size_of: Callable[[str], int]) -> str:
    budget = info.context if isinstance(info.context, PatternBudget) else PatternBudget()
    if budget.left < 0:
        return value  # the file is refused already
    try:
        budget.left -= size_of(value) + _COST_OF_A_PATTERN
    except PatternError as error:
        budget.left -= MAX_PATTERN_SIZE_IN_A_FILE // MAX_PROBLEMS
        raise ValueError(f"the {kind} {quoted(value)} does not compile: {error}") from None
    if budget.left < 0:
        raise ValueError(f"the file's patterns expand to more than {MAX_PATTERN_SIZE_IN_A_FILE:,} characters")
    return value


def _glob(value: str, info: ValidationInfo) -> str:
    return _compiled(_filled(value), info, "glob", lambda glob: compile_path_glob(_filled(glob.lstrip("!"))).size)


def _regex(value: str, info: ValidationInfo) -> str:
    _pattern(value)
    return _compiled(value, info, "RE2 expression", lambda regex: compile_regex(regex).programsize)


def _person(value: str) -> str:
    if not _PERSON.fullmatch(value.strip()):
        raise ValueError(f'{quoted(value)} is neither an account nor a team; write "@login" or "@org/team"')
    return "@" + value.strip().removeprefix("@")


def _label(value: str) -> str:
    value = _filled(value)
    if len(value) > MAX_LABEL_CHARS or re.search(r"[\x00-\x1f]", value):
        raise ValueError(f"the label {quoted(value)} must be one line of at most {MAX_LABEL_CHARS} characters")
    return value


def _identifier(value: str) -> str:
    lowered = value.strip().lower()
    if not _ID.fullmatch(lowered):
        raise ValueError(
            f"{quoted(value)} is not an id: start with a letter or digit, then use up to 63 letters, digits, "
            "dots, hyphens and underscores"
        )
    return lowered


def _workflow_file(value: str) -> str:
    if not (found := _WORKFLOW_FILE.fullmatch(value.strip())):
        raise ValueError(f'{quoted(value)} is not the name of a file in .github/workflows, such as "release.yml"')
    return found[1]


# One value is accepted wherever a list is.
Many = Annotated[tuple[T, ...], BeforeValidator(_as_list)]
Text = Annotated[str, AfterValidator(_filled)]
# For PathFilter.
Glob = Annotated[str, AfterValidator(_glob)]
# For name_matches.
NamePattern = Annotated[str, AfterValidator(_pattern)]
# For compile_regex.
Regex = Annotated[str, AfterValidator(_regex)]
# Always "@login" or "@org/team" once validated.
Person = Annotated[str, AfterValidator(_person)]
LabelName = Annotated[str, AfterValidator(_label)]
# Lower case once validated.
Id = Annotated[str, AfterValidator(_identifier)]
# The file's name alone once validated.
WorkflowFile = Annotated[str, AfterValidator(_workflow_file)]
