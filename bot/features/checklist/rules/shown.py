"""Turns the evidence of green jobs into an item's status."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from bot import markdown
from bot.features.checklist.rules.items import Item, ItemState, Status
from bot.features.checklist.rules.wording import job_count, job_links
from bot.features.ci.rules.evidence import RunEvidence, Shown, what_it_showed
from bot.features.ci.rules.known_jobs import KnownJob
from bot.model.ci import Job
from bot.workflows.readings import JobLevel

EvidenceByJob = Mapping[Job, RunEvidence]
BY_NAME = "judged by its name"


@dataclass(frozen=True, slots=True)
class GreenJob:
    known: KnownJob
    # What its definition promised, and what the run then showed.
    promised: JobLevel
    shown: Shown
    has_log: bool = False

    @property
    def remark(self) -> str:
        return f"{job_links([self.known.job])} {self.shown.note}"


def green_jobs(passed: list[KnownJob], evidence: EvidenceByJob, backend: str) -> list[GreenJob]:
    """The runner that a job really got can change what it does, so the evidence's own reading is the one used."""
    found = []
    for listed in passed:
        known = evidence[listed.job].known or listed
        if level := known.level(backend):
            own = evidence[listed.job]
            found.append(GreenJob(known, level, what_it_showed(own, backend, level), own.log is not None))
    return found


def showing(green: list[GreenJob], level: JobLevel) -> list[GreenJob]:
    return [one for one in green if one.shown.level is level]


def objection(green: list[GreenJob]) -> Status | None:
    """A status when a job hid a failure, a log is still due, no test job ran a test, or no job did anything."""
    holding = [one for one in green if one.shown.holds]
    if not holding and (due := [one.known.job for one in green if one.shown.waits]):
        return Status(ItemState.RUNNING, f"waiting for the log of {job_links(due)}")
    tests = [one for one in green if one.promised is JobLevel.TESTED]
    # The logs that were read are a sample of the rest, so they decide.
    deciding = [one for one in tests if one.has_log] or tests or green
    idle = holding or ([] if any(one.shown.level for one in deciding) else deciding)
    if not idle:
        return None
    return Status(note=idle[0].remark, url=idle[0].known.job.url, has_failure=bool(holding), not_run=not holding)


def passing(green: list[GreenJob], commit: str) -> Status:
    tests, builds = showing(green, JobLevel.TESTED), showing(green, JobLevel.BUILT)
    jobs = [one.known.job for one in (*tests, *builds)]
    by_name = all(one.known.reading.source == "name" for one in tests or builds)
    counts = [job_count(jobs[: len(tests)], "test job"), job_count(jobs[len(tests) :], "build")]
    # Where a name is the only evidence, the reader should see it.
    notes = [f"{job_links(jobs)} ({BY_NAME})" if by_name else ", ".join(filter(None, counts))]
    notes += [one.remark for one in (*tests, *builds) if one.shown.note][:2]
    return Status(
        ItemState.PASSED,
        "; ".join(notes),
        commit=commit,
        url=jobs[0].url,
        built_only=not tests,
        workflows=tuple(dict.fromkeys(job.run.workflow for job in jobs if job.run)),
        jobs=tuple(jobs),
        files=frozenset().union(*(one.known.reading.files for one in green)),
    )


def held_to_evidence(
    status: Status, item: Item, passed: list[KnownJob], evidence: EvidenceByJob, *, each_must_show: bool
) -> Status:
    """For a pass on jobs that the config chose. `each_must_show` is for jobs that it names one by one."""
    backend, green = item.tested_backend, []
    for listed in passed:
        # The config may name a check that a step published. It has no steps of its own.
        own = evidence[listed.job] if evidence[listed.job].known else RunEvidence(listed)
        known = own.known or listed
        level = (known.level(backend) if backend else None) or max(known.reading.backends.values(), default=None)
        if level or each_must_show:
            level = level or (JobLevel.TESTED if known.named_as_test else JobLevel.BUILT)
            green.append(GreenJob(known, level, what_it_showed(own, None, level), own.log is not None))
    idle = [one for one in green if each_must_show and not one.shown.level]
    if problem := _of_other_code(item, passed) or objection(idle) or objection(green):
        return problem
    tests = [one for one in showing(green, JobLevel.TESTED) if backend and _tests_backend(one.known, backend)]
    by_name = f" ({BY_NAME})" if tests and all(one.known.reading.source == "name" for one in tests) else ""
    return replace(
        status,
        note="; ".join(
            [status.note + by_name, *[one.remark for one in green if one.shown.level and one.shown.note][:2]]
        ),
        built_only=backend is not None and not tests,
        files=frozenset().union(*(one.known.reading.files for one in green)),
    )


def _tests_backend(known: KnownJob, backend: str) -> bool:
    return known.level(backend) is JobLevel.TESTED or (known.named_as_test and not known.reading.backends)


def _of_other_code(item: Item, passed: list[KnownJob]) -> Status | None:
    """A `pull_request_target` job that the config names is meant to run the base's code, as a CLA check is."""
    other = [
        one for one in passed if one.reading.other_code and one.job.run and one.job.run.event != "pull_request_target"
    ]
    if not item.backends or not other or any(one.reading.backends for one in passed):
        return None
    why = markdown.text(other[0].reading.other_code.rstrip("."))
    return Status(note=f"{job_links([other[0].job])} does not run this commit ({why})", url=other[0].job.url)
