"""Weighs a job's evidence: whether it builds or tests each backend that it is for."""

from collections.abc import Set
from typing import NamedTuple

from propcache import cached_property

from bot.detect.lexicon import parts_of
from bot.workflows.judging.evidence import JobWork
from bot.workflows.judging.purposes import Purpose, says
from bot.workflows.judging.targets import GPU_MAKES, JobTargets
from bot.workflows.readings import JobLevel

HOSTS = frozenset({"x86", "arm"})
# Processors that a job can only test on such a machine or in an emulator.
_INSTRUCTION_SETS = HOSTS | {"riscv", "power", "s390x", "loongarch"}
_APPLE = frozenset({"mps", "coreml", "mlx"})
# These tools build what they then test or run.
_COMPILE_FIRST = ("cargo", "bazel", "go ", "make", "swift", "ninja")


class BackendClaim(NamedTuple):
    level: JobLevel
    # The commands that show it.
    work: list[JobWork]
    why: str
    by_name: bool = False


class Weighing(JobTargets):
    def claims(self) -> dict[str, BackendClaim]:
        if self.is_chore:
            return {}
        claims = {backend: claim for backend in self.accelerators if (claim := self._claim(backend))}
        processors = self._processors(alone=not self.accelerators)
        return claims | {backend: claim for backend in processors if (claim := self._processor_claim(backend))}

    def suspects(self) -> frozenset[str]:
        if self.is_analysis:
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
        by_file = work.purpose is Purpose.OPAQUE and _names_a_test(work.what.rpartition("/")[2])
        return _names_a_test(step) or by_file or (self.name.activity == "test" and not step)

    @cached_property
    def _unread_tests(self) -> list[JobWork]:
        """What may be the tests, where none was seen."""
        if any(work.tolerated for work in self.evidence.does(Purpose.TESTS)):
            return []
        unread = [work for work in self.evidence.does(Purpose.OPAQUE, Purpose.SCRIPT) if not work.tolerated]
        named = [work for work in unread if self._is_named_as_test(work)]
        if self.name.activity == "build":
            return []
        # Tests come after the build.
        unread = [work for work in unread if says("runs", work.step.name) or not says("chores", work.step.name)]
        last = [work for work in self.evidence.work if work.purpose is Purpose.COMPILES or work in unread][-1:]
        return named or [work for work in last if work in unread and self.name.activity == "test"]

    def _device_for(self, backend: str) -> str | None:
        machine = self.machine
        if machine.kind == "device" and self._suits_the_gpu(backend):
            return machine.label
        if machine.kind == "mac" and backend in _APPLE | (self.catalogue.portable - GPU_MAKES):
            return machine.label
        if "phones" in self.evidence.remote and backend not in GPU_MAKES:
            return "a device farm"
        return "a software device" if backend in self.evidence.software else None

    def _counting_for(self, backend: str, found: list[JobWork]) -> list[JobWork]:
        # A job named for one backend may build others on the way, but its tests are not theirs.
        if self.named - self.machine.vendors and backend not in self.named | self.machine.vendors:
            return []
        needs_no_gpu = backend in self.evidence.software
        found = [work for work in found if backend not in work.off and (needs_no_gpu or not work.without_device)]
        # Where the backend's own tests may be skipped, the job's other tests cannot stand in for them.
        own = [work for work in found if work.purpose is Purpose.TESTS and self._is_meant_for(backend, work)]
        return own if own and not any(work.step.runs for work in own) else found

    def _is_meant_for(self, backend: str, work: JobWork) -> bool:
        name = work.step.name
        return backend in work.named or "gpu" in parts_of(name) or backend in self.catalogue.named_in(name)

    @property
    def _is_surely_named_as_test(self) -> bool:
        """In "Build / Runtime tests", a job that compiles may only be building them."""
        only_builds = says("builds", self.name.text) and "and" not in parts_of(self.name.text)
        return self.name.activity == "test" and not (only_builds and self.evidence.does(Purpose.COMPILES))

    def _claim(self, backend: str) -> BackendClaim | None:
        device, kind = self._device_for(backend), self.machine.kind
        tests, unread = self._counting_for(backend, self._tests), self._counting_for(backend, self._unread_tests)
        if device and tests:
            return BackendClaim(JobLevel.TESTED, tests, f"It runs {_main(tests).what} on {device}")
        if device and unread and (kind == "device" or "self-hosted" in device):
            return BackendClaim(JobLevel.TESTED, unread, f"It is named as a test and runs on {device}", by_name=True)
        if work := self._tests_on_unknown_hardware(backend, tests, unread):
            why = "It is meant to test a device, and its runner may have one"
            return BackendClaim(JobLevel.TESTED, work, why, by_name=True)
        switch = self.evidence.on.get(backend) or self.evidence.maybe_on.get(backend)
        if builds := self._builds(backend, switched=bool(switch)):
            but = "runs no tests on a device" if device or not self._tests else "has no device to test on"
            return BackendClaim(JobLevel.BUILT, builds, f"It builds{f' with {switch}' if switch else ''}, but {but}")
        if unread := self._unread_builds(backend, switched=bool(switch)):
            return BackendClaim(
                JobLevel.BUILT, unread, "Its steps cannot be read, so it counts as a build", by_name=True
            )
        return None

    def _tests_on_unknown_hardware(self, backend: str, tests: list[JobWork], unread: list[JobWork]) -> list[JobWork]:
        """The tests that count although the runner's labels name no device."""
        kind = self.machine.kind
        if not self.may_have_device:
            return []
        if self._is_surely_named_as_test and kind != "other":
            return tests or (unread if kind == "unknown" else [])
        is_meant = self.expects_gpu or (backend in self.named and self.name.names_it_itself)
        return [work for work in tests if work.purpose is Purpose.TESTS and is_meant and self.name.activity != "build"]

    def _builds(self, backend: str, *, switched: bool) -> list[JobWork]:
        found = self.evidence
        if backend in self.handed and not switched:
            return []
        meant = switched or self.name.activity == "build"
        builds = found.does(Purpose.COMPILES)
        # Installing a Python package compiles for a backend only when something asks for that.
        if meant or backend in found.toolkits:
            builds += found.does(Purpose.PACKAGES)
        if switched:
            builds += [work for work in found.does(Purpose.TESTS, Purpose.RUNS) if work.what.startswith(_COMPILE_FIRST)]
        return [work for work in builds if not work.tolerated and (meant or not work.guessed)]

    def _unread_builds(self, backend: str, *, switched: bool) -> list[JobWork]:
        found, name = self.evidence, self.name
        if switched and not name.is_chore:
            return found.does(Purpose.OPAQUE) + [
                work for work in found.does(Purpose.SCRIPT) if says("builds", work.what)
            ]
        is_build = name.activity == "build" or (name.activity == "test" and not found.downloads)
        return found.does(Purpose.OPAQUE) if is_build and backend in self.named else []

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


def _names_a_test(name: str) -> bool:
    return says("tests", name) and not says("chores", name) and not says("builds", name) and "check" not in name.lower()


def _main(tests: list[JobWork]) -> JobWork:
    return next((work for work in tests if work.purpose is Purpose.TESTS), tests[0])
