"""Which commit a pull request's head was at a given time, by GitHub's timestamps of its events."""

from dataclasses import dataclass
from typing import Literal

from bot.model.observations import HeadSeen
from bot.model.pull import IssueEvent, PullRequest

HeadStanding = Literal["same", "moved", "unknown"]
_RETARGETS = ("base_ref_changed", "automatic_base_change_succeeded")


@dataclass(frozen=True, slots=True)
class HeadHistory:
    pull: PullRequest
    sightings: tuple[HeadSeen, ...]
    events: tuple[IssueEvent, ...]

    def standing(self, at: float) -> HeadStanding:
        """Whether today's head and base were already in place at that time, and have been ever since.

        Timestamps hold whole seconds, so a push in the same second counts as later.
        """
        changes = [seen.at for seen in self._current() if seen.cause in ("push", "retarget")]
        if any(change >= at for change in (*changes, *(event.at for event in self._rewrites()))):
            return "moved"
        earlier = [seen.at for seen in self._current() if seen.at < at or (seen.cause == "opened" and seen.at == at)]
        if earlier and max(earlier) >= self._last_elsewhere():
            return "same"
        return "moved" if any(seen.at >= at for seen in self._others()) else "unknown"

    def sighting(self) -> HeadSeen | None:
        """What reading the pull request just now adds to the history, if anything."""
        if any(seen.at >= self._last_elsewhere() for seen in self._current()):
            return None
        return HeadSeen(sha=self.pull.head_sha, base=self.pull.base_ref, at=self.pull.updated_at)

    @property
    def unshown(self) -> HeadSeen | None:
        """The newest head or base that a webhook told of, if the pull request as read is from before it."""
        newest = max(self.sightings, key=lambda seen: (seen.at, self._is_current(seen)), default=None)
        if newest is None or self._is_current(newest):
            return None
        if self.pull.updated_at < newest.at:
            return newest
        # An earlier head can return only by a force-push, and an earlier base only by a retarget.
        returned = any(event.at >= newest.at and event.commit != newest.sha for event in self._rewrites())
        return newest if self._current() and not returned else None

    @property
    def pushed_at(self) -> float:
        """When the head arrived; when the pull request was opened, if no push is known."""
        pushes = [seen.at for seen in self.sightings if seen.sha == self.pull.head_sha and seen.cause == "push"]
        before = [seen.at for seen in self.sightings if seen.sha != self.pull.head_sha]
        if pushes or not before:
            return max(pushes, default=self.pull.created_at)
        return min((seen.at for seen in self._current() if seen.at >= max(before)), default=self.pull.created_at)

    @property
    def retargeted_at(self) -> float:
        """When the base last changed; 0 when it never did."""
        times = [event.at for event in self.events if event.event in _RETARGETS]
        times += [seen.at for seen in self.sightings if seen.cause == "retarget" or seen.base != self.pull.base_ref]
        return max(times, default=0.0)

    def once_was(self, prefix: str) -> bool:
        return any(sha.startswith(prefix) for sha in (self.pull.head_sha, *(seen.sha for seen in self.sightings)))

    def _is_current(self, seen: HeadSeen) -> bool:
        return (seen.sha, seen.base) == (self.pull.head_sha, self.pull.base_ref)

    def _current(self) -> list[HeadSeen]:
        return list(filter(self._is_current, self.sightings))

    def _others(self) -> list[HeadSeen]:
        return [seen for seen in self.sightings if not self._is_current(seen)]

    def _rewrites(self) -> list[IssueEvent]:
        """A head can only return to an earlier commit by a force-push, which GitHub lists even if no webhook came."""
        return [event for event in self.events if event.event in ("head_ref_force_pushed", *_RETARGETS)]

    def _last_elsewhere(self) -> float:
        """The last time at which the head or base may have been another."""
        rewrites = [event.at for event in self._rewrites() if event.commit != self.pull.head_sha]
        return max((*rewrites, *(seen.at for seen in self._others())), default=0.0)
