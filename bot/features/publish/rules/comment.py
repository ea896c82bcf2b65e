"""The one comment. Each section has a budget, so that the whole fits and the checklist is never cut."""

from bot.features.publish.rules.checklist import item_lines
from bot.features.publish.rules.details import details_section
from bot.features.publish.rules.headline import headline
from bot.features.publish.rules.result import Result
from bot.features.publish.rules.side_content import SideContent

MARKER = "<!-- backendbot -->"
# GitHub allows 65,536 characters in a comment, and perhaps as few bytes in a check.
MAX_BYTES = 65_000
_CHECKLIST_BYTES = 40_000
_NOTICE_BYTES = 6_000


def has_news(result: Result) -> bool:
    return bool(result.items or result.doubts or result.notices)


def render_comment(result: Result, side_content: SideContent) -> str:
    checklist = checklist_section(result, boxes=True) if has_news(result) or not side_content.summary else ""
    details, context = details_section(result), "  \n".join(side_content.lines)
    used = len("".join([MARKER, checklist, details, context]).encode()) + 100
    summary = side_content.summary(max(0, MAX_BYTES - used)) if side_content.summary else ""
    return f"{MARKER}\n" + "\n\n".join(filter(None, [checklist, summary, details, context]))


def checklist_section(result: Result, *, boxes: bool) -> str:
    parts = [
        headline(result),
        item_lines(result.items, boxes=boxes, budget=_CHECKLIST_BYTES),
        quoted([f"⚠️ {doubt}" for doubt in result.doubts] + list(result.notices)),
    ]
    return "\n\n".join(filter(None, parts))


def quoted(notices: list[str]) -> str:
    kept: list[str] = []
    for notice in notices:
        if len("".join([*kept, notice]).encode()) > _NOTICE_BYTES:
            kept.append(f"> And {len(notices) - len(kept)} more.")
            break
        kept.append(f"> {notice}")
    return "\n>\n".join(kept)
