"""Which backends, other than processors, a job is for."""

from collections.abc import Set
from dataclasses import dataclass, replace

from propcache import cached_property

from bot.detect.catalogue import Catalogue
from bot.workflows.by_name import NameReading
from bot.workflows.judging.evidence import JobEvidence
from bot.workflows.judging.machines import Machine
from bot.workflows.judging.purposes import Purpose, says

# A GPU runner whose make nothing shows is nearly always NVIDIA's.
_USUAL_GPU = "cuda"
GPU_MAKES = frozenset({"cuda", "rocm", "xpu"})


@dataclass(frozen=True)
class JobTargets:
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
        if "gpus" in found.remote and not found.only_queues:
            return replace(runner, kind="device", vendors=vendors, label="a remote GPU")
        if found.devices and runner.kind not in ("plain", "mac"):
            label = runner.label if runner.kind != "unknown" else "a runner with a GPU"
            return replace(
                runner, kind="device", vendors=(runner.kind == "device" and runner.vendors) or vendors, label=label
            )
        return runner

    @cached_property
    def is_analysis(self) -> bool:
        """ "Format tests" on a GPU are tests of a number format."""
        tests = self.machine.kind == "device" and says("tests", self.name.text) and self.evidence.does(Purpose.TESTS)
        return self.evidence.analyses or (self.name.is_analysis and not tests)

    @cached_property
    def is_chore(self) -> bool:
        return self.is_analysis or not self.evidence.work

    @cached_property
    def may_have_device(self) -> bool:
        """Whether a runner whose labels name no device may still have one."""
        machine, found = self.machine, self.evidence
        # A pool with a name of its own may be a builder, but then the job would build something.
        is_test_pool = machine.kind == "other" and bool(machine.label) and not found.does(Purpose.COMPILES)
        return (machine.kind in ("own", "unknown") or is_test_pool) and not found.only_queues

    @cached_property
    def expects_gpu(self) -> bool:
        """Its runner may have a GPU, and its name or its tests ask for one."""
        asks = self.name.is_for_gpu or self.evidence.asks_for_gpu
        return asks and self.may_have_device and bool(self.evidence.does(Purpose.TESTS))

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
            chosen = chosen or (self._on_device(hinted) if self.expects_gpu else set())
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
        hinted = (hinted & (GPU_MAKES | self.catalogue.portable)) - self.catalogue.borrowed_by(hinted)
        is_another_make = hinted & GPU_MAKES and _USUAL_GPU not in hinted
        usual = set() if is_another_make else {_USUAL_GPU} & self.catalogue.backends.keys() - self._off
        return self.named or self.handed or (hinted if len(hinted) == 1 else usual)

    def _without_device(self, hinted: Set[str]) -> Set[str]:
        found = self.evidence
        own = self.named if self.name.names_it_itself else frozenset()
        if named := self.named & hinted or own:
            return named
        tested = {backend for work in found.does(Purpose.TESTS, Purpose.RUNS) for backend in work.named}
        if chosen := hinted & found.software & (tested | found.maybe_on.keys()):
            return chosen
        compiles = found.does(Purpose.COMPILES) or (
            (found.archs or self.name.activity == "build") and found.does(Purpose.PACKAGES)
        )
        if compiles and (toolkits := found.toolkits & hinted - self.catalogue.portable):
            return toolkits - self.catalogue.borrowed_by(toolkits)
        if self.machine.kind in ("own", "unknown") and len(likely := hinted - self.catalogue.borrowed_by(hinted)) == 1:
            return likely & (found.toolkits | self.machine.vendors) or self.handed
        return self.handed if len(self.handed) == 1 else set()

    def _suits_the_gpu(self, backend: str) -> bool:
        vendors = self.machine.vendors
        if backend in vendors or backend in self.catalogue.borrowed_by(vendors):
            return True
        if backend in self.catalogue.portable:
            return not vendors or bool(vendors & (GPU_MAKES | self.catalogue.portable))
        # One GPU of unknown make cannot serve two vendors' backends.
        rivals = self.evidence.on.keys() & GPU_MAKES - {backend}
        return backend in GPU_MAKES and vendors <= self.catalogue.portable and (not rivals or backend in self.named)
