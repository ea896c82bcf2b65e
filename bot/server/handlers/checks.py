"""Clicks on the App's own check run. GitHub sends these only to the App that owns the run."""

import re

from gidgethub.routing import Router
from gidgethub.sansio import Event
from msgspec import Struct

from bot.model.observations import ButtonPressed, RerunPressed
from bot.model.pull import GHOST, Account
from bot.model.record import commit_scope
from bot.model.work import WorkKind
from bot.server.handlers.delivery import Delivery
from bot.server.handlers.payloads import HasId, Id, Sha

PULL_NUMBER = re.compile(r"[1-9][0-9]{0,9}")

router = Router()


class OwnedCheck(Struct):
    id: Id
    head_sha: Sha
    app: HasId | None = None
    external_id: str | None = None


class RequestedAction(Struct):
    identifier: str = ""


class ClickEvent(Struct):
    check_run: OwnedCheck
    sender: Account | None = None
    requested_action: RequestedAction | None = None


class SuiteEvent(Struct):
    check_suite: OwnedCheck


@router.register("check_run", action="requested_action")
@router.register("check_run", action="rerequested")
async def clicked(event: Event, delivery: Delivery) -> None:
    payload = delivery.decode(ClickEvent)
    run = payload.check_run
    if not delivery.myself.is_app(run.app):
        return
    if event.data["action"] == "rerequested":
        _note_rerun(delivery, run.head_sha, run.id)
    if not (run.external_id and PULL_NUMBER.fullmatch(run.external_id)):
        delivery.schedule(WorkKind.COMMIT, run.head_sha)
        return
    button = ButtonPressed(
        identifier=payload.requested_action.identifier if payload.requested_action else "rerequested",
        sha=run.head_sha,
        check_run_id=run.id,
        sender=payload.sender or GHOST,
        delivery=delivery.id,
    )
    delivery.observe(int(run.external_id), button)
    delivery.schedule(WorkKind.PULL, run.external_id)


@router.register("check_suite", action="rerequested")
async def suite_rerequested(event: Event, delivery: Delivery) -> None:
    suite = delivery.decode(SuiteEvent).check_suite
    if delivery.myself.is_app(suite.app):
        _note_rerun(delivery, suite.head_sha, None)
        delivery.schedule(WorkKind.COMMIT, suite.head_sha)


def _note_rerun(delivery: Delivery, sha: str, check_run_id: int | None) -> None:
    pressed = RerunPressed(check_run_id=check_run_id)
    delivery.changes.add_record(delivery.repository().id, commit_scope(sha), pressed, delivery.id)
