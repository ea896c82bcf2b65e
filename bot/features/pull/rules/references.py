"""What a pull request's title, description and commits say of other changes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bot.model.landed import CommitNote
from bot.model.pull import PullRequest
from bot.model.stack import ghstack_prefix, is_upper_direct_member, resolved_pull

MAX_RELATED = 5
MAX_LISTED_MEMBERS = 50

_UNSEEN = re.compile(r"<!--.*?(?:-->|\Z)|^ {0,3}```.*?(?:^ {0,3}```|\Z)|^ {0,3}>[^\n]*", re.DOTALL | re.MULTILINE)
_REVISION = re.compile(
    r"^[ *]{0,4}Differential Revision:[ *]{0,4}\[?(?:https://[\w./]{1,60}/)?(D\d{1,12})\b", re.M | re.I
)
_EXPORT_BRANCH = re.compile(r"export-(D\d{1,12})(?:-to-.+)?")
_STACK_HEADER = re.compile(r"^Stack from \[?ghstack\b.*\n+((?:\* .*\n?)+)", re.MULTILINE)
_STACK_ROW = re.compile(r"^\* (?:__->__ |\*\*)?#(\d{1,9})\b", re.MULTILINE)
_REFERENCE = (
    r"[ :]{1,3}(?:(?:of|for|to) )?(?:(?:PR|pull request) )?(?:\[[^\]\n]{0,100}\]\()?"
    r"(?:(?P<place>[\w.-]{1,100}/[\w.-]{1,100})?#|(?P<url>https?://[^\s?#]{1,300})/pull/)(?P<number>\d{1,9})\b"
)
_FIXES = re.compile(rf"\b(?:forward[ -]?fix(?:es|ing)?|fix(?:es|ing)?[ -]forward)\]?{_REFERENCE}", re.IGNORECASE)
_REVERTS = re.compile(rf"(?:^|\bthis (?:PR |change )?)reverts?{_REFERENCE}", re.IGNORECASE | re.MULTILINE)
_REVERT_TITLE = re.compile(r"""(?:revert|back out) ["'](?!revert|back out).*\(#(\d{1,9})\)["']""", re.IGNORECASE)
_QUOTED_TITLE = re.compile(r"""^(?:revert|back out) ["'].*["']""", re.IGNORECASE)
_REVERTS_COMMIT = re.compile(r"^This reverts commit ([0-9a-f]{40})\b", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Related:
    relation: Literal["fixes forward", "reverts"]
    # A pull request's number, or a commit id where nothing names one.
    target: int | str


def _visible(body: str) -> str:
    return _UNSEEN.sub("", body.replace("\r\n", "\n"))


def trunk_of(pull: PullRequest) -> str:
    """The branch that it lands on: its base, or its stack's."""
    if ghstack_prefix(pull) or is_upper_direct_member(pull):
        return pull.default_branch
    return pull.stack.base if pull.stack else pull.base_ref


def differential_revision(pull: PullRequest) -> str | None:
    if revisions := _REVISION.findall(_visible(pull.body)):
        return str(revisions[-1]).upper()
    exported = _EXPORT_BRANCH.fullmatch(pull.head_ref)
    return exported[1] if exported else None


def listed_stack(pull: PullRequest) -> list[int]:
    """The members that ghstack wrote into the description, bottom first. Anyone can write that: it is only shown."""
    listed = _STACK_HEADER.search(_visible(pull.body))
    numbers = [int(number) for number in _STACK_ROW.findall(listed[1])] if listed else []
    return list(dict.fromkeys(reversed(numbers)))[:MAX_LISTED_MEMBERS]


def related_changes(pull: PullRequest) -> list[Related]:
    text = f"{_QUOTED_TITLE.sub('', pull.title)}\n{_visible(pull.body)}"
    reverted: list[int | str] = [*_numbers(_REVERTS, text, pull)]
    if titled := _REVERT_TITLE.match(pull.title):
        reverted.append(int(titled[1]))
    related = [Related("reverts", target) for target in reverted or _REVERTS_COMMIT.findall(text)]
    related += [Related("fixes forward", number) for number in _numbers(_FIXES, text, pull)]
    return [each for each in dict.fromkeys(related) if each.target != pull.number][:MAX_RELATED]


def _numbers(phrase: re.Pattern[str], text: str, pull: PullRequest) -> list[int]:
    """Only of this repository, whose address is compared whole."""
    here = pull.repository_url.lower()
    return [
        int(found["number"])
        for found in phrase.finditer(text)
        if (found["url"] or here).lower() == here
        and here.endswith(f"/{found['place']}".lower() if found["place"] else "")
    ]


def landing_commit(pull: PullRequest, history: Sequence[CommitNote], reopened_at: float | None) -> str | None:
    """The commit, of a branch's newest first, that resolves the pull request.

    One that was reverted, or is older than a reopening, is an earlier landing and not why it is closed now.
    """
    reverted: set[str] = set()
    for commit in history:
        undoes = _REVERTS_COMMIT.findall(commit.message)
        resolves = resolved_pull(commit.message, pull.repository_url) == pull.number
        if resolves and commit.sha not in reverted and commit.committed_at >= (reopened_at or 0):
            return commit.sha
        reverted.update(undoes)
    return None
