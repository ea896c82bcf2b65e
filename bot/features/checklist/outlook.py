"""Asks the workflows which items a change needs."""

from dataclasses import replace

from bot.features.checklist.dispatcher import sent_inputs
from bot.features.checklist.rules.outlook import (
    NO_OUTLOOK,
    CiOutlook,
    having_a_job,
    look_ahead,
    needing_a_job,
    needs_outlook,
)
from bot.features.ci.readings import know_jobs, pull_events
from bot.features.ci.rules.blocking import without_what_never_blocks
from bot.features.ci.rules.known_jobs import KnownJob
from bot.features.ci.workflow_reader import FileView, ask_workflows
from bot.features.pull.visit import Visit
from bot.model.ci import CiState, Outcome
from bot.model.detection import Detection


async def gather_outlook(visit: Visit, detection: Detection, ci: CiState) -> CiOutlook:
    backends = visit.default_branch.catalogue.backends
    if not needs_outlook(detection, backends):
        return NO_OUTLOOK
    pull = (await pull_events(visit)).of_this_pull()
    outlook = await ask_workflows(visit, FileView.MERGED, lambda reader: look_ahead(reader, pull, detection))
    if not (jobless := set(needing_a_job(detection, backends)) - outlook.with_job):
        return outlook
    # Some services show a job only by running it.
    sent = sent_inputs(visit)
    jobs = await know_jobs(visit, without_what_never_blocks(ci, visit.config.ci, sent).jobs, sent)
    seen = {backend for backend in jobless if any(_makes_required(job, backend) for job in jobs)}
    # A pull request must not get by with deleting its job.
    on_base = await ask_workflows(visit, FileView.BASE, lambda reader: having_a_job(reader, pull, jobless))
    return replace(outlook, with_job=outlook.with_job | on_base | seen)


def _makes_required(known: KnownJob, backend: str) -> bool:
    """A job that only may be the backend's can never prove it, so it holds the item just until it has passed."""
    if known.job.outcome is Outcome.PASSED:
        return backend in known.reading.backends
    return known.job.outcome is not Outcome.SKIPPED and known.concerns(backend)
