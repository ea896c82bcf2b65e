"""The summary of a commit's CI by backend, and when a newer one is worth editing the comment for."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

from bot.detect.catalogue import Catalogue
from bot.features.ci.rules.known_jobs import KnownJob
from bot.features.ci.rules.records import BackendGroup, Summary, SummaryLine
from bot.model.ci import UNFINISHED, CiState, Failure, FailureClass, Job, Outcome
from bot.model.pull import PullRequest
from bot.workflows.by_name import backends_named

# More than a comment can hold.
MAX_ENTRIES = 300
_MAX_TEXT = 300
_ENTRY_ORDER = (*FailureClass, Outcome.AWAITING_APPROVAL, Outcome.CANCELLED)


def summarise(
    ci: CiState,
    known: Iterable[KnownJob],
    catalogue: Catalogue,
    affected: Iterable[str],
    merge_base: str | None,
    from_pulls: Mapping[str, int],
) -> Summary:
    """`from_pulls` maps a job's key to the lower member of the stack that fails in the same way."""
    by_backends: dict[tuple[str, ...], list[SummaryLine]] = defaultdict(list)
    readings = {one.job.key: one for one in known}
    for job in sorted((*ci.jobs, *_runs_without_a_job_to_show(ci)), key=_place):
        by_backends[_listed_under(readings.get(job.key) or KnownJob(job), catalogue)].append(
            _entry(job, ci, from_pulls.get(job.key))
        )
    if by_backends and ci.finished and ci.complete:
        # A backend that nothing ran for must not be invisible.
        ran = {backend for backends in by_backends for backend in backends}
        by_backends |= {(backend,): [] for backend in affected if backend not in ran}
    order = list(catalogue.backends)
    groups = (
        _group(" and ".join(catalogue.backends[backend].name for backend in backends), by_backends[backends])
        for backends in sorted(by_backends, key=lambda ids: [order.index(each) for each in ids] or [len(order)])
    )
    runs_ended = bool(ci.runs) and all(run.outcome is not Outcome.PENDING for run in ci.runs)
    return Summary(sha=ci.sha, merge_base=merge_base, groups=tuple(groups), complete=ci.complete, runs_ended=runs_ended)


def worth_an_edit(shown: Summary | None, latest: Summary) -> bool:
    """Between a push and the verdict, counts alone are not."""
    if shown is None or shown.sha != latest.sha:
        return True
    if not latest.complete and not latest.groups:
        return not shown.failures
    if shown.beside != latest.beside or shown.is_verdict or latest.is_verdict or shown.complete != latest.complete:
        return True
    # An outside status can stay pending for days, waiting for a person.
    if latest.runs_ended != shown.runs_ended and (latest.runs_ended or shown.failures != latest.failures):
        return True
    first_failure = bool(latest.failures) and not shown.failures
    return first_failure or bool(latest.count(FailureClass.NEW)) > bool(shown.count(FailureClass.NEW))


def _listed_under(known: KnownJob, catalogue: Catalogue) -> tuple[str, ...]:
    """The backends that the checklist counts it for. Without a definition, a runner in its name will do."""
    reading = known.reading
    counted = catalogue.in_order({*reading.backends, *reading.suspects})
    return counted or (backends_named(known.job.name, catalogue) if reading.source == "name" else ())


def _place(job: Job) -> str:
    """Dispatched runs go last and by name, since one `verify` starts its runs in no fixed order."""
    return job.full_name if job.run and job.run.event == "workflow_dispatch" else ""


def _runs_without_a_job_to_show(ci: CiState) -> Iterator[Job]:
    """Such as one that awaits approval, or whose next jobs do not exist yet."""
    shown = {(job.run.id, job.outcome) for job in ci.jobs if job.run}
    started = {run_id for run_id, _ in shown}
    for run in ci.runs:
        waits = run.outcome in UNFINISHED
        cut_off = run.outcome is Outcome.CANCELLED and (run.id, Outcome.FAILED) not in shown
        if run.id not in started or ((waits or cut_off) and (run.id, run.outcome) not in shown):
            outcome = Outcome.SKIPPED if run.outcome is Outcome.PASSED else run.outcome
            yield Job(f"run {run.id}", "(workflow)", outcome, run.url, run=run)


def _entry(job: Job, ci: CiState, from_pull: int | None) -> SummaryLine:
    name = job.full_name[:_MAX_TEXT]
    failure = ci.failures.get(job.key, Failure()) if job.outcome is Outcome.FAILED else ci.recovered.get(job.key)
    if failure is None:
        return SummaryLine(name, job.url, job.outcome)
    url = job.failed_attempt.url if job.key in ci.recovered and job.failed_attempt else job.url
    detail = failure.detail[:_MAX_TEXT]
    note = "started by hand, so it does not block" if job.run and job.run.started_by_hand else failure.note
    return SummaryLine(name, url, failure.kind, detail, failure.more, note, failure.evidence_url, from_pull)


def _group(name: str, entries: list[SummaryLine]) -> BackendGroup:
    listed = [entry for kind in _ENTRY_ORDER for entry in entries if entry.kind == kind]
    return BackendGroup(name, dict(Counter(str(entry.kind) for entry in entries)), tuple(listed[:MAX_ENTRIES]))


def member_state(member: PullRequest) -> str:
    if member.open:
        return "draft" if member.draft else "open"
    return "merged" if member.merged or "merged" in map(str.lower, member.labels) else "closed"
