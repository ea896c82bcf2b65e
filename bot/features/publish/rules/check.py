"""The check run's title and summary: the same result as the comment's."""

from collections.abc import Sequence

from bot import markdown
from bot.features.publish.rules.comment import checklist_section, quoted
from bot.features.publish.rules.details import details_section
from bot.features.publish.rules.plain import plain
from bot.features.publish.rules.result import Result


def check_title(result: Result) -> str:
    if result.proposed_config_errors:
        return f"{markdown.plural(len(result.proposed_config_errors), 'error')} in the config that this edits"
    return markdown.one_line(plain(_standing(result)) + (" (see the warning)" if result.doubts else ""))


def _standing(result: Result) -> str:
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
    name = result.name(backend)
    return f"{name} ({markdown.series(archs, limit=3)})" if archs else name


def check_summary(result: Result) -> str:
    errors = quoted([f"❌ {error}" for error in result.proposed_config_errors])
    return "\n\n".join(filter(None, [errors, checklist_section(result, boxes=False), details_section(result)]))


def dry_run_summary(result: Result, add: Sequence[str], remove: Sequence[str], *, would_comment: bool) -> str:
    actions = [
        f"{verb} {markdown.series([markdown.code(name) for name in names], limit=20)}"
        for verb, names in (("added", add), ("removed", remove))
        if names
    ]
    actions += ["kept a comment with this checklist"] if would_comment else []
    return f"**Dry run.** The bot would have {markdown.series(actions) or 'done nothing'}.\n\n{check_summary(result)}"
