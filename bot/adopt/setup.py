"""What a repository's `.github` folder says about its CI and the bots that it already runs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from bot.config.problems import ConfigError, Problem
from bot.config.probot import PROBOT_PATH
from bot.detect.catalogue import load_catalogue
from bot.workflows.files import MemoryFiles
from bot.workflows.reader import CiReader
from bot.workflows.workflow import Workflow, is_workflow_path, parse_workflow

# GitHub's own limit on nested reusable workflows.
MAX_CALL_DEPTH = 10
MAX_JOB_NAMES = 2000


@dataclass(frozen=True)
class Setup:
    # The YAML files under .github, by their path from the repository's root.
    files: Mapping[str, bytes]

    @cached_property
    def _parsed(self) -> dict[str, Workflow | Problem]:
        parsed: dict[str, Workflow | Problem] = {}
        for path in sorted(filter(is_workflow_path, self.files)):
            name = path.rpartition("/")[2]
            try:
                parsed[name] = parse_workflow(self.files[path], name)
            except ConfigError as error:
                parsed[name] = error.problems[0]
        return parsed

    @cached_property
    def workflows(self) -> dict[str, Workflow]:
        return {name: one for name, one in self._parsed.items() if isinstance(one, Workflow)}

    @cached_property
    def unreadable_workflows(self) -> dict[str, Problem]:
        return {name: one for name, one in self._parsed.items() if isinstance(one, Problem)}

    @cached_property
    def reader(self) -> CiReader:
        """It has no scripts to read, so it is good only for the jobs' names."""
        return CiReader(MemoryFiles(self.files), load_catalogue())

    @property
    def has_pytorchbot(self) -> bool:
        return PROBOT_PATH in self.files

    def runner_of(self, action: str) -> str | None:
        """The first workflow with a step whose action has this in its name."""
        users = (name for name, one in self.workflows.items() if any(action in used for used in one.actions))
        return next(users, None)

    def with_called(self, workflow: Workflow) -> list[Workflow]:
        found = [workflow]
        for caller in found:
            found += [one for name in caller.calls if (one := self.workflows.get(name)) and one not in found]
        return found

    def job_names(self, workflow: Workflow, depth: int = 1) -> Iterator[str]:
        """As GitHub shows them, with a ${{ }} expression for each part that is only known in a run."""
        for job in workflow.jobs:
            called = self.workflows.get(job.calls or "") if depth < MAX_CALL_DEPTH else None
            if called:
                for inner in self.job_names(called, depth + 1):
                    yield from (f"{job.name} / {inner}", f"{job.name} (${{{{}}}}) / {inner}")
            else:
                yield f"{job.name} ${{{{}}}}" if job.extended else job.name
