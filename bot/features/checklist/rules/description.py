"""The rules for a pull request's description."""

import re

from markdown_it import MarkdownIt

from bot import markdown
from bot.config.checklist import DescriptionRules
from bot.features.checklist.rules.items import ItemState, Status

_MARKDOWN = MarkdownIt("commonmark")
_HTML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_BOX = re.compile(r"\[([ xX])\](?:\s|$)")
_LABELLED_LINE = re.compile(r"[*_]*([^:*_\n]{1,60})(?:[*_]+:?|:[*_]*)(.*)")
_PLACEHOLDERS = ("", "todo", "tbd")
# A line such as "Test Plan:" ranks below every real heading.
_LABEL_LEVEL = 7


def judge_description(body: str, rules: DescriptionRules, template: str = "") -> Status:
    """`template` is the repository's own: what is left of it unchanged fills in nothing."""
    blocks = _blocks(body)
    boilerplate = {text for level, text in _blocks(template) if not level}
    problems = [
        f"{markdown.text(name)} is {'missing' if content is None else 'empty'}"
        for name in rules.sections
        if not (content := _section(blocks, name, boilerplate))
    ]
    if rules.checklist:
        boxes = [box[1] for _, text in blocks if (box := _BOX.match(text))]
        expected = max(1, sum(bool(_BOX.match(text)) for text in boilerplate))
        if " " in boxes:
            problems.append(f"{boxes.count(' ')} of its boxes {'is' if boxes.count(' ') == 1 else 'are'} not ticked")
        elif len(boxes) < expected:
            problems.append("its checklist is missing or cut short")
    return Status(note="; ".join(problems)) if problems else Status(ItemState.PASSED)


def _blocks(body: str) -> list[tuple[int, str]]:
    """(heading level or 0, text) for each visible heading, line and block of code."""
    blocks: list[tuple[int, str]] = []
    level = 0
    for token in _MARKDOWN.parse(_HTML_COMMENT.sub("", body.removeprefix("\ufeff"))):
        if token.type in ("heading_open", "heading_close"):
            level = int(token.tag[1]) if token.nesting > 0 else 0
        elif token.type == "inline":
            blocks += [(level, line.strip()) for line in token.content.splitlines()]
        elif token.content.strip():
            blocks.append((0, f"`{token.content}"))
    return blocks


def _fold(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))


def _section(blocks: list[tuple[int, str]], name: str, boilerplate: set[str]) -> list[str] | None:
    content: list[str] | None = None
    opened_at = _LABEL_LEVEL
    for level, text in blocks:
        labelled = None if level else _LABELLED_LINE.fullmatch(text)
        if content is None:
            if level and _fold(text) == _fold(name):
                content, opened_at = [], level
            elif labelled and _fold(labelled[1]) == _fold(name):
                content = [labelled[2]]
        elif (level and level <= opened_at) or (opened_at == _LABEL_LEVEL and labelled and _is_label(labelled)):
            break
        elif not level and text not in boilerplate:
            content.append(text)
    return None if content is None else [text for text in content if _fold(text) not in _PLACEHOLDERS]


def _is_label(labelled: re.Match[str]) -> bool:
    """Such as "Reviewed By: …", but not a sentence or an address that holds a colon."""
    words = labelled[1].split()
    return (
        0 < len(words) <= 3 and all(word[0].isupper() for word in words) and (len(words) > 1 or not labelled[2].strip())
    )
