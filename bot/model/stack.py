"""Pull requests that build on one another."""

import re
from dataclasses import dataclass
from typing import Literal

from bot.model.pull import PullRequest

_GHSTACK_HEAD = re.compile(r"(gh/[^/]+/\d+)/head")
# ghstack has spelled its trailer in three ways.
_TRAILER = re.compile(r"^(?:Pull Request resolved|Pull-Request-resolved|Pull-Request): *(\S+)/pull/(\d{1,9})\s*$", re.M)


@dataclass(frozen=True, slots=True)
class Stack:
    kind: Literal["ghstack", "native"]
    # The branch that it lands on.
    trunk: str
    # Bottom first, open or not. A ghstack's commits reveal only the members up to the one asked about.
    members: tuple[PullRequest, ...]
    # ghstack only: the commit on the `orig` branch for each member.
    commits: tuple[str, ...] = ()
    # Why it cannot land as it is, in the bot's own words.
    problem: str = ""

    def up_to(self, number: int) -> tuple[PullRequest, ...]:
        return self.members[: [member.number for member in self.members].index(number) + 1]

    def commit_of(self, number: int) -> str:
        return self.commits[[member.number for member in self.members].index(number)]


def ghstack_prefix(pull: PullRequest) -> str | None:
    """`gh/<user>/<n>`, under which ghstack keeps the branches head, base and orig."""
    found = _GHSTACK_HEAD.fullmatch(pull.head_ref)
    return found[1] if found and pull.base_ref == f"{found[1]}/base" else None


def is_upper_direct_member(pull: PullRequest) -> bool:
    """`ghstack --direct` makes no base branches: a member targets the head branch of the member below it."""
    return all(_GHSTACK_HEAD.fullmatch(ref) for ref in (pull.head_ref, pull.base_ref))


def resolved_pull(message: str, repository_url: str) -> int | None:
    """The pull request of this repository that a commit message's last such trailer names."""
    numbers = [int(number) for url, number in _TRAILER.findall(message) if url.lower() == repository_url.lower()]
    return numbers[-1] if numbers else None
