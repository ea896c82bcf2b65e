"""The job that does each kind of work. A job returns the time at which to run it again, or None."""

from bot.model.work import WorkKind
from bot.stages.sweep import sweep
from bot.worker.runner import Job

JOBS: dict[WorkKind, Job] = {
    WorkKind.INSTALLATION: sweep,
}
