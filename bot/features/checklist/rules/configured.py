"""Lays a repository's `checklist` over the built-in items."""

from collections.abc import Iterable
from dataclasses import replace

from bot import markdown
from bot.config.checklist import ItemConfig, When
from bot.config.globs import PathFilter
from bot.config.ids import builtin_item_ids
from bot.config.model import Config
from bot.features.checklist.rules.builtin import builtin_items, family, is_needless, unraised_item
from bot.features.checklist.rules.items import Item, ProofKind
from bot.features.checklist.rules.situation import Situation

MAX_TEXT = 1000


def build_checklist(situation: Situation, config: Config, nitpicks: Iterable[ItemConfig]) -> tuple[Item, ...]:
    entries = {entry.id: entry for entry in (*nitpicks, *config.checklist)}
    if "release" in entries and _kind(entries["release"]):
        # The config says what proves it, so no workflow is guessed.
        situation = replace(situation, outlook=replace(situation.outlook, release_workflows={}))
    items: list[Item | None] = []
    overridden: set[str] = set()
    for item in builtin_items(situation):
        if item.id in entries and not _overrides(entries[item.id], situation):
            continue
        if entry := entries.get(item.id) or entries.get(family(item)):
            overridden.add(entry.id)
            items.append(_overridden(item, entry, situation))
        elif _is_kept(item, config) or item.id in situation.demanded:
            items.append(item)
    items += [_added(entry, situation) for entry in entries.values() if entry.id not in overridden]
    items.append(_description(situation, config))
    found = [replace(item, required=True) if item.id in situation.demanded else item for item in items if item]
    needed = (item for item in found if not is_needless(item, situation))
    return tuple(sorted(needed, key=lambda item: not item.required))


def _overrides(entry: ItemConfig, situation: Situation) -> bool:
    """A config may have had a `qnn-tests` of its own before QNN was a backend. Such an item has a text, and stays."""
    known = (backend.id for backend in situation.backends.values() if not (backend.needs_ci and entry.text))
    return entry.id in builtin_item_ids(known)


def _is_kept(item: Item, config: Config) -> bool:
    kept = config.builtin_items
    return kept if isinstance(kept, bool) else item.id in kept or family(item) in kept


def _overridden(item: Item, entry: ItemConfig, situation: Situation) -> Item | None:
    is_per_backend = family(item) != item.id
    if entry.when and item.id not in situation.demanded:
        if not _holds(entry.when, situation):
            return None
        if is_per_backend and entry.when.backends and item.backends[0] not in entry.when.backends:
            return None
    if entry.when and not is_per_backend:
        item = _scoped(item, entry.when, situation)
    # Naming a proof makes a suggestion required, except that tests stay required for direct backends alone.
    is_due = family(item) != "tests" or item.backends[0] in situation.detection.direct
    required = item.required or (_kind(entry) is not None and is_due)
    configured = _configured(replace(item, required=required), entry, situation)
    # An entry for every backend may be older than this one, so it must not make the backend block.
    if entry.id != item.id and situation.needs_ci(item.backends[0]) and not item.required:
        return replace(configured, required=False)
    return configured


def _added(entry: ItemConfig, situation: Situation) -> Item | None:
    is_builtin = _overrides(entry, situation)
    if entry.id not in situation.demanded:
        # Without conditions of its own, an override appears only when the built-in item does.
        if entry.when is None and (situation.detection.docs_only or is_builtin):
            return None
        if entry.when and not _holds(entry.when, situation):
            return None
    own = Item(entry.id, markdown.text(entry.id), ProofKind.MANUAL, required=True)
    item = unraised_item(entry.id, situation) if is_builtin else own
    if item is None:
        return None
    scoped = _scoped(replace(item, required=True), entry.when or When(), situation)
    if item.kind is ProofKind.JOBS:
        scoped = replace(scoped, backends=item.backends, archs=item.archs)
    return _configured(scoped, entry, situation)


def _holds(when: When, situation: Situation) -> bool:
    if when.backends and not set(when.backends) & set(situation.affected):
        return False
    if when.paths and not _matching_paths(when, situation):
        return False
    if situation.detection.docs_only and not (when.backends or when.paths):
        return False
    return not when.base or PathFilter(when.base).matches(situation.base_ref)


def _matching_paths(when: When, situation: Situation) -> tuple[str, ...]:
    return tuple(filter(PathFilter(when.paths).matches, situation.change.paths)) if when.paths else ()


def _scoped(item: Item, when: When, situation: Situation) -> Item:
    """The backends, architectures and files that the conditions picked."""
    backends = tuple(backend for backend in when.backends if backend in situation.affected) or when.backends
    return replace(
        item,
        backends=backends or item.backends,
        archs=situation.archs(backends or item.backends or situation.affected),
        paths=_matching_paths(when, situation) or situation.paths(backends) or item.paths,
    )


def _configured(item: Item, entry: ItemConfig, situation: Situation) -> Item:
    return replace(
        item,
        text=_text(entry.text, item, situation) if entry.text else item.text,
        kind=_kind(entry) or item.kind,
        required=item.required if entry.required is None else entry.required,
        config=entry,
    )


def _kind(entry: ItemConfig) -> ProofKind | None:
    named = {
        ProofKind.CIFLOW: entry.ciflow,
        ProofKind.CHECKS: entry.checks,
        ProofKind.WORKFLOW: entry.workflow,
        ProofKind.APPROVAL: entry.approval,
    }
    return next((kind for kind, value in named.items() if value), None)


def _text(template: str, item: Item, situation: Situation) -> str:
    backends = situation.names(item.backends or situation.affected) or "this change"
    archs = markdown.series([markdown.text(arch) for arch in item.archs]) or backends
    return markdown.inline(template, MAX_TEXT).replace("{arch}", archs).replace("{backend}", backends)


def _description(situation: Situation, config: Config) -> Item | None:
    rules = config.description
    parts = []
    if rules.sections:
        parts.append(f"fills in {markdown.series([markdown.text(name) for name in rules.sections])}")
    if rules.checklist:
        parts.append(f"has every {'required ' if rules.pick_one or rules.optional_boxes else ''}box ticked")
    if not parts or situation.detection.docs_only:
        return None
    return Item("description", f"The description {' and '.join(parts)}", ProofKind.DESCRIPTION, required=True)
