"""The flags that a preset in CMakePresets.json stands for. Files that it includes are not read."""

from functools import lru_cache

import msgspec

MAX_INHERITED_PRESETS = 30
_MAX_FLAGS = 200


class _CacheValue(msgspec.Struct):
    value: str | bool = ""


class _PresetStep(msgspec.Struct):
    type: str
    name: str


class _Preset(msgspec.Struct, rename="camel"):
    name: str
    inherits: str | list[str] = []
    cache_variables: dict[str, str | bool | _CacheValue | None] = {}
    steps: list[_PresetStep] = []


class _PresetsFile(msgspec.Struct, rename="camel"):
    configure_presets: list[_Preset] = []
    workflow_presets: list[_Preset] = []


@lru_cache(64)
def preset_commands(text: str, name: str, *, workflow: bool) -> tuple[tuple[str, ...], ...]:
    """The `cmake` command with the preset's flags, then `ctest` if a workflow preset has a test step."""
    try:
        file = msgspec.json.decode(text, type=_PresetsFile)
    except (msgspec.DecodeError, RecursionError):
        return ()
    steps = [_PresetStep("configure", name)]
    if workflow:
        steps = next((preset.steps for preset in file.workflow_presets if preset.name == name), [])
    named = {step.type: step.name for step in steps}
    flags = _flags({preset.name: preset for preset in file.configure_presets}, named.get("configure", ""))
    commands = [("cmake", *flags)] if flags else []
    return (*commands, *([("ctest", "--preset", named["test"])] if "test" in named else []))


def _flags(presets: dict[str, _Preset], name: str) -> list[str]:
    """A preset's own value wins, and then that of its earliest parent."""
    values: dict[str, str | bool | None] = {}
    waiting = [name]
    for _ in range(MAX_INHERITED_PRESETS):
        if waiting and (preset := presets.pop(waiting.pop(0), None)):
            for key, value in preset.cache_variables.items():
                values.setdefault(key, value.value if isinstance(value, _CacheValue) else value)
            waiting[:0] = [preset.inherits] if isinstance(preset.inherits, str) else preset.inherits
    return [f"-D{key}={value}" for key, value in values.items() if value is not None][:_MAX_FLAGS]
