"""Decides which pending runs may end without a visit. In any doubt, none may."""

from collections.abc import Iterable

from bot.config.model import Config
from bot.features.checklist.rules.items import Item, ItemState, ProofBasis
from bot.features.checklist.rules.job_pool import OWN_CODE_EVENTS
from bot.features.ci.rules.identity import job_matches
from bot.features.ci.rules.quiet_runs import QuietRuns
from bot.model.ci import UNFINISHED, CiState, Outcome


def quiet_runs(ci: CiState, items: Iterable[Item], config: Config, began_at: float) -> QuietRuns | None:
    suites = {run.id: run.check_suite_id or 0 for run in ci.runs if run.outcome is Outcome.PENDING}
    by_ci = [item for item in items if item.kind.basis is ProofBasis.CI]
    if len(suites) < 2 or not ci.complete or _any_end_matters(ci, config) or not all(map(_is_held, by_ci)):
        return None
    shows_new_failure = any(not failure.excused for failure in ci.failures.values())
    failures_matter = not shows_new_failure or any(item.status.state is not ItemState.FAILED for item in by_ci)
    failing = {job.run.id for job in ci.jobs if job.run and job.outcome is Outcome.FAILED}
    # A run of another event may be one that `verify` follows.
    plain = [run.id for run in ci.runs if run.id in suites and run.event in OWN_CODE_EVENTS]
    awaited = (item.status.awaited_runs for item in by_ci if item.status.state is ItemState.RUNNING)
    return QuietRuns(
        sha=ci.sha,
        at=began_at,
        may_pass=tuple(suites[run] for run in plain),
        may_fail=tuple(suites[run] for run in plain if run in failing or not failures_matter),
        groups=tuple(tuple(suites[run] for run in group if run in suites) for group in (suites, *awaited)),
        failures_matter=failures_matter,
    )


def _any_end_matters(ci: CiState, config: Config) -> bool:
    """These things happen, or are noticed, at whichever visit comes next."""
    cla = config.people.cla_check
    unsigned = cla and not any(job.outcome is Outcome.PASSED and job_matches(cla, job) for job in ci.jobs)
    outside = any(job.run is None and job.outcome in UNFINISHED for job in ci.jobs)
    # A re-run can reveal a flake, and its first attempt has ended already.
    rerun = any(run.attempt > 1 and run.outcome is Outcome.PENDING for run in ci.runs)
    return bool(unsigned or outside or rerun or config.ci.retry_infrastructure)


def _is_held(item: Item) -> bool:
    """Whether the item keeps its state while jobs pass, until the runs that it awaits have all ended."""
    status = item.status
    match status.state:
        case ItemState.FAILED:
            return status.has_failure
        case ItemState.RUNNING:
            return bool(status.awaited_runs)
        case ItemState.PASSED:
            return bool(status.jobs)
        case _:
            return False
