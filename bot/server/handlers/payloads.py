"""The few payload fields that more than one family of events needs. Everything else is skipped unparsed."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

Id = Annotated[int, Meta(ge=1, le=2**63 - 1)]
Sha = Annotated[str, Meta(pattern=r"\A[0-9a-f]{40}(?:[0-9a-f]{24})?\Z")]
Ref = Annotated[str, Meta(max_length=1024, pattern=r"\A[^\x00-\x20]*\Z")]
FullName = Annotated[str, Meta(max_length=256, pattern=r"\A[^\x00-\x20/]+/[^\x00-\x20/]+\Z")]
Time = Annotated[datetime, Meta(tz=True)]


class HasId(Struct, gc=False):
    id: Id


class RepositoryFields(Struct, gc=False):
    id: Id
    full_name: FullName
    # Absent from the lists in installation events, and a number in some events that are not used.
    updated_at: Time | int | None = None

    @property
    def as_of(self) -> float | None:
        return self.updated_at.timestamp() if isinstance(self.updated_at, datetime) else None


class Envelope(Struct, gc=False, kw_only=True):
    action: str | None = None
    installation: HasId | None = None
    repository: RepositoryFields | None = None


class Tip(Struct, gc=False, frozen=True):
    sha: Sha = ""
    ref: Ref = ""


class PullFields(Struct, gc=False):
    number: Id
    state: str = "open"
    head: Tip = Tip()
    base: Tip = Tip()
    updated_at: Time | None = None

    @property
    def as_of(self) -> float | None:
        """When the pull request had this head and base. None if the payload lacks the head, base or time."""
        return self.updated_at.timestamp() if self.updated_at and self.head.sha and self.base.ref else None
