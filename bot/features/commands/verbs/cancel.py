"""`cancel`: stops what the bot started. A writer may stop all of it, and anyone what they asked for."""

from msgspec.structs import replace

from bot import markdown
from bot.features.checklist.ciflow import tag_name
from bot.features.checklist.dispatcher import abandon
from bot.features.checklist.routes import was_started_by
from bot.features.checklist.rules.records import Cancelling, CiflowTag, Dispatch, LabelPermit, RouteTaken
from bot.features.checklist.run_chains import read_watched_run, started_by
from bot.features.commands.rules.command import Command
from bot.features.commands.rules.refusal import Refusal
from bot.features.commands.verbs.landing import cancel_landing
from bot.features.commands.verbs.rerun import require_ci
from bot.features.evaluation import Evaluation
from bot.features.labels.writes import choose_label, remove_named_label
from bot.features.pull.visit import Visit
from bot.github.actions import cancel_run
from bot.model.ci import UNFINISHED, Run


async def cancel(visit: Visit, evaluation: Evaluation, command: Command) -> None:
    stopped = [await cancel_landing(visit, command)]
    stopped += [await _cancel_dispatch(visit, command, dispatch) for dispatch in visit.ledger.all(Dispatch).values()]
    labels = [route.label for route in _label_routes(visit)]
    for label in dict.fromkeys((*visit.ledger.all(CiflowTag), *labels)):
        stopped.append(await _cancel_label(visit, evaluation, command, label))
    if not any(stopped):
        whose = "I started" if command.is_writer else "you asked for"
        advice = "" if command.is_writer else " Stopping someone else's needs write access."
        raise Refusal(f"Nothing that {whose} is running.{advice}")


async def _cancel_dispatch(visit: Visit, command: Command, dispatch: Dispatch) -> bool:
    if dispatch.cancelled_by == command.key:
        return True
    if dispatch.phase == "abandoned" or not (command.is_writer or dispatch.who_id == command.asking.author.id):
        return False
    if dispatch.phase in ("sending", "accepted"):
        raise Refusal("A run is starting and I cannot name it yet. Ask again in a minute.")
    if dispatch.run_id:
        runs = [await read_watched_run(visit, run_id) for run_id in started_by(visit, dispatch.run_id)]
        if not await _cancel_runs(visit, f"{command.key} {dispatch.key}", [run for run in runs if run]):
            return False
    problem = f"cancelled by {markdown.text(command.asking.author.login)}"
    await abandon(visit, replace(dispatch, cancelled_by=command.key), problem)
    return True


def _label_routes(visit: Visit) -> list[RouteTaken]:
    routes = visit.ledger.all(RouteTaken).values()
    return [route for route in routes if route.kind == "label" and route.commit == visit.pull.head_sha]


async def _cancel_label(visit: Visit, evaluation: Evaluation, command: Command, label: str) -> bool:
    permit = visit.ledger.get(LabelPermit, label.lower())
    if not (command.is_writer or (permit and permit.who_id == command.asking.author.id)):
        return False
    require_ci(visit, evaluation)
    routes = [route for route in _label_routes(visit) if route.label == label]
    runs = [
        run
        for run in evaluation.ci.runs
        if run.head_branch == tag_name(visit, label) or any(was_started_by(visit, route, None, run) for route in routes)
    ]
    if not await _cancel_runs(visit, f"{command.key} {label}", runs):
        return False
    # The label would start it again on the next push.
    await choose_label(visit, command.asking.author, command.asking.at, label, present=False)
    await remove_named_label(visit, label)
    return True


async def _cancel_runs(visit: Visit, key: str, runs: list[Run]) -> bool:
    """Cancels the runs. Returns True if any was running, now or during an earlier try of this command."""
    running = [run for run in runs if run.outcome in UNFINISHED]
    if running:
        await visit.ledger.put(Cancelling(), key)
    for run in running:
        await cancel_run(visit.client, visit.repository, run.id)
    return visit.ledger.get(Cancelling, key) is not None
