"""The `ci` key."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, field_validator, model_validator

from bot.config.base import Id, Many, NamePattern, Regex, Section, Text
from bot.config.globs import PatternError, compile_regex
from bot.config.problems import quoted

# In RE2 instructions. An ordinary pattern has a few dozen.
MAX_PATTERNS_SIZE = 20_000


def _web_address(value: str) -> str:
    if not value.lower().startswith(("https://", "http://")):
        raise ValueError(f"{quoted(value)} is not a web address; start it with https://")
    return value


WebAddress = Annotated[Text, AfterValidator(_web_address)]


class LogPattern(Section):
    kind: Literal["test", "error", "infrastructure", "ignore"] = "error"
    """What a matching line of a log is."""
    regex: Regex
    """RE2, for one line. A group (?P<name>...) picks the test or error out of it."""


class FlakyRule(Section):
    matches: Regex
    """RE2, searched for in each failing test and error. All of a job's must match some rule."""
    jobs: Many[NamePattern] = ("*",)
    """Patterns for the jobs that the rule is for."""
    link: WebAddress | None = None
    """Where the flake is tracked."""


class StatedJob(Section):
    name: Many[NamePattern] = Field(min_length=1)
    """Patterns for the job's name, or for `workflow / job`."""
    backends: Many[Id] = ()
    """The backends that the job builds or tests."""
    backend: Many[Id] = ()
    """Another spelling of `backends`."""
    level: Literal["tested", "built", "none"]
    """What a pass of the job shows. none: it says nothing of any backend."""

    @property
    def backend_ids(self) -> tuple[str, ...]:
        return (*self.backends, *self.backend)

    @model_validator(mode="after")
    def _names_a_backend(self) -> "StatedJob":
        if self.level != "none" and not self.backend_ids:
            raise ValueError(f'a job that is "{self.level}" needs "backends"')
        return self


class CiConfig(Section):
    summary: bool = True
    """False: no CI summary in the comment."""
    jobs: Many[StatedJob] = Field(default=(), max_length=200)
    """What jobs do, where the bot cannot read it or reads it wrongly. The first entry that matches wins."""
    unstable: Many[NamePattern] = ()
    """Patterns for jobs whose failures are expected."""
    flaky: Many[FlakyRule] = Field(default=(), max_length=100)
    """Failures that are known to come and go."""
    patterns: Many[LogPattern] = Field(default=(), max_length=50)
    """Tried on each line of a failed job's log before the built-in patterns."""
    retry_infrastructure: bool = False
    """Re-run a job once when its runner was lost or it never started."""
    links: dict[Text, WebAddress] = Field(default={}, max_length=10)
    """Text -> address, shown under the summary. An address may hold {pr} and {sha}."""

    @field_validator("patterns")
    @classmethod
    def _compile_together(cls, patterns: tuple[LogPattern, ...]) -> tuple[LogPattern, ...]:
        """A log is searched for all of them in one pass."""
        try:
            size = compile_regex("|".join(f"(?:{pattern.regex})" for pattern in patterns)).programsize
        except PatternError as error:
            raise ValueError(f"the patterns do not compile together: {error}") from None
        if size > MAX_PATTERNS_SIZE:
            raise ValueError("the patterns are too large together; use smaller repeat counts")
        return patterns
