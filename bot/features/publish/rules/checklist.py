"""The checklist as Markdown, and its boxes read back from an edit."""

import re
from collections.abc import Iterable

from bot import markdown
from bot.features.checklist.rules.items import Item, ItemState
from bot.features.publish.rules.result import Result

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


def headline(result: Result) -> str:
    """Returns a line such as "ROCm (gfx900): 1 of 2 checks still open". It is plain text with escaped names."""
    detection = result.detection
    names = [_with_archs(result, backend) for backend in (*detection.direct, *detection.mentioned)]
    required = [item for item in result.items if item.required]
    waiting = sum(not item.done for item in required)
    suggestions = sum(not item.done for item in result.items if not item.required)
    parts = []
    if waiting:
        parts.append(f"{waiting} of {markdown.plural(len(required), 'check')} still open")
    elif required:
        parts.append(f"{len(required)} of {markdown.plural(len(required), 'check')} done")
    if suggestions:
        parts.append(markdown.plural(suggestions, "suggestion"))
    progress = ", ".join(parts) or ("nothing open" if names or result.items else "")
    nothing = "Not fully read" if result.doubts else "No backend affected"
    return ": ".join(filter(None, [", ".join(names), progress])) or nothing


def _with_archs(result: Result, backend: str) -> str:
    archs = [markdown.text(arch) for arch, owner in result.detection.archs.items() if owner == backend]
    name = markdown.text(result.backends[backend].name if backend in result.backends else backend)
    return f"{name} ({markdown.series(archs, limit=3)})" if archs else name


def item_lines(items: Iterable[Item], *, boxes: bool, budget: int) -> str:
    """Renders one line for each item. Over the byte budget, it cuts notes first and then texts."""
    items = tuple(items)
    for notes, texts in ((True, True), (False, True), (False, False)):
        lines = "\n".join(_item_line(item, boxes=boxes, note=notes, text=texts) for item in items)
        if len(lines.encode()) <= budget:
            break
    return lines


def _item_line(item: Item, *, boxes: bool, note: bool, text: bool) -> str:
    status = item.status
    has_box = boxes and item.is_ticked_by_hand and status.state is not ItemState.WAIVED
    mark = ("[x]" if item.done else "[ ]") if has_box else _ICONS[status.state]
    words = item.text if text else markdown.code(item.id)
    passed = status.state is ItemState.PASSED
    # Only a run of the backend's tests in CI lets a ticked line say that it passes them.
    if passed and status.by_hand:
        words = f"{words.removesuffix(_TESTED)} tested by hand"
    elif passed and status.built_only and words.endswith(_TESTED):
        words = f"{words.removesuffix(_TESTED)} builds"
    words += "" if item.required else " _(optional)_"
    if note and status.note:
        words = f"{words.removesuffix('.')}: {status.note}"
    words += " (built; not shown to run on hardware)" if passed and status.built_only else ""
    return f"- {mark} {words} <!-- item:{item.id} {status.state} {'required' if item.required else 'optional'} -->"


def read_boxes(lines: Iterable[str]) -> dict[str, bool]:
    """Item id -> whether its box is ticked."""
    return {found[2]: found[1] != " " for line in lines if (found := _BOX_LINE.fullmatch(line))}
