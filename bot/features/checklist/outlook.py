"""Asks the workflows which items a change needs."""

from dataclasses import replace

from bot.features.checklist.dispatcher import sent_inputs
from bot.features.checklist.rules.outlook import NO_OUTLOOK, CiOutlook, look_ahead, needing_a_job, needs_outlook
from bot.features.ci.readings import know_jobs, pull_events
from bot.features.ci.workflow_reader import FileView, ask_workflows
from bot.features.pull.visit import Visit
from bot.model.ci import CiState
from bot.model.detection import Detection


async def gather_outlook(visit: Visit, detection: Detection, ci: CiState) -> CiOutlook:
    backends = visit.default_branch.catalogue.backends
    if not needs_outlook(detection, backends):
        return NO_OUTLOOK
    pull = (await pull_events(visit)).of_this_pull()
    outlook = await ask_workflows(visit, FileView.MERGED, lambda reader: look_ahead(reader, pull, detection))
    if not (jobless := set(needing_a_job(detection, backends)) - outlook.with_job):
        return outlook
    # Outside CI shows a job only by running it, and a pull request must not get by with deleting its job.
    ran = {backend for job in await know_jobs(visit, ci.jobs, sent_inputs(visit)) for backend in job.reading.backends}
    on_base = await ask_workflows(visit, FileView.BASE, lambda reader: look_ahead(reader, pull, detection))
    return replace(outlook, with_job=outlook.with_job | on_base.with_job | (ran & jobless))
