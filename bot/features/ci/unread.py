"""The parts of CI that went unread, where one of them may be what should hold a backend."""

from collections.abc import Collection
from functools import partial

from bot import markdown
from bot.features.ci.readings import SentInputs, ask_about_jobs, disabled_workflows, know_jobs
from bot.features.ci.rules.blocking import without_what_never_blocks
from bot.features.ci.rules.unread import unread_workflows, why_job_is_unread
from bot.features.ci.workflow_reader import FileView, ask_workflows, list_files
from bot.features.pull.visit import Visit
from bot.model.ci import CiState, Outcome


async def gather_unread_ci(visit: Visit, ci: CiState, cleared: Collection[str], sent: SentInputs) -> list[str]:
    """Markdown for each part. `cleared` are the affected backends that no longer hold the gate."""
    listing = await list_files(visit, FileView.MERGED)
    parts = [] if listing.has_all_workflows else ["the workflows that GitHub does not list"]
    if workflows := await ask_workflows(visit, FileView.MERGED, unread_workflows):
        off = await disabled_workflows(visit)
        parts += [f"{markdown.code(name, 80)} ({cause})" for name, cause in workflows.items() if name not in off]
    jobs = without_what_never_blocks(ci, visit.config.ci, sent).jobs
    known = await know_jobs(visit, [job for job in jobs if job.outcome not in (Outcome.PASSED, Outcome.SKIPPED)], sent)
    unplaced = [one.job for one in known if one.reading.source != "config" and not all(map(one.concerns, cleared))]
    causes = await ask_about_jobs(
        visit, unplaced, sent, partial(why_job_is_unread, has_all_files=listing.has_all_files)
    )
    for job, cause in zip(unplaced, causes, strict=True):
        if cause:
            parts.append(f"{markdown.link(job.name, job.url, 80)}, which has not passed ({markdown.text(cause, 200)})")
    return parts
