"""Weighs a job's evidence: whose job it is, and whether it builds or tests."""

from collections.abc import Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from bot.detect.catalogue import Catalogue
from bot.workflows.by_name import NameReading
from bot.workflows.judging.evidence import JobEvidence, JobWork
from bot.workflows.judging.machines import Machine
from bot.workflows.judging.purposes import Purpose, says
from bot.workflows.readings import JobLevel

HOSTS = frozenset({"x86", "arm"})
# Processors that a job can only test on such a machine or in an emulator.
_INSTRUCTION_SETS = HOSTS | {"riscv", "power", "s390x", "loongarch"}
# A GPU runner whose make nothing shows is nearly always NVIDIA's.
_USUAL_GPU = "cuda"
_APPLE = frozenset({"mps", "coreml", "mlx"})
_BUILT_IN_GPUS = frozenset({"cuda", "rocm", "xpu"})


class BackendClaim(NamedTuple):
    level: JobLevel
    # The commands that show it.
    work: list[JobWork]
    why: str
    by_name: bool = False


@dataclass(frozen=True)
class Weighing:
    evidence: JobEvidence
    runner: Machine
    name: NameReading
    catalogue: Catalogue
    # The backends of the jobs whose artifacts it downloads.
    handed: frozenset[str] = frozenset()

    @cached_property
    def machine(self) -> Machine:
        """The runner, with what its container, its probes and remote services add."""
        runner, found = self.runner, self.evidence
        vendors = frozenset(found.devices & self.catalogue.backends.keys())
        if "gpus" in found.remote:
            return replace(runner, kind="device", vendors=vendors, label="a remote GPU")
        if found.devices and runner.kind not in ("plain", "mac"):
            label = runner.label if runner.kind != "unknown" else "a runner with a GPU"
            return replace(
                runner, kind="device", vendors=(runner.kind == "device" and runner.vendors) or vendors, label=label
            )
        return runner

    @cached_property
    def is_chore(self) -> bool:
        return self.evidence.analyses or self.name.is_analysis or not self.evidence.work

    @cached_property
    def named(self) -> frozenset[str]:
        return frozenset(self.name.suspects) - self.catalogue.processors - self._off

    @cached_property
    def _off(self) -> frozenset[str]:
        return frozenset(self.evidence.off - self.evidence.on.keys())

    @cached_property
    def accelerators(self) -> frozenset[str]:
        """The backends, other than processors, that the job is for."""
        found, machine = self.evidence, self.machine
        on = found.on.keys() - self.catalogue.processors
        hinted = found.hinted - self.catalogue.processors - self._off
        if machine.kind == "device":
            on |= {backend for backend in found.maybe_on.keys() & hinted if backend in machine.vendors}
        chosen: Set[str]
        if on:
            chosen = on | (self.named & found.maybe_on.keys())
            if machine.kind == "device" and not any(map(self._suits_the_gpu, chosen)) and not found.cpu_only:
                chosen = chosen | machine.vendors - self._off
        elif found.cpu_only or self.name.is_for_cpu:
            chosen = self.named & hinted & (found.software | found.maybe_on.keys())
        else:
            chosen = self._on_device(hinted) if machine.kind == "device" else self._without_device(hinted)
        # On AMD's hardware, or in a HIP build, "cuda" is the name that HIP borrows.
        if machine.kind == "device" and chosen & self.catalogue.borrowed_by(machine.vendors) - machine.vendors:
            return frozenset(chosen - self.catalogue.borrowed_by(machine.vendors) | machine.vendors)
        return frozenset(chosen)

    def _on_device(self, hinted: Set[str]) -> Set[str]:
        vendors = self.machine.vendors - self._off
        if interfaces := (self.named or self.handed) & self.catalogue.portable:
            return interfaces
        if self.machine.vendors:
            return vendors & self.named or vendors
        hinted = hinted - self.catalogue.borrowed_by(hinted)
        usual = {_USUAL_GPU} & self.catalogue.backends.keys() - self._off
        return self.named or self.handed or (hinted if len(hinted) == 1 else usual if not hinted else usual & hinted)

    def _without_device(self, hinted: Set[str]) -> Set[str]:
        found = self.evidence
        own = self.named if self.name.names_it_itself else frozenset()
        if named := self.named & hinted or own:
            return named
        tested = {backend for work in found.does(Purpose.TESTS, Purpose.RUNS) for backend in work.named}
        if chosen := hinted & found.software & (tested | found.maybe_on.keys()):
            return chosen
        if found.does(Purpose.COMPILES) and (toolkits := found.toolkits & hinted - self.catalogue.portable):
            return toolkits - self.catalogue.borrowed_by(toolkits)
        if self.machine.kind in ("own", "unknown") and len(likely := hinted - self.catalogue.borrowed_by(hinted)) == 1:
            return likely & (found.toolkits | self.machine.vendors) or self.handed
        return self.handed if len(self.handed) == 1 else set()

    def claims(self) -> dict[str, BackendClaim]:
        if self.is_chore:
            return {}
        claims = {backend: claim for backend in self.accelerators if (claim := self._claim(backend))}
        processors = self._processors(alone=not self.accelerators)
        return claims | {backend: claim for backend in processors if (claim := self._processor_claim(backend))}

    def suspects(self) -> frozenset[str]:
        if self.evidence.analyses or self.name.is_analysis:
            return frozenset()
        named = frozenset(self.name.suspects) - self._off - HOSTS
        own = named if self.name.names_it_itself else frozenset()
        if not self.evidence.work:
            return own
        if self.name.is_chore and not self._tests and not self.evidence.does(Purpose.COMPILES):
            return frozenset()
        runs = self._tests or (self.name.activity != "build" and self.evidence.does(Purpose.OPAQUE, Purpose.SCRIPT))
        unclaimed = not self.accelerators and not self.evidence.cpu_only
        return own | self.accelerators | (named | (self.handed if runs else set()) if unclaimed else set())

    @cached_property
    def _tests(self) -> list[JobWork]:
        """A test that a Python script only mentions counts where the job or the step is named as a test."""
        found = [work for work in self.evidence.does(Purpose.TESTS, Purpose.RUNS) if not work.tolerated]
        found = [work for work in found if not work.guessed or self._is_named_as_test(work)]
        # A program that a build step runs is usually one of the build's own tools.
        tools = self.name.activity == "build"
        return [work for work in found if work.purpose is Purpose.TESTS or not tools or says("tests", work.step.name)]

    def _is_named_as_test(self, work: JobWork) -> bool:
        step = work.step.name
        by_step = (
            says("tests", step)
            and not says("chores", step)
            and not says("builds", step)
            and "check" not in step.lower()
        )
        return by_step or (self.name.activity == "test" and not step)

    @cached_property
    def _unread_tests(self) -> list[JobWork]:
        """What may be the tests, where none was seen."""
        if self.evidence.does(Purpose.TESTS) and not self._tests:
            return []
        unread = [work for work in self.evidence.does(Purpose.OPAQUE, Purpose.SCRIPT) if not work.tolerated]
        named = [work for work in unread if self._is_named_as_test(work)]
        if self.name.activity == "build":
            return []
        return named or (
            unread[-1:] if self.name.activity == "test" and not self.evidence.does(Purpose.COMPILES) else []
        )

    def _suits_the_gpu(self, backend: str) -> bool:
        vendors = self.machine.vendors
        if backend in vendors or backend in self.catalogue.borrowed_by(vendors):
            return True
        if backend in self.catalogue.portable:
            return not vendors or bool(vendors & (_BUILT_IN_GPUS | self.catalogue.portable))
        # One GPU of unknown make cannot serve two vendors' backends.
        rivals = self.evidence.on.keys() & _BUILT_IN_GPUS - {backend}
        return (
            backend in _BUILT_IN_GPUS and vendors <= self.catalogue.portable and (not rivals or backend in self.named)
        )

    def _device_for(self, backend: str) -> str | None:
        machine = self.machine
        if machine.kind == "device" and self._suits_the_gpu(backend):
            return machine.label
        if machine.kind == "mac" and backend in _APPLE | (self.catalogue.portable - _BUILT_IN_GPUS):
            return machine.label
        if "phones" in self.evidence.remote and backend not in _BUILT_IN_GPUS:
            return "a device farm"
        return "a software device" if backend in self.evidence.software else None

    def _claim(self, backend: str) -> BackendClaim | None:
        device = self._device_for(backend)
        # A job named for one backend may build others on the way, but its tests are not theirs.
        is_its_job = backend in self.named or not self.named or backend in self.machine.vendors
        tests, unread = (
            [
                work
                for work in found
                if is_its_job
                and backend not in work.off
                and (not work.without_device or backend in self.evidence.software)
            ]
            for found in (self._tests, self._unread_tests)
        )
        if device and tests:
            return BackendClaim(JobLevel.TESTED, tests, f"It runs {_main(tests).what} on {device}")
        if (
            unread
            and device
            and (self.machine.kind != "mac" or "self-hosted" in device)
            and device != "a software device"
        ):
            return BackendClaim(JobLevel.TESTED, unread, f"It is named as a test and runs on {device}", by_name=True)
        kind, named_as_test = self.machine.kind, self.name.activity == "test"
        # In "Build / Runtime tests" a job that compiles may only be building them.
        if (
            self.evidence.does(Purpose.COMPILES)
            and says("builds", self.name.text)
            and " and " not in self.name.text.lower().replace("-", " ").replace("_", " ")
        ):
            named_as_test = False
        if (kind == "unknown" and (tests or unread) and named_as_test) or (kind == "own" and tests and named_as_test):
            why = "It is named as a test, and its runner may have a device"
            return BackendClaim(JobLevel.TESTED, tests or unread, why, by_name=True)
        return self._built(
            backend, "but runs no tests" if device or not self._tests else "but has no device to test on"
        )

    def _built(self, backend: str, but: str) -> BackendClaim | None:
        found = self.evidence
        switch = found.on.get(backend) or found.maybe_on.get(backend)
        # Installing a Python package compiles for a backend only when something asks for that.
        asked = switch or backend in found.toolkits or self.name.activity == "build"
        builds = found.does(Purpose.COMPILES, *([Purpose.PACKAGES] if asked else []))
        builds += [
            work
            for work in found.does(Purpose.TESTS, Purpose.RUNS)
            if work.what.startswith(("cargo", "bazel", "go ", "make", "swift", "ninja")) and switch
        ]
        builds = [
            work
            for work in builds
            if not work.tolerated and (switch or not work.guessed or self.name.activity == "build")
        ]
        if builds and (switch or backend not in self.handed):
            return BackendClaim(JobLevel.BUILT, builds, f"It builds{f' with {switch}' if switch else ''}, {but}")
        unread = found.does(Purpose.OPAQUE) + [
            work for work in found.does(Purpose.SCRIPT) if switch and says("builds", work.what)
        ]
        is_build = self.name.activity == "build" or (self.name.activity == "test" and not found.downloads)
        if unread and (is_build or (switch and not self.name.is_chore)) and (switch or backend in self.named):
            return BackendClaim(
                JobLevel.BUILT, unread, "Its steps cannot be read, and no device is known", by_name=True
            )
        return None

    def _processors(self, *, alone: bool) -> Set[str]:
        """A processor that a job is for. Another backend's job only runs on it."""
        found, processors = self.evidence, self.catalogue.processors
        chosen = (found.on.keys() | (set(self.name.suspects) & found.hinted)) & processors - self._off
        if not alone:
            return chosen - HOSTS
        if chosen & _INSTRUCTION_SETS:
            return chosen
        return chosen | (({self.machine.processor} if self.machine.processor else set(self.name.backends)) & processors)

    def _processor_claim(self, backend: str) -> BackendClaim | None:
        machine, found = self.machine, self.evidence
        can_run = backend not in _INSTRUCTION_SETS or machine.processor in (backend, None) or found.emulated
        if can_run and self._tests and (found.does(Purpose.TESTS) or self.name.activity == "test"):
            return BackendClaim(
                JobLevel.TESTED, self._tests, f"It runs {_main(self._tests).what} on {machine.label or 'its runner'}"
            )
        builds = [work for work in found.does(Purpose.COMPILES, Purpose.PACKAGES) if not work.tolerated]
        if builds and not self.name.is_chore and (found.does(Purpose.COMPILES) or self.name.activity):
            return BackendClaim(JobLevel.BUILT, builds, "It builds, but runs no tests on that processor")
        return None


def _main(tests: list[JobWork]) -> JobWork:
    return next((work for work in tests if work.purpose is Purpose.TESTS), tests[0])
