"""One more try for a job that its runner failed."""

from typing import ClassVar

from bot.features.pull.visit import Visit
from bot.github.actions import rerun
from bot.github.errors import Forbidden, NotCarriedOut, NotFound, OutcomeUnknown, Unprocessable
from bot.github.jobs import rerun_job
from bot.logs import get_logger
from bot.model.ci import CiState, FailureClass, Job, Outcome, Run
from bot.model.record import Record, run_scope

log = get_logger(__name__)


class Retried(Record, frozen=True, kw_only=True):
    """In the run's scope, by job id. Stored before the call, so a crash loses the retry rather than doubling it."""

    KIND: ClassVar[str] = "ci.retried"


async def retry_infrastructure(visit: Visit, ci: CiState) -> None:
    pull, config = visit.pull, visit.config
    if not config.ci.retry_infrastructure or not pull.open or pull.draft or visit.looks_like_bad_rebase:
        return
    # Any other run of a fork's code has secrets, and a dispatch runs again only when a person asks.
    events = ("pull_request",) if pull.from_fork else ("pull_request", "push")
    for run in ci.runs:
        if run.outcome is Outcome.FAILED and run.event in events:
            await _retry(visit, ci, run)


async def _retry(visit: Visit, ci: CiState, run: Run) -> None:
    bad = [job for job in ci.jobs if job.run == run and job.outcome in (Outcome.FAILED, Outcome.CANCELLED)]
    ledger = await visit.open_ledger(run_scope(run.id))
    due = [job for job in bad if _lost_for_the_first_time(job, ci) and not ledger.get(Retried, str(job.id))]
    # One call can re-run all failed jobs or a single one. The next is due when the run has ended again.
    chosen = due if due == bad else due[:1]
    if not chosen or chosen[0].id is None:
        return
    for job in chosen:
        await ledger.put(Retried(), str(job.id))
    try:
        if len(chosen) > 1:
            await rerun(visit.client, visit.repository, run.id, failed_only=True)
        else:
            await rerun_job(visit.client, visit.repository, chosen[0].id)
    except NotCarriedOut:
        for job in chosen:
            await ledger.delete(Retried, str(job.id))
        raise
    except (Forbidden, NotFound, OutcomeUnknown, Unprocessable) as error:
        log.warning("cannot retry a lost job", run=run.id, error=str(error))


def _lost_for_the_first_time(job: Job, ci: CiState) -> bool:
    failure = ci.failures.get(job.key)
    return failure is not None and failure.kind is FailureClass.INFRASTRUCTURE and job.failed_attempt is None
