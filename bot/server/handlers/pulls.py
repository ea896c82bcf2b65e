"""`pull_request` and `merge_group` events."""

from gidgethub.routing import Router
from gidgethub.sansio import Event
from msgspec import Struct

from bot.model.observations import HeadSeen
from bot.model.pull import Account
from bot.model.work import WorkKind
from bot.server.handlers.delivery import Delivery
from bot.server.handlers.payloads import Envelope, PullFields, Ref, Sha

CAUSES = {"opened": "opened", "synchronize": "push"}

router = Router()


class Anything(Struct):
    pass


class PullChanges(Struct):
    base: Anything | None = None


class PullEvent(Envelope):
    pull_request: PullFields
    sender: Account | None = None
    changes: PullChanges | None = None


class MergeGroupFields(Struct):
    head_sha: Sha
    head_ref: Ref


class MergeGroupEvent(Struct):
    merge_group: MergeGroupFields


@router.register("pull_request")
async def pull_changed(event: Event, delivery: Delivery) -> None:
    payload = delivery.decode(PullEvent)
    action, pull = event.data["action"], payload.pull_request
    retargeted = payload.changes is not None and payload.changes.base is not None
    cause = "retarget" if retargeted else CAUSES.get(action, "seen")
    if (at := pull.as_of) is not None:
        delivery.observe(pull.number, HeadSeen(sha=pull.head.sha, base=pull.base.ref, at=at, cause=cause))
    if not (action in ("labeled", "unlabeled") and await delivery.myself.is_account(payload.sender)):
        delivery.look_at_pull(pull)


@router.register("merge_group", action="checks_requested")
async def merge_group_made(event: Event, delivery: Delivery) -> None:
    group = delivery.decode(MergeGroupEvent).merge_group
    delivery.schedule(WorkKind.MERGE_GROUP, f"{group.head_sha} {group.head_ref}")
