"""Why each backend was raised, as Markdown."""

from urllib.parse import quote

from bot import markdown
from bot.features.publish.rules.result import Result
from bot.model.detection import Evidence

_LEVELS = {"direct": "", "mentioned": " (mentioned)", "indirect": " (shared code)"}


def evidence_lines(result: Result, *, most: int, budget: int) -> str:
    """At most `most` findings a backend, and fewer where the whole would pass the budget."""
    for count in (most, 1):
        lines = [line for backend in _raised(result) for line in _backend_lines(result, backend, count)]
        text = "\n".join([*lines, *_sibling_lines(result, count)])
        if len(text.encode()) <= budget:
            return text
    return ""


def _raised(result: Result) -> tuple[str, ...]:
    return (*result.detection.direct, *result.detection.mentioned, *result.detection.indirect)


def _backend_lines(result: Result, backend: str, most: int) -> list[str]:
    found = [evidence for evidence in result.detection.evidence if evidence.backend == backend]
    lines = [f"- **{result.name(backend)}**{_LEVELS[result.detection.level(backend) or 'direct']}"]
    lines += [f"  - {_finding(result, evidence)}" for evidence in found[:most]]
    return [*lines, "  - and more"] if len(found) > most else lines


def _finding(result: Result, evidence: Evidence) -> str:
    parts = [markdown.code(evidence.subject, 120) if evidence.subject else "", evidence.reason]
    if evidence.path:
        place = markdown.place(evidence.path, evidence.line)
        if evidence.line and "removed" not in evidence.reason:
            address = f"{result.repository_url}/blob/{result.head_sha}/{quote(evidence.path, errors='replace')}"
            place = f"[{place}]({address}#L{evidence.line})"
        parts.append(place)
    return " ".join(filter(None, parts))


def _sibling_lines(result: Result, most: int) -> list[str]:
    pairs = {
        frozenset((sibling.changed_path, sibling.path)): sibling
        for sibling in result.detection.siblings
        if sibling.also_changed
    }
    return [
        f"- {markdown.code(sibling.changed_path)} changed, and so did its {result.name(sibling.backend)} "
        f"counterpart {markdown.code(sibling.path)}"
        for sibling in list(pairs.values())[:most]
    ]
