"""Renders the CI summary. New failures are always visible, and excused ones are folded away."""

from collections.abc import Callable, Mapping

from bot import markdown
from bot.features.ci.rules.records import BackendGroup, Summary, SummaryLine
from bot.model.ci import UNFINISHED, FailureClass, Outcome

OPEN_FAILURES = 10
_NOTABLE = (*FailureClass, Outcome.AWAITING_APPROVAL, Outcome.PENDING, Outcome.CANCELLED)
_DETAILS = "\n<details><summary>Details of {title}</summary>\n\n{lines}\n\n</details>"
# Bytes kept free for the <details> tags and the last line inside them.
_FOLD_ROOM = 200


def render_summary(summary: Summary, checks_url: str, links: Mapping[str, str], room: int) -> str:
    """Renders at most `room` bytes. It shortens log text first, then replaces jobs with a link."""
    for detail_limit in (200, 60):
        text, whole = _render(summary, checks_url, links, room, detail_limit)
        if whole and _size(text) <= room:
            return text
    return next((shorter for shorter in (text, _headline(summary)) if _size(shorter) <= room), "")


def _render(summary: Summary, checks_url: str, links: Mapping[str, str], room: int, limit: int) -> tuple[str, bool]:
    lines = [_headline(summary)]
    folded: list[SummaryLine] = []
    failing = sum(1 for group in summary.groups if group.counts.get(FailureClass.NEW))
    share = max(OPEN_FAILURES // max(failing, 1), 1)
    for group in summary.groups:
        opened = [entry for entry in group.entries[:share] if entry.kind == FailureClass.NEW]
        lines += [_group_line(group, alone=len(summary.groups) == 1), *(f"  {_line(each, limit)}" for each in opened)]
        folded += group.entries[len(opened) :]
    ending = ["", " · ".join(markdown.link(label, url) for label, url in links.items())] if links else []
    room -= _size("\n".join([*lines, *ending])) + len(checks_url) + _FOLD_ROOM
    folded.sort(key=lambda entry: _NOTABLE.index(entry.kind))
    fitting = _within(room, [_line(entry, limit) for entry in folded])
    in_the_open = len(lines) - 1 - len(summary.groups)
    hidden = summary.count(*_NOTABLE) - summary.count(Outcome.PENDING) - in_the_open
    whole = len(fitting) == len(folded)
    if hidden > len(fitting):
        fitting.append(f"- {markdown.link(f'{hidden - len(fitting)} more in the checks', checks_url)}")
    if summary.groups and not summary.failures:
        # With no failure, the first line says enough.
        lines[1:] = [_DETAILS.format(title="the jobs", lines="\n".join([*lines[1:], *fitting]))]
    elif hidden:
        title = markdown.plural(hidden, "more job" if in_the_open else "job")
        lines.append(_DETAILS.format(title=title, lines="\n".join(fitting)))
    return "\n".join([*lines, *ending]), whole


def _size(text: str) -> int:
    return len(text.encode())


def _within(room: int, lines: list[str]) -> list[str]:
    for index, line in enumerate(lines):
        room -= _size(line) + 1
        if room < 0:
            return lines[:index]
    return lines


def _headline(summary: Summary) -> str:
    parts = _counts(summary.count, _NOTABLE)
    if not summary.complete:
        parts.insert(0, "could not be read in full")
    elif summary.count(Outcome.PASSED) and not summary.count(*FailureClass, Outcome.CANCELLED):
        waiting = summary.count(*UNFINISHED)
        parts.insert(0, "No failures so far" if waiting else "No failures")
    verdict = ", ".join(parts) or ("no job ran" if summary.groups else "no results yet")
    base = f", merge base {markdown.commit(summary.merge_base)}" if summary.merge_base else ""
    return f"**CI: {verdict}** as of {markdown.commit(summary.sha)}{base}"


def _group_line(group: BackendGroup, *, alone: bool) -> str:
    counts = _counts(lambda kind: group.counts.get(kind, 0), (*_NOTABLE, Outcome.PASSED, Outcome.SKIPPED))
    name = markdown.text(group.name) or ("Jobs" if alone else "Other jobs")
    return f"- {name}: {', '.join(counts) or 'no job ran for it'}"


def _counts(count: Callable[[str], int], kinds: tuple[str, ...]) -> list[str]:
    return [
        markdown.plural(count(kind), "new failure") if kind == FailureClass.NEW else f"{count(kind)} {kind.lower()}"
        for kind in kinds
        if count(kind)
    ]


def _line(entry: SummaryLine, limit: int) -> str:
    line = f"- **{entry.kind.capitalize()}** {markdown.link(entry.job, entry.url, 120)}"
    if entry.detail:
        line += f": {markdown.code(entry.detail, limit)}"
    if entry.more:
        line += f" and {entry.more} more"
    if entry.from_pull:
        line += f" (comes from #{entry.from_pull}, lower in the stack)"
    return f"{line} ({markdown.link(entry.note, entry.evidence_url)})" if entry.note else line
