"""The comment's first line: how much is proved, and whether that blocks merging."""

from bot import markdown
from bot.features.checklist.rules.items import Item, ItemState
from bot.features.publish.rules.result import Result


def headline(result: Result) -> str:
    return f"**{_progress(result)}** at {markdown.commit(result.head_sha)} · {_effect(result)}"


def _progress(result: Result) -> str:
    required = [item for item in result.items if item.required]
    backends = [item for item in required if item.tested_backend]
    others = [item for item in required if not item.tested_backend]
    if backends:
        parts = [f"{_count(backends, ItemState.PASSED)} of {markdown.plural(len(backends), 'backend')} proved"]
        parts += [f"{n} {state}" for state in (ItemState.FAILED, ItemState.WAIVED) if (n := _count(backends, state))]
        parts += [f"{markdown.plural(n, 'other item')} open"] if (n := _open(others)) else []
    elif others:
        parts = [f"{len(others) - _open(others)} of {markdown.plural(len(others), 'item')} done"]
    elif result.doubts:
        parts = ["Not fully read"]
    else:
        detection = result.detection
        raised = result.items or detection.direct or detection.mentioned or detection.indirect
        parts = ["Nothing required" if raised else "No backend affected"]
    if suggestions := _open([item for item in result.items if not item.required]):
        parts.append(markdown.plural(suggestions, "suggestion"))
    return ", ".join(parts)


def _count(items: list[Item], state: ItemState) -> int:
    return sum(item.status.state is state for item in items)


def _open(items: list[Item]) -> int:
    return sum(not item.done for item in items)


def _effect(result: Result) -> str:
    items_wait = any(item.required and not item.done for item in result.items)
    if result.gate == "advisory":
        if result.bot_merges and (items_wait or result.doubts):
            return f"advisory, but {result.quote_command('merge')} waits for it"
        return "advisory, does not block merging"
    if items_wait:
        return "required, blocks merging"
    if result.doubts or result.proposed_config_errors:
        return f"required, blocks merging: see the {'warning' if result.doubts else 'errors in the check'}"
    return "does not block merging"
