"""The CI stage: the runs and jobs of the head, with each failure classified."""

import asyncio
from dataclasses import replace

from bot.config.load import CONFIG_PATH
from bot.features.ci.elsewhere import gather_failures_elsewhere, remember_flake
from bot.features.ci.logs import ask_again_later, read_findings
from bot.features.ci.rules.classify import FailuresElsewhere, classify, passed_on_rerun
from bot.features.ci.time_limits import fail_timed_out
from bot.features.pull.visit import Visit
from bot.github.runs import read_ci
from bot.model.ci import CiState, Failure, Job, Outcome

# Of one commit. The jobs that failed after these are new failures whose log was not read.
MAX_LOGS = 50


async def gather_ci(visit: Visit, *, fresh: bool) -> CiState:
    """Every visit reads CI, so proof is never stale. The cost is kept down by which events cause a visit."""
    if fresh:
        visit.forget("ci")
    return await visit.once("ci", lambda: _read_and_classify(visit, fresh=fresh))


async def _read_and_classify(visit: Visit, *, fresh: bool) -> CiState:
    ci = await read_ci(visit.client, visit.repository, visit.pull.head_sha, visit.app.id)
    if not (visit.pull.open or visit.just_merged):
        return ci
    ci = replace(ci, jobs=await fail_timed_out(visit, ci.jobs))
    if not ci.complete:
        ask_again_later(visit, visit.heads.pushed_at)
    failed = sorted((job for job in ci.jobs if job.outcome is Outcome.FAILED), key=lambda job: job.completed_at or 0)
    rerun = [(job, job.failed_attempt) for job in ci.jobs if job.outcome is Outcome.PASSED and job.failed_attempt]
    failures = await asyncio.gather(
        *(_classify(visit, job, with_log=place < MAX_LOGS, fresh=fresh) for place, job in enumerate(failed))
    )
    recovered = {
        job.key: await _recover(visit, job, attempt, with_log=place < MAX_LOGS)
        for place, (job, attempt) in enumerate(rerun, len(failed))
    }
    by_key = {job.key: failure for job, failure in zip(failed, failures, strict=True)}
    return replace(ci, failures=by_key, recovered=recovered, on_request=fresh)


async def _classify(visit: Visit, job: Job, *, with_log: bool, fresh: bool) -> Failure:
    findings = await read_findings(visit, job, fresh=fresh) if with_log else None
    evidence = await visit.attempt(gather_failures_elsewhere(visit, job, findings), FailuresElsewhere())
    return classify(job, findings, evidence, visit.config.ci, _config_url(visit))


async def _recover(visit: Visit, job: Job, failed_attempt: Job, *, with_log: bool) -> Failure:
    findings = await read_findings(visit, failed_attempt) if with_log else None
    await remember_flake(visit, failed_attempt, findings, visit.pull.number)
    return passed_on_rerun(job, failed_attempt, findings)


def _config_url(visit: Visit) -> str:
    home = visit.pull.repository_url
    if visit.default_branch.policy.inherited:
        home = f"{home.rpartition('/')[0]}/.github"
    return f"{home}/blob/HEAD/{CONFIG_PATH}"
