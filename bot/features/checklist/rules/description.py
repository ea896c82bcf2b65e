"""The rules for a pull request's description."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt

from bot import markdown
from bot.config.checklist import DescriptionRules
from bot.config.globs import name_matches
from bot.features.checklist.rules.items import ItemState, Status

_MARKDOWN = MarkdownIt("commonmark")
_HTML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_BOX = re.compile(r"\[([ xX])\](?:\s|$)")
_LABELLED_LINE = re.compile(r"[*_]*([^:*_\n]{1,60})(?:[*_]+:?|:[*_]*)(.*)")
_PLACEHOLDERS = ("", "todo", "tbd")
# A line such as "Test Plan:" ranks below every real heading.
_LABEL_LEVEL = 7


@dataclass(frozen=True, slots=True)
class _Box:
    text: str
    ticked: bool
    required: bool
    # The heading of its pick-one group.
    group: str | None


def exemption(login: str, rules: DescriptionRules) -> Status | None:
    if any(name_matches(pattern.removeprefix("@"), login) for pattern in rules.exempt_authors):
        return Status(ItemState.PASSED, f"not asked of {markdown.code(login)}")
    return None


def judge_description(body: str, rules: DescriptionRules, template: str = "") -> Status:
    """`template` is the repository's own: what is left of it unchanged fills in nothing."""
    blocks, template_blocks = _blocks(body), _blocks(template)
    boilerplate = {text for level, text in template_blocks if not level}
    problems = [
        f"{markdown.text(name)} is {'missing' if content is None else 'empty'}"
        for name in rules.sections
        if not (content := _section(blocks, name, boilerplate))
    ]
    if rules.checklist:
        problems += _box_problems(list(_boxes(blocks, rules)), list(_boxes(template_blocks, rules)))
    return Status(note="; ".join(problems)) if problems else Status(ItemState.PASSED)


def _box_problems(boxes: list[_Box], template: list[_Box]) -> Iterator[str]:
    required = [box for box in boxes if box.required]
    if unticked := sum(not box.ticked for box in required):
        yield f"{unticked} of its boxes {'is' if unticked == 1 else 'are'} not ticked"
    elif len(required) < len({box.text for box in template if box.required}) or not (boxes or template):
        yield "its checklist is missing or cut short"
    groups = {_fold(box.group): box.group for box in (*template, *boxes) if box.group}
    picked = {_fold(box.group) for box in boxes if box.group and box.ticked}
    if open_groups := [markdown.text(heading) for key, heading in groups.items() if key not in picked]:
        yield f"no box is ticked under {markdown.series(open_groups)}"


def _boxes(blocks: list[tuple[int, str]], rules: DescriptionRules) -> Iterator[_Box]:
    """A pick-one group runs from its heading, or a line such as "Kind:", to the next heading or such line."""
    group = None
    for level, text in blocks:
        if box := _BOX.match(text):
            words = text[box.end() :].strip()
            optional = any(_is_named(pattern, words) for pattern in rules.optional_boxes)
            yield _Box(words, ticked=box[1] != " ", required=not (group or optional), group=group)
        elif level or text.rstrip("*_").endswith(":") or text.startswith(("**", "__")):
            group = text.strip("*_: ") if any(_is_named(pattern, text) for pattern in rules.pick_one) else None


def _is_named(pattern: str, text: str) -> bool:
    return name_matches(pattern, text.strip("*_: ")) or _fold(pattern) == _fold(text)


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
