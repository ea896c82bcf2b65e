"""`.github/backendbot.yml`. Every key is optional."""

from typing import Literal

from bot.config.base import Glob, LabelName, Many, Person, Section
from bot.config.checklist import DescriptionRules, ItemConfig
from bot.config.ci import CiConfig
from bot.config.merge import MergeConfig
from bot.config.people import PeopleConfig
from bot.model.detection import CustomSigns


class BackendConfig(Section):
    enabled: bool = True
    """False: never report this backend."""
    name: str | None = None
    label: LabelName | Literal[False] | None = None
    """Instead of `backend: <id>`; false for no label."""
    paths: Many[Glob] = ()
    """Added to the built-in signs. A leading ! excludes."""
    words: Many[str] = ()
    """Whole words that mean this backend, in code, titles and job names. A trailing * matches any ending."""
    owners: Many[Person] = ()


class CommandsConfig(Section):
    aliases: Many[str] = ()
    """Handles to answer to besides the App's own. Never a bot that still runs."""
    bots: Many[str] = ()
    """Other bots whose commands are obeyed."""
    waivers: Many[Person] = ()
    """When given, only these writers and teams may waive."""
    protected_labels: Many[str] = ()
    """Patterns for labels that start CI or lift a gate, besides those the bot knows."""


class Config(Section):
    gate: Literal["advisory", "required"] = "advisory"
    """required: the check does not pass while a required item is open."""
    dry_run: bool = False
    """Write nothing but a neutral check that says what the bot would have done."""
    labels: bool = True
    """False: never add or remove a label automatically."""
    comment: bool | Literal["always"] = True
    """False: no checklist comment. always: one even with nothing to report."""
    backends: dict[str, BackendConfig] = {}  # noqa: RUF012
    arch_labels: dict[str, LabelName] = {}  # noqa: RUF012
    """Architecture -> label."""
    ignore_paths: Many[Glob] = ()
    """Changed files that never raise a backend."""
    max_commits: int = 100
    """A pull request with more commits looks like a bad rebase: labels, mentions and runs are held."""
    builtin_items: bool | Many[str] = True
    """False, or the ids to keep."""
    checklist: Many[ItemConfig] = ()
    description: DescriptionRules = DescriptionRules()
    commands: CommandsConfig = CommandsConfig()
    labeler: bool = False
    """Apply `.github/labeler.yml`."""
    nitpicks: bool = False
    """Turn `.github/nitpicks.yml` into checklist items."""
    pytorch_probot: bool = False
    """Read `.github/pytorch-probot.yml`, and keep a tag for each ciflow label that it lists."""
    ci: CiConfig = CiConfig()
    people: PeopleConfig = PeopleConfig()
    merge: MergeConfig = MergeConfig()

    @property
    def custom_signs(self) -> tuple[CustomSigns, ...]:
        return tuple(
            CustomSigns(backend_id, backend.name, backend.paths, backend.words, backend.enabled)
            for backend_id, backend in self.backends.items()
        )
