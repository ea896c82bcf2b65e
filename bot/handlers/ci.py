"""CI events. They name a commit or a run, since for a fork they name no pull request."""

from gidgethub.routing import Router
from gidgethub.sansio import Event
from msgspec import Struct

from bot.handlers.delivery import Delivery
from bot.handlers.payloads import HasId, Id, Sha
from bot.model.work import WorkKind

# A push starts its workflows together: one look a little later sees them all, with their jobs.
RUN_START_DELAY_SECONDS = 20
FAILURES = frozenset({"failure", "timed_out", "startup_failure", "action_required"})

router = Router()


class RunFields(Struct):
    id: Id
    head_sha: Sha


class RunEvent(Struct):
    workflow_run: RunFields


class CheckFields(Struct):
    head_sha: Sha
    conclusion: str | None = None
    app: HasId | None = None


class CheckRunEvent(Struct):
    check_run: CheckFields


class CheckSuiteEvent(Struct):
    check_suite: CheckFields


class StatusEvent(Struct):
    sha: Sha


@router.register("workflow_run", action="requested")
async def run_requested(event: Event, delivery: Delivery) -> None:
    run = delivery.decode(RunEvent).workflow_run
    delivery.schedule(WorkKind.COMMIT, run.head_sha, delay=RUN_START_DELAY_SECONDS)


@router.register("workflow_run", action="completed")
async def run_completed(event: Event, delivery: Delivery) -> None:
    run = delivery.decode(RunEvent).workflow_run
    delivery.schedule(WorkKind.RUN, run.id)
    delivery.schedule(WorkKind.COMMIT, run.head_sha)


@router.register("check_run", action="completed")
async def check_completed(event: Event, delivery: Delivery) -> None:
    check = delivery.decode(CheckRunEvent).check_run
    if check.conclusion in FAILURES:
        _wake_unless_own(delivery, check)


@router.register("check_suite", action="completed")
async def suite_completed(event: Event, delivery: Delivery) -> None:
    _wake_unless_own(delivery, delivery.decode(CheckSuiteEvent).check_suite)


@router.register("status")
async def status_reported(event: Event, delivery: Delivery) -> None:
    delivery.schedule(WorkKind.COMMIT, delivery.decode(StatusEvent).sha)


def _wake_unless_own(delivery: Delivery, check: CheckFields) -> None:
    if not delivery.myself.is_app(check.app):
        delivery.schedule(WorkKind.COMMIT, check.head_sha)
