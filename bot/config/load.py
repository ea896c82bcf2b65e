"""Reads `.github/backendbot.yml`."""

from itertools import islice

from bot.config.cross_checks import backend_ids, cross_check
from bot.config.ids import builtin_item_ids
from bot.config.model import Config
from bot.config.problems import MAX_PROBLEMS, ConfigError, Problem, fold
from bot.config.reader import Lines, read_file

__all__ = ["CONFIG_PATH", "ConfigError", "Problem", "parse_config", "parse_config_with_lines"]

CONFIG_PATH = ".github/backendbot.yml"


def parse_config(data: bytes, name: str = CONFIG_PATH) -> Config:
    """Raises ConfigError."""
    return parse_config_with_lines(data, name)[0]


def parse_config_with_lines(data: bytes, name: str = CONFIG_PATH) -> tuple[Config, Lines]:
    config, lines = read_file(Config, data, name)
    config = _with_ids_as_defined(config)
    if problems := [lines.problem(*fault) for fault in islice(cross_check(config), MAX_PROBLEMS)]:
        raise ConfigError(problems)
    return config, lines


def _with_ids_as_defined(config: Config) -> Config:
    """Respells ids as they were defined: `compiled_out` becomes `compiled-out`, and `my-npu` becomes `my_npu`."""
    backends = {fold(name): name for name in backend_ids(config)}
    builtin = {fold(name): name for name in builtin_item_ids(backends.values())}
    checklist = []
    for item in config.checklist:
        when = item.when and item.when.model_copy(update={"backends": _spelled(item.when.backends, backends)})
        checklist.append(item.model_copy(update={"id": builtin.get(fold(item.id), item.id), "when": when}))
    kept = config.builtin_items
    kept = kept if isinstance(kept, bool) else _spelled(kept, builtin)
    rules = [rule.model_copy(update={"backends": _spelled(rule.backends, backends)}) for rule in config.merge.rules]
    merge = config.merge.model_copy(update={"rules": tuple(rules)})
    jobs = [
        job.model_copy(update={key: _spelled(getattr(job, key), backends) for key in ("backends", "backend")})
        for job in config.ci.jobs
    ]
    ci = config.ci.model_copy(update={"jobs": tuple(jobs)})
    return config.model_copy(update={"checklist": tuple(checklist), "builtin_items": kept, "merge": merge, "ci": ci})


def _spelled(names: tuple[str, ...], defined: dict[str, str]) -> tuple[str, ...]:
    return tuple(defined.get(fold(name), name) for name in names)
