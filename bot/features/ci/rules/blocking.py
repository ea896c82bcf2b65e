"""Which of a commit's CI can hold up an item or a merge."""

from collections.abc import Collection
from dataclasses import replace

from bot.config.ci_section import CiConfig
from bot.features.ci.rules.identity import job_matches
from bot.model.ci import CiState, Job, Outcome, Run


def without_what_never_blocks(ci: CiState, config: CiConfig, started_by_verify: Collection[int]) -> CiState:
    """Leaves out a run that a person started and that has not passed, and an unstable status that has not ended."""

    def is_trial(run: Run | None) -> bool:
        return run is not None and run.started_by_hand and run.id not in started_by_verify

    def is_ignored(job: Job) -> bool:
        if job.run is None:
            return job.outcome is Outcome.PENDING and any(job_matches(pattern, job) for pattern in config.unstable)
        return is_trial(job.run) and job.run.outcome is not Outcome.PASSED

    runs = tuple(run for run in ci.runs if not is_trial(run) or run.outcome is Outcome.PASSED)
    return replace(ci, runs=runs, jobs=tuple(job for job in ci.jobs if not is_ignored(job)))
