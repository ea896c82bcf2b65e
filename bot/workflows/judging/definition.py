"""Reads one planned job."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from hashlib import blake2b

from cachetools import LRUCache
from propcache import cached_property

from bot.config.problems import Problem
from bot.detect.catalogue import Catalogue
from bot.workflows.by_name import read_name
from bot.workflows.events import Event
from bot.workflows.files import Files
from bot.workflows.judging import other_code
from bot.workflows.judging.evidence import RUNNER_INPUT, EvidenceCollector, JobEvidence, flat_values
from bot.workflows.judging.machines import Machine, read_machine
from bot.workflows.judging.purposes import Purpose
from bot.workflows.judging.switches import SwitchReader
from bot.workflows.judging.weighing import BackendClaim, Weighing
from bot.workflows.planned import UNKNOWN_TEXT, PlannedJob
from bot.workflows.readings import JobLevel, JobReading, ProvingStep
from bot.workflows.shell.job import ShellReader

MAX_PROBLEMS_KEPT = 200
MAX_CACHED_LEGS = 2000


class DefinitionReader:
    def __init__(self, files: Files, catalogue: Catalogue) -> None:
        self.shell = ShellReader(files)
        self.problems: dict[Problem, None] = {}
        self._known: LRUCache[bytes, JobEvidence] = LRUCache(MAX_CACHED_LEGS)
        self._files = files
        self._catalogue = catalogue
        self._switches = SwitchReader(catalogue)

    @cached_property
    def _packages(self) -> frozenset[str]:
        return other_code.own_packages(self._files.paths)

    def read(
        self,
        job: PlannedJob,
        event: Event,
        shown: str,
        workflow_name: str,
        runner: tuple[str, ...],
        handed: Callable[[], frozenset[str]],
    ) -> JobReading:
        """`handed` gives the backends of the jobs that it needs, and is asked only when that can matter."""
        evidence = self._evidence(job)
        # The labels that it really got win, unless they say less than the definition's.
        telling = read_machine(runner, self._catalogue).kind not in ("other", "unknown")
        written = _labels(job)
        is_vague = read_machine(written, self._catalogue).kind == "unknown"
        labels = runner if telling or (runner and is_vague) else written
        name = read_name(shown, workflow_name, self._catalogue)
        weighing = Weighing(evidence, self._machine(job, labels, evidence.has_steps), name, self._catalogue)
        if job.needs and evidence.downloads and not evidence.on and not weighing.named and not weighing.is_chore:
            weighing = replace(weighing, handed=handed() - self._catalogue.processors)
        claims = dict(sorted(weighing.claims().items()))
        files = job.files | evidence.files
        suspects = weighing.suspects().union(claims)
        cause = suspects and (
            other_code.other_ref(job, event, evidence) or other_code.published_package(evidence, self._packages)
        )
        if cause:
            return JobReading(source="definition", why=f"{cause}.", other_code=f"{cause}.", files=files)
        best = max(
            claims.items(), key=lambda one: (one[0] not in self._catalogue.processors, one[1].level), default=None
        )
        archs = {
            **evidence.archs,
            **{
                clue.value: clue.backend
                for text in (shown, *labels)
                for clue in self._switches.in_text(text)
                if clue.kind == "arch"
            },
        }
        return JobReading(
            backends={backend: claims[backend].level for backend in self._catalogue.in_order(claims)},
            suspects=suspects,
            source="name" if best and best[1].by_name else "definition",
            why=f"{best[1].why}." if best else _why_nothing(weighing),
            steps=tuple(_proving_steps(claims)),
            archs=frozenset(arch for arch, backend in archs.items() if backend in suspects),
            runner_archs=frozenset(self._catalogue.archs_in(" ".join(labels))),
            version_text=_version_text(job, name.text, evidence),
            may_build_other_ref=other_code.may_build_other_ref(job, event),
            does_work=_does_work(evidence),
            files=files,
        )

    def _evidence(self, job: PlannedJob) -> JobEvidence:
        """A leg is mostly the same for every event that starts it, so it is read once."""
        steps = [
            (one.name, one.runs, one.run, one.uses, one.inputs, one.env, one.working_directory, one.continue_on_error)
            for one in job.steps
        ]
        given = (
            job.file,
            job.line,
            job.runner,
            job.container_image,
            job.container_options,
            job.matrix,
            job.inputs,
            steps,
        )
        key = blake2b(repr(given).encode(errors="replace")).digest()
        if key not in self._known:
            commands = self.shell.commands(job)
            if len(self.problems) < MAX_PROBLEMS_KEPT:
                self.problems |= dict.fromkeys(commands.problems)
            self._known[key] = EvidenceCollector(self._switches, job, commands).collect()
        return self._known[key]

    def _machine(self, job: PlannedJob, labels: tuple[str, ...], has_script: bool) -> Machine:
        machine = read_machine(labels, self._catalogue)
        # A workflow that runs a script for its caller has a plain runner unless the caller asks for another.
        return replace(machine, kind="other") if job.calls and has_script and not labels else machine


def _labels(job: PlannedJob) -> tuple[str, ...]:
    if not job.calls:
        return job.runner
    given = tuple(value for name, value in job.inputs.items() if value and RUNNER_INPUT.fullmatch(name))
    # An input named "os" holds either a runner's label or only a system, such as "linux".
    return given or tuple(value for name, value in job.inputs.items() if name == "os" and re.search("[-.]", value))


def _does_work(evidence: JobEvidence) -> bool | None:
    if evidence.does(Purpose.COMPILES, Purpose.PACKAGES, Purpose.RUNS, Purpose.TESTS):
        return True
    return None if evidence.work else False


def _why_nothing(weighing: Weighing) -> str:
    if weighing.is_analysis:
        return "It checks or documents the code."
    return "It was not seen to build or test a backend." if weighing.evidence.work else "It builds and tests nothing."


def _proving_steps(claims: Mapping[str, BackendClaim]) -> Iterator[ProvingStep]:
    found: dict[tuple[str, bool, bool], dict[str, None]] = {}
    for backend, claim in claims.items():
        masking = {work.step.name for work in claim.work if work.masked and claim.level is JobLevel.TESTED}
        for step in (work.step for work in claim.work if work.step.name or masking):
            tolerated = step.continue_on_error is not False or step.name in masking
            key = (step.name, claim.level is JobLevel.TESTED, tolerated)
            found.setdefault(key, {})[backend] = None
    for (name, tests, tolerated), backends in found.items():
        yield ProvingStep(name, tests, tuple(backends), tolerated)


def _version_text(job: PlannedJob, name: str, evidence: JobEvidence) -> str:
    given = [*flat_values(job.matrix), *job.inputs.items()]
    given += [
        pair
        for step in job.steps
        if not step.uses.startswith("actions/")
        for pair in (*step.env.items(), *step.inputs.items())
        if step.runs is not False
    ]
    kind = job.inputs.get("gpu-arch-type", "")
    versions = (
        f"{re.sub(r'(?i)[-_]?ver(?:sion)?$', '', key).replace('gpu-arch', kind)} {value}"
        for key, value in given
        if re.fullmatch(r"[a-z]{0,5}[\d.]{1,12}", value)
    )
    return ", ".join(dict.fromkeys([name, *versions, *evidence.images])).replace(UNKNOWN_TEXT, " ")[:2000]
