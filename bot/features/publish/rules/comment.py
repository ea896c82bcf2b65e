"""The one comment. Each section has a budget, so that the whole fits and the checklist is never cut."""

from bot import markdown
from bot.features.publish.rules.checklist import headline, item_lines
from bot.features.publish.rules.evidence import backend_names, evidence_lines
from bot.features.publish.rules.result import Result
from bot.features.publish.rules.side_content import SideContent

MARKER = "<!-- backendbot -->"
# GitHub allows 65,536 characters in a comment, and perhaps as few bytes in a check.
MAX_BYTES = 65_000
_CHECKLIST_BYTES = 40_000
_EVIDENCE_BYTES = 6_000
_NOTICE_BYTES = 6_000


def has_news(result: Result) -> bool:
    return bool(result.items or result.doubts or result.notices)


def render_comment(result: Result, side_content: SideContent) -> str:
    sections = [checklist_section(result, boxes=True)] if has_news(result) or not side_content.summary else []
    context = "  \n".join(side_content.lines)
    if side_content.summary:
        used = len("".join([MARKER, *sections, context]).encode()) + 100
        sections.append(side_content.summary(max(0, MAX_BYTES - used)))
    return f"{MARKER}\n" + "\n\n".join(filter(None, [*sections, context]))


def checklist_section(result: Result, *, boxes: bool) -> str:
    evidence = evidence_lines(result, most=3, budget=_EVIDENCE_BYTES)
    parts = [
        f"**{headline(result)}** at {markdown.commit(result.head_sha)}",
        item_lines(result.items, boxes=boxes, budget=_CHECKLIST_BYTES),
        quoted([f"⚠️ {doubt}" for doubt in result.doubts] + list(result.notices)),
        *(_folded("Let the bot verify this", item.status.advice) for item in result.items if item.status.advice),
        _folded(f"Why {markdown.series(backend_names(result))}?", evidence) if evidence else "",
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


def _folded(title: str, body: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"
