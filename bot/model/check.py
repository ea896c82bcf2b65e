"""The `backendbot` check run."""

from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar

from bot.model.record import Record

CHECK_NAME = "backendbot"


class Verdict(StrEnum):
    """Best first."""

    SUCCESS = "success"
    NEUTRAL = "neutral"
    IN_PROGRESS = "in_progress"
    ACTION_REQUIRED = "action_required"
    FAILURE = "failure"


class Check(Record, frozen=True, kw_only=True):
    """One pull request's verdict on a commit. It is stored under the commit, since pull requests can share a head."""

    KIND: ClassVar[str] = "check"

    number: int
    url: str
    verdict: Verdict
    title: str
    summary: str
    can_verify: bool = False


@dataclass(frozen=True, slots=True)
class PostedCheck:
    id: int
    verdict: str
    title: str
    summary: str


class MergeGroup(Record, frozen=True, kw_only=True):
    """The newest merge queue commit that holds a pull request."""

    KIND: ClassVar[str] = "merge_group"

    sha: str
    # The pull request's head when the group was first reported on.
    head_sha: str = ""
