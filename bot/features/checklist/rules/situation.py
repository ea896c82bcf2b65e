"""Everything that decides which items a change gets."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from bot import markdown
from bot.features.checklist.rules.outlook import CiOutlook
from bot.model.change import Change
from bot.model.detection import Backend, Detection


@dataclass(frozen=True, slots=True)
class Situation:
    change: Change
    detection: Detection
    backends: Mapping[str, Backend]
    base_ref: str
    demanded: frozenset[str]
    outlook: CiOutlook

    @property
    def affected(self) -> tuple[str, ...]:
        return (*self.detection.direct, *self.detection.mentioned)

    def requires_tests(self, backend: str) -> bool:
        if backend not in self.detection.direct:
            return False
        return not self.needs_ci(backend) or backend in self.outlook.with_job

    def needs_ci(self, backend: str) -> bool:
        return backend in self.backends and self.backends[backend].needs_ci

    def name(self, backend: str) -> str:
        return markdown.text(self.backends[backend].name if backend in self.backends else backend)

    def names(self, backends: Iterable[str]) -> str:
        return markdown.series([self.name(backend) for backend in backends])

    def archs(self, backends: Iterable[str]) -> tuple[str, ...]:
        wanted = set(backends)
        return tuple(arch for arch, backend in self.detection.archs.items() if backend in wanted)

    def paths(self, backends: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(path for backend in backends for path in self.detection.paths.get(backend, ())))
