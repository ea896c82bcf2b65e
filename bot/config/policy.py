"""Everything that a repository's files tell the bot. Bad files give problems, never an exception."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, TypeVar

from bot.config.checklist import ItemConfig
from bot.config.labeler import LABELER_PATH, Labeler, parse_labeler
from bot.config.load import CONFIG_PATH, parse_config_with_lines
from bot.config.model import Config
from bot.config.nitpicks import NITPICKS_PATH, parse_nitpicks
from bot.config.problems import ConfigError, Problem, fold
from bot.config.probot import PROBOT_PATH, LabelRules, ProbotConfig, parse_label_rules, parse_probot
from bot.config.reader import read_value
from bot.config.yaml_file import MAX_YAML_BYTES, decode, load_yaml

T = TypeVar("T")
Read = Callable[[str], Awaitable[bytes | None]]

# The safest value of each switch, used when the file sets the switch to something unreadable.
_CAUTIOUS = {"gate": "required", "dry_run": True, "labels": False, "comment": False}
_SWITCH_LINE = re.compile(r"""(?im)^["']?(gate|dry[-_ ]?run|labels|comment)["']?[ \t]*:(.*)""")
_INDENTED_GATE = re.compile(r"""(?im)^[ \t]++["']?gate["']?[ \t]*+:[ \t"']*+required["']?[ \t]*+(?:$|#)""")
# These two find a gate that is misspelt, wrongly indented or short of its colon.
_REQUIRED_AS_VALUE = re.compile(r"""(?im)^[^#\n]*?[\s:="']requi\w{0,6}+["']?[ \t]*+(?:$|[,}#])""")
_KEY_AND_VALUE = re.compile(r"""(?im)^[ \t-]*+["']?(\w{3,5}+)["']?[ \t]*+[:=][ \t"']*+(\w++)""")


@dataclass(frozen=True, slots=True)
class Policy:
    config: Config = field(default_factory=Config)
    problems: tuple[Problem, ...] = ()
    labeler: Labeler = field(default_factory=Labeler)
    nitpicks: tuple[ItemConfig, ...] = ()
    probot: ProbotConfig | None = None
    label_rules: LabelRules = field(default_factory=LabelRules)
    # The paths that were looked for: a pull request that edits one of them edits the policy.
    files: tuple[str, ...] = ()
    # True when the config is the organisation's.
    inherited: bool = False

    @property
    def config_is_broken(self) -> bool:
        """False when only other bots' files are broken, since `config` is then as its author wrote it."""
        return any(problem.file.endswith(CONFIG_PATH) for problem in self.problems)


async def load_policy(read: Read, fallback_read: Read | None = None, config_data: bytes | None = None) -> Policy:
    """`read` gives a file of the repository and `fallback_read` one of its organisation's `.github` repository.

    `config_data` stands in for the config file.
    """
    data = await read(CONFIG_PATH) if config_data is None else config_data
    inherited = False
    if data is None and fallback_read is not None:
        data = await fallback_read(CONFIG_PATH)
        inherited = data is not None
    if data is None:
        return Policy(files=(CONFIG_PATH,))
    config = _parsed(
        _parse_unless_gate_is_lost, data, f"<organisation>/.github/{CONFIG_PATH}" if inherited else CONFIG_PATH
    )
    if isinstance(config, _Broken):
        return Policy(_switches(data), config.problems, files=(CONFIG_PATH,), inherited=inherited)
    return await _with_companions(config, _Companions(read, fallback_read if inherited else None), inherited)


def _parse_unless_gate_is_lost(data: bytes, name: str) -> Config:
    """A block of text takes any line, and `arch_labels` and `inputs` take any key. Each would swallow a `gate`."""
    config, lines = parse_config_with_lines(data, name)
    if "gate" in config.arch_labels:
        raise ConfigError([lines.problem(("arch_labels", "gate"), '"gate" is no architecture; remove its indentation')])
    if "gate" not in config.model_fields_set and (found := _INDENTED_GATE.search(text := decode(data))):
        advice = 'remove its indentation, or add "gate: advisory" at the top level'
        line = text.count("\n", 0, found.start()) + 1
        raise ConfigError([Problem(name, line, f'this "gate" is part of the key above it; {advice}')])
    return config


@dataclass(frozen=True, slots=True)
class _Broken:
    problems: tuple[Problem, ...]


@lru_cache(maxsize=128)
def _parsed(parse: Callable[[bytes, str], Any], data: bytes, name: str) -> Any:
    """Parsing is cached, because every event reads the same few files."""
    try:
        return parse(data, name)
    except ConfigError as error:
        return _Broken(error.problems)


class _Companions:
    """Other bots' files. One that is missing reads as empty."""

    def __init__(self, read: Read, fallback_read: Read | None) -> None:
        self._read = read
        self._fallback_read = fallback_read
        self.paths: list[str] = []
        self.problems: list[Problem] = []

    async def load(self, parse: Callable[[bytes, str], T], path: str) -> T:
        self.paths.append(path)
        data = await self._read(path)
        if data is None and self._fallback_read is not None:
            data = await self._fallback_read(path)
        parsed = _parsed(parse, data or b"", path)
        if isinstance(parsed, _Broken):
            self.problems += parsed.problems
        result: T = parse(b"", path) if isinstance(parsed, _Broken) else parsed
        return result


async def _with_companions(config: Config, files: _Companions, inherited: bool) -> Policy:
    probot = await files.load(parse_probot, PROBOT_PATH) if config.pytorch_probot else None
    labeler_path = (probot and probot.labeler_config) or LABELER_PATH
    labeler = await files.load(parse_labeler, labeler_path) if config.labeler else Labeler()
    nitpicks = await files.load(parse_nitpicks, NITPICKS_PATH) if config.nitpicks else ()
    rules_path = probot.label_to_label_config if probot else None
    rules = await files.load(parse_label_rules, rules_path) if rules_path else LabelRules()
    return Policy(
        config, tuple(files.problems), labeler, nitpicks, probot, rules, (CONFIG_PATH, *files.paths), inherited
    )


def _switches(data: bytes) -> Config:
    """Rescues the switches from a broken config, so that a typo cannot open the gate or turn writes on."""
    kept: dict[str, Any] = {}
    for key, value in _written_switches(data):
        name = "dry_run" if fold(key).startswith("dry") else fold(key)
        if kept.get(name) == _CAUTIOUS[name]:
            continue
        try:
            value = load_yaml(value, name) if isinstance(value, bytes) else value
            if value is not None:
                kept[name] = read_value(Config.model_fields[name].annotation, value, name)[0]
        except ConfigError:
            kept[name] = _CAUTIOUS[name]
    if len(data) > MAX_YAML_BYTES or _may_ask_for_gate(decode(data), has_gate="gate" in kept):
        kept["gate"] = "required"
    return Config(**kept)


def _may_ask_for_gate(text: str, *, has_gate: bool) -> bool:
    entries = _KEY_AND_VALUE.findall(text)
    if any(value.lower() != "advisory" and _is_like_gate(key.lower()) for key, value in entries):
        return True
    # Beside a readable `gate`, the word is probably the end of an item's text.
    return not has_gate and bool(_REQUIRED_AS_VALUE.search(text))


def _is_like_gate(key: str) -> bool:
    """Whether the key is "gate" with its letters swapped, or with one missing or added after the first."""
    return len(set(key) ^ set("gate")) <= key.startswith("g")


def with_cautious_switches(policy: Policy, rescued: Config) -> Policy:
    """Returns an earlier policy, tightened by every switch that the broken config after it may have asked for."""
    stricter = {name: value for name, value in _CAUTIOUS.items() if getattr(rescued, name) == value}
    return replace(policy, config=policy.config.model_copy(update=stricter))


def _written_switches(data: bytes) -> list[tuple[str, Any]]:
    """Returns each switch and its value. If the YAML is invalid, the value is the rest of the line, as bytes."""
    try:
        document = load_yaml(data, CONFIG_PATH)
    except ConfigError:
        lines = _SWITCH_LINE.findall(decode(data[: MAX_YAML_BYTES * 4]))
        return [(key, rest[:100].encode(errors="replace")) for key, rest in lines[:20]]
    entries = document.items() if isinstance(document, dict) else ()
    return [(key, value) for key, value in entries if _SWITCH_LINE.fullmatch(f"{key}:")]
