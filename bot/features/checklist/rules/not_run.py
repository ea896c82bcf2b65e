"""Why the jobs that would prove an item did not run."""

from bot import markdown
from bot.features.checklist.rules.items import ItemState, Status
from bot.features.checklist.rules.job_pool import JobPool
from bot.features.ci.rules.forecast import CI_START_SECONDS, ExpectedJob
from bot.model.ci import Run
from bot.workflows.planned import UNKNOWN_TEXT, Obstacle

# The cause that is easiest to remove comes first.
_ORDER = ("draft", "label", "fork", "paths", "branch", "needs", "condition", "event")
_ROOM_FOR_TWO_REASONS = 120


def unstarted(jobs: list[ExpectedJob], pool: JobPool) -> list[ExpectedJob]:
    """Those whose workflow has no run for the head. One run will do where both a push and a pull request start it."""
    runs = _runs(pool)
    return [job for job in jobs if job.workflow not in runs]


def _runs(pool: JobPool) -> dict[str, Run]:
    return {run.workflow: run for run in pool.runs("pull_request", "pull_request_target", "push")}


def why_not_run(expected: list[ExpectedJob], pool: JobPool) -> Status | None:
    """None when no workflow has such a job for pull requests."""
    due = [job for job in expected if job.runs is not False]
    if absent := unstarted(due, pool):
        return _not_started(absent, pool)
    if due:
        run = _runs(pool)[due[0].workflow]
        note = f"{markdown.link(run.name, run.url)} skipped {markdown.code(due[0].id_path[0], 60)}"
        if due[0].runs and not due[0].certain and UNKNOWN_TEXT not in due[0].name:
            note += "; it would run now, so push again, or close and reopen"
        return Status(note=note, url=run.url, not_run=True)
    held = [(job, job.obstacle) for job in expected if job.obstacle]
    held.sort(key=lambda pair: _ORDER.index(pair[1].kind))
    reasons = list(dict.fromkeys(_reason(job, obstacle) for job, obstacle in held))
    shown = reasons[:2] if len("".join(reasons[:2])) <= _ROOM_FOR_TWO_REASONS else reasons[:1]
    return Status(note=f"not run: {'; '.join(shown)}", not_run=True) if reasons else None


def _not_started(jobs: list[ExpectedJob], pool: JobPool) -> Status:
    judged, names = pool.judged, _codes(tuple(dict.fromkeys(job.workflow for job in jobs)), "and")
    if judged.pull.mergeable is False and all(job.event == "pull_request" for job in jobs):
        return Status(note=f"GitHub does not start {names} while this conflicts with its base")
    if judged.now < judged.pushed_at + CI_START_SECONDS:
        # The comment is not edited when they start, so this must stay true while they run.
        return Status(ItemState.RUNNING, f"waiting for {names}")
    return Status(note=f"not run: {names} did not start for this commit", not_run=True)


def _reason(job: ExpectedJob, obstacle: Obstacle) -> str:
    name, details = markdown.code(job.workflow), obstacle.details
    wanted = tuple(detail for detail in details if not detail.startswith("!"))
    # Most filters list the workflow's own file first, which is not what a reader wants to know.
    wanted = tuple(sorted(wanted, key=lambda pattern: pattern.startswith(".")))
    ignored = _codes(tuple(detail.removeprefix("!") for detail in details), "and")
    match obstacle.kind:
        case "paths":
            return f"{name} runs only for {_codes(wanted)}" if wanted else f"{name} ignores {ignored}"
        case "label":
            return f"{name} needs the label {_codes(details)}"
        case "branch":
            return f"{name} runs only for the branch {_codes(wanted)}" if wanted else f"{name} ignores {ignored}"
        case "draft":
            return f"{name} waits until this is no longer a draft"
        case "fork":
            return f"{name} does not run for a fork"
        case "event":
            return f"{name} runs only on {_codes(details)}"
        case "needs":
            return f"in {name} it needs {_codes(details)}, which does not run"
        case "condition":
            return f"in {name} it runs only if {_codes(details)}"


def _codes(values: tuple[str, ...], last: str = "or") -> str:
    return markdown.series([markdown.code(value, 80) for value in values], limit=3, last=last)
