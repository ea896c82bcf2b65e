"""The job that does each kind of work. A job returns the time at which to run it again, or None."""

from bot.model.work import WorkKind
from bot.reconcile import reconcile
from bot.stages.check import note_merge_group
from bot.stages.landing import land
from bot.stages.sweep import sweep
from bot.stages.wake import wake_commit, wake_run
from bot.worker.runner import Job

JOBS: dict[WorkKind, Job] = {
    WorkKind.PULL: reconcile,
    WorkKind.COMMIT: wake_commit,
    WorkKind.RUN: wake_run,
    WorkKind.BRANCH: land,
    WorkKind.MERGE_GROUP: note_merge_group,
    WorkKind.INSTALLATION: sweep,
}
