"""`rerun`: the head's workflow runs again, or only their failed jobs."""

from bot.features.checklist.rules.records import Rerun
from bot.features.ci.gather import gather_ci
from bot.features.commands.rules.command import Command
from bot.features.commands.rules.refusal import Refusal
from bot.features.evaluation import Evaluation
from bot.features.pull.visit import Visit
from bot.github import actions
from bot.github.runs import read_run
from bot.model.ci import Outcome

MAX_RERUNS = 30
_UNSUCCESSFUL = (Outcome.FAILED, Outcome.CANCELLED)


async def rerun(visit: Visit, evaluation: Evaluation, command: Command) -> None:
    if [word.lower() for word in command.args] not in ([], ["failed"]):
        raise Refusal(command.usage)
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
        waiting = " GitHub re-runs a workflow only once it has ended." if not evaluation.ci.finished else ""
        raise Refusal(f"No workflow run on this commit has {'failed' if failed_only else 'ended'}.{waiting}")
    if len(runs) > MAX_RERUNS:
        raise Refusal(
            f"That is {len(runs)} runs, and the limit is {MAX_RERUNS}. Try {visit.quote_command('rerun', 'failed')}."
        )
    return Rerun(attempts={run.id: run.attempt for run in runs})


def require_ci(visit: Visit, evaluation: Evaluation) -> None:
    """Requires that CI was read in full. A temporary error retries the command, and a lasting one refuses it."""
    if not evaluation.ci.complete:
        visit.raise_any_failure()
        raise Refusal("I cannot read this commit's CI in full. Please ask again.")
