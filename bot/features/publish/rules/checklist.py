"""The checklist as Markdown, and its boxes read back from an edit."""

import re
from collections.abc import Iterable

from bot import markdown
from bot.features.checklist.rules.items import Item, ItemState, ProofBasis

_ICONS = {
    ItemState.OPEN: "⬜",
    ItemState.RUNNING: "⏳",
    ItemState.PASSED: "✅",
    ItemState.FAILED: "❌",
    ItemState.STALE: "🔄",
    ItemState.WAIVED: "➖",
}
_BOX_LINE = re.compile(r"\s*[-*+] \[([ xX])\] .*<!-- item:([a-z0-9._-]+) \w+ \w+ -->\s*")
_TESTED = " builds and passes its tests"
_RUNS = (ProofBasis.CI, ProofBasis.DISPATCH)
# Such as "not run:", which reads on from the backend's name.
_OWN_HEADING = re.compile(r"[a-z ,;]+: ")


def item_lines(items: Iterable[Item], *, boxes: bool, budget: int) -> str:
    """Renders one line for each item. Over the byte budget, it cuts notes first and then texts."""
    items = tuple(items)
    for notes, texts in ((True, True), (False, True), (False, False)):
        lines = "\n".join(_item_line(item, boxes=boxes, note=notes, text=texts) for item in items)
        if len(lines.encode()) <= budget:
            break
    return lines


def _item_line(item: Item, *, boxes: bool, note: bool, text: bool) -> str:
    state = item.status.state
    has_box = boxes and item.is_ticked_by_hand and state is not ItemState.WAIVED
    mark = ("[x]" if item.done else "[ ]") if has_box else _ICONS[state]
    words = describe(item, note=note) if text else markdown.code(item.id)
    return f"- {mark} {words} <!-- item:{item.id} {state} {'required' if item.required else 'optional'} -->"


def describe(item: Item, *, note: bool = True) -> str:
    """What the item is, how it stands, and what to do next."""
    shown, optional = _what_was_shown(item), "" if item.required else " _(optional)_"
    said = item.status.note if note else ""
    if not (item.tested_backend and item.text.endswith(_TESTED)):
        words = f"{item.text.removesuffix('.')}{optional}: {said}" if said else item.text + optional
        return f"{words} ({shown})" if shown else words
    archs = markdown.series([markdown.text(arch) for arch in item.archs], limit=3)
    subject = f"**{item.text.removesuffix(_TESTED)}**{f' ({archs})' if archs else ''}{optional}"
    if not shown and _OWN_HEADING.match(said):
        return f"{subject} {said}"
    return ": ".join(filter(None, [f"{subject} {shown}".rstrip(), said]))


def _what_was_shown(item: Item) -> str:
    """Only a run of the backend's tests in CI lets a ticked line say that it passes them."""
    status = item.status
    if status.state is not ItemState.PASSED:
        return ""
    if status.by_hand:
        return "tested by hand"
    if status.built_only:
        return "built; not shown to run on hardware"
    return "passes its tests" if item.tested_backend and item.kind.basis in _RUNS else ""


def read_boxes(lines: Iterable[str]) -> dict[str, bool]:
    """Item id -> whether its box is ticked."""
    return {found[2]: found[1] != " " for line in lines if (found := _BOX_LINE.fullmatch(line))}
