"""Finds config errors that show only when several values are compared."""

import re
from collections.abc import Iterable, Iterator

from bot.config.checklist import ItemConfig
from bot.config.ids import BACKEND_BY_ALIAS, BUILTIN_BACKENDS, builtin_item_ids
from bot.config.model import Config
from bot.config.problems import advice, either, quoted
from bot.config.reader import Location
from bot.spelling import nearest

Fault = tuple[Location, str]

TEXT_PLACEHOLDERS = ("arch", "backend")
RUN_PLACEHOLDERS = ("arch", "sha", "pr", "key")
# Braces inside a code span or a shell variable are not placeholders.
_PLACEHOLDER = re.compile(r"`[^`]*`|(?<![$\{])\{([A-Za-z_][\w-]*)\}")


def backend_ids(config: Config) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*BUILTIN_BACKENDS, *config.backends)))


def cross_check(config: Config) -> Iterator[Fault]:
    backends = backend_ids(config)
    builtin = builtin_item_ids(backends)
    for name, backend in config.backends.items():
        # A learned backend can be turned off by its name alone, unless that looks like a slip for a built-in one.
        is_slip = name in BACKEND_BY_ALIAS or nearest(name, BUILTIN_BACKENDS, cutoff=0.75)
        may_be_learned = not backend.enabled and not is_slip
        if name not in BUILTIN_BACKENDS and not (backend.paths or backend.words or may_be_learned):
            message = _unknown_backend(name, BUILTIN_BACKENDS)
            yield ("backends", name), f'{message} (a backend of your own needs "paths" or "words")'
        if backend.paths and all(pattern.startswith("!") for pattern in backend.paths):
            message = '"!" only narrows this list, not the built-in signs; use "ignore_paths" to leave files out'
            yield ("backends", name, "paths"), message
    yield from _includes_something(config.ignore_paths, ("ignore_paths",))
    for index, name in enumerate(config.builtin_items if isinstance(config.builtin_items, tuple) else ()):
        if name not in builtin:
            yield ("builtin_items", index), f"unknown built-in item {quoted(name)}{advice(name, builtin)}"
    for index, job in enumerate(config.ci.jobs):
        yield from _known_backends(job.backends, backends, ("ci", "jobs", index, "backends"))
        yield from _known_backends(job.backend, backends, ("ci", "jobs", index, "backend"))
    yield from _merge_rules(config, backends)
    yield from _checklist(config, backends, builtin)


def _merge_rules(config: Config, backends: tuple[str, ...]) -> Iterator[Fault]:
    for index, rule in enumerate(config.merge.rules):
        location = ("merge", "rules", index)
        yield from _known_backends(rule.backends, backends, (*location, "backends"))
        if not rule.backends:
            yield from _includes_something(rule.paths, (*location, "paths"))


def _checklist(config: Config, backends: tuple[str, ...], builtin: tuple[str, ...]) -> Iterator[Fault]:
    rules = config.description
    for key in ("pick_one", "optional_boxes"):
        if getattr(rules, key) and not rules.checklist:
            yield ("description", key), f"{quoted(key)} does nothing without `checklist: true`"
    taken = {"description": rules.sections or rules.checklist, "label": config.people.required_label}
    seen: set[str] = set()
    for index, item in enumerate(config.checklist):
        faults = [*_conditions(item, backends), *_proof(item), *_placeholders(item)]
        if item.id in seen:
            faults.append((("id",), f"duplicate item id {quoted(item.id)}"))
        if taken.get(item.id):
            faults.append((("id",), f"the id {quoted(item.id)} belongs to the item of this file's {item.id} rule"))
        if item.text is None and item.id not in builtin:
            faults.append(((), f'the item {quoted(item.id)} needs "text", as it overrides no built-in item'))
        seen.add(item.id)
        yield from ((("checklist", index, *location), message) for location, message in faults)


def _unknown_backend(name: str, known: Iterable[str]) -> str:
    return f"unknown backend {quoted(name)}{advice(BACKEND_BY_ALIAS.get(name, name), known)}"


def _known_backends(names: tuple[str, ...], known: tuple[str, ...], location: Location) -> Iterator[Fault]:
    for index, name in enumerate(names):
        if name not in known:
            yield (*location, index), _unknown_backend(name, known)


def _includes_something(patterns: tuple[str, ...], location: Location) -> Iterator[Fault]:
    if patterns and all(pattern.startswith("!") for pattern in patterns):
        yield location, f'{quoted(location[-1])} only excludes, so nothing can match; add "**" for everything else'


def _conditions(item: ItemConfig, backends: tuple[str, ...]) -> Iterator[Fault]:
    if item.when is None:
        return
    yield from _known_backends(item.when.backends, backends, ("when", "backends"))
    yield from _includes_something(item.when.paths, ("when", "paths"))
    yield from _includes_something(item.when.base, ("when", "base"))


def _proof(item: ItemConfig) -> Iterator[Fault]:
    kinds = [kind for kind in ("checks", "workflow", "ciflow", "approval") if getattr(item, kind)]
    # A tag starts the jobs that `checks` name, so those two go together.
    if len(kinds) > 1 and kinds != ["checks", "ciflow"]:
        given = either(map(quoted, kinds), "and")
        yield (kinds[1],), f"an item takes one kind of proof, but {quoted(item.id)} has {given}; make an item for each"
    if item.workflow is None:
        yield from (((key,), f'"{key}" needs "workflow"') for key in ("inputs", "then", "archs") if getattr(item, key))
    for name, value in item.inputs.items():
        if isinstance(value, str) and not value.strip():
            yield ("inputs", name), f"the input {quoted(name)} is empty; leave it out to get the workflow's default"


def _placeholders(item: ItemConfig) -> Iterator[Fault]:
    places: list[tuple[Location, object, tuple[str, ...]]] = [(("text",), item.text, TEXT_PLACEHOLDERS)]
    places += [(("checks", index), pattern, ("arch",)) for index, pattern in enumerate(item.checks)]
    places += [(("inputs", name), value, RUN_PLACEHOLDERS) for name, value in item.inputs.items()]
    if item.then:
        places.append((("then", "title"), item.then.title, RUN_PLACEHOLDERS))
        places += [(("then", "jobs", index), job, RUN_PLACEHOLDERS) for index, job in enumerate(item.then.jobs)]
    for location, value, allowed in places:
        for name in dict.fromkeys(_PLACEHOLDER.findall(str(value))):
            if name and name not in allowed:
                choices = [f"{{{known}}}" for known in allowed]
                yield location, f"unknown placeholder {quoted(f'{{{name}}}')}{advice(f'{{{name}}}', choices)}"
