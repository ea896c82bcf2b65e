"""One workflow, expanded for one event."""

from collections.abc import Hashable, Iterator
from typing import Any

from cachetools import LRUCache
from propcache import cached_property

from bot.workflows.documents import expressions_under, scalar
from bot.workflows.events import Event
from bot.workflows.expressions.evaluator import Evaluator, WorkMeter
from bot.workflows.label_tests import tested_labels
from bot.workflows.planning.changed_files import ChangeFilters
from bot.workflows.planning.contexts import event_contexts
from bot.workflows.planning.expansion import Expansion
from bot.workflows.planning.scope import ExpressionScope
from bot.workflows.planning.sources import Sources
from bot.workflows.planning.tree import LegNode, leaves_of
from bot.workflows.planning.triggers import Trigger

MAX_BOUND_LEGS = 32


class ExpandedRun:
    def __init__(
        self,
        sources: Sources,
        path: str,
        document: dict[str, Any],
        event: Event,
        *,
        any_outcome: bool = False,
        lifted: tuple[str, ...] = (),
        meter: WorkMeter | None = None,
    ) -> None:
        self.sources = sources
        self.path = path
        self.document = document
        self.event = event
        self.any_outcome = any_outcome
        # Many shown names start alike, so a leg into which values were bound is kept for the next name.
        self.bound_legs: LRUCache[Hashable, LegNode] = LRUCache(MAX_BOUND_LEGS)
        self.starts, self.obstacle = Trigger(sources, path, document, event).starts()
        # On other events, the filtering actions compare commits of which nothing is known.
        self.filters = ChangeFilters(event.changed if event.is_pull_request else None, lifted)
        contexts = event_contexts(event, document, scalar(document.get("name")) or path)
        self.jobs, _ = Expansion(self.filters, any_outcome).jobs(
            document, ExpressionScope(sources, path, Evaluator(contexts, meter=meter or WorkMeter()))
        )

    def leaves(self) -> Iterator[LegNode]:
        return leaves_of(self.jobs)

    def may_run(self, other: LegNode) -> bool:
        """Whether the leg of another event's run may run in this one, if this one starts."""
        by_name = self._may_run.get(other.id_path, {})
        return by_name.get(other.full_name, any(by_name.values()))

    @cached_property
    def _may_run(self) -> dict[tuple[str, ...], dict[str, bool]]:
        answers: dict[tuple[str, ...], dict[str, bool]] = {}
        for leaf in self.leaves():
            by_name = answers.setdefault(leaf.id_path, {})
            by_name[leaf.full_name] = by_name.get(leaf.full_name) or leaf.runs is not False
        return answers

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The labels that its files test. A test for part of a name gives that part."""
        documents = {leg.scope.file: leg.job.document for leaf in self.leaves() for leg in leaf.lineage}
        patterns = tested_labels(expressions_under(list(documents.values())))
        return tuple(dict.fromkeys(name for one in patterns if (name := one.strip("*")) and "*" not in name))
