"""`rerun`: the head's workflow runs again, or only their failed jobs."""

from bot.features.checklist.rules.records import Rerun
from bot.features.ci.gather import gather_ci
from bot.features.commands.rules.command import Command
from bot.features.commands.rules.refusal import NotUnderstood, Refusal
from bot.features.evaluation import Evaluation
from bot.features.pull.visit import Visit
from bot.github import actions
from bot.github.runs import read_run
from bot.model.ci import CiState, Outcome

MAX_RERUNS = 30
_UNSUCCESSFUL = (Outcome.FAILED, Outcome.CANCELLED)


async def rerun(visit: Visit, evaluation: Evaluation, command: Command) -> None:
    if [word.lower() for word in command.args] not in ([], ["failed"]):
        raise NotUnderstood(command.usage)
    failed_only = bool(command.args)
    intent = visit.ledger.get(Rerun, command.key)
    is_retry = intent is not None
    intent = intent or _plan(visit, evaluation, failed_only=failed_only)
    await visit.ledger.put(intent, command.key)
    for run_id, attempt in intent.attempts.items():
        run = await read_run(visit.client, visit.repository, run_id) if is_retry else None
        if run is None or (run.attempt == attempt and run.outcome is not Outcome.PENDING):
            await actions.rerun(visit.client, visit.repository, run_id, failed_only=failed_only)
        visit.forget(("run", run_id))
    await gather_ci(visit, fresh=True)


def _plan(visit: Visit, evaluation: Evaluation, *, failed_only: bool) -> Rerun:
    """A run that awaits approval is left to wait, and a dispatch that passed, perhaps a release, is not repeated."""
    require_ci(visit, evaluation)
    runs = [
        run
        for run in evaluation.ci.runs
        if run.outcome in _UNSUCCESSFUL
        or (not failed_only and run.outcome is Outcome.PASSED and run.event in ("pull_request", "push"))
    ]
    if not runs:
        raise Refusal(_why_nothing_to_rerun(evaluation.ci, failed_only=failed_only))
    if len(runs) > MAX_RERUNS:
        raise Refusal(
            f"That is {len(runs)} runs, and the limit is {MAX_RERUNS}. Try {visit.quote_command('rerun', 'failed')}."
        )
    return Rerun(attempts={run.id: run.attempt for run in runs})


def _why_nothing_to_rerun(ci: CiState, *, failed_only: bool) -> str:
    waiting = " GitHub re-runs a workflow only once it has ended." if not ci.finished else ""
    outcomes = {run.outcome for run in ci.runs}
    if not failed_only and Outcome.SKIPPED in outcomes:
        return (
            "There is nothing to re-run. A skipped run would see the same event again, and be skipped again. "
            f"Meet its `if:` condition, then push or start it afresh.{waiting}"
        )
    if not failed_only and Outcome.PASSED in outcomes:
        return f"There is nothing to re-run. I repeat a passed run only for a push or a pull request.{waiting}"
    return f"No workflow run on this commit has {'failed' if failed_only else 'ended'}.{waiting}"


def require_ci(visit: Visit, evaluation: Evaluation) -> None:
    """Requires that CI was read in full. A temporary error retries the command, and a lasting one refuses it."""
    if not evaluation.ci.complete:
        visit.raise_any_failure()
        raise Refusal("I cannot read this commit's CI in full. Please ask again.")
