"""Finds the first thing in a job that may publish, deploy or notify."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, pairwise

from bot.config.problems import Problem, quoted
from bot.workflows.documents import action_name
from bot.workflows.files import Files
from bot.workflows.hazards.commands import DEPLOYS, command_effect, is_named_for_publishing, source_effect
from bot.workflows.hazards.outside_code import action_effect, call_effect, secret_effect, token_effect
from bot.workflows.planned import UNKNOWN_TEXT, PlannedJob, PlannedStep
from bot.workflows.shell.command import JobCommands, ShellCommand
from bot.workflows.shell.job import ShellReader
from bot.workflows.shell.scripts import ScriptFinder

_INTERPRETER = re.compile(r"\b(?:python[0-9.]{0,5}|node)\b")
_OTHER_LANGUAGES = (".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".jl")


class HazardFinder:
    def __init__(self, files: Files) -> None:
        self._shell = ShellReader(files)
        self._scripts = ScriptFinder(files)
        self._source_effects: dict[str, tuple[str, int] | None] = {}

    def search(self, jobs: Iterable[PlannedJob], *, routine: bool = False) -> tuple[Problem | None, frozenset[str]]:
        """The first hazard, and the files that were read. A job or a step that may run counts as reachable.

        Plan the jobs with `any_outcome`, so that what runs only after a failure counts too. `routine` jobs run
        on every push to the pull request anyway, so a token alone is no sign of harm in them.
        """
        files: set[str] = set()
        for job in (job for job in jobs if job.runs is not False):
            read = self._shell.commands(job, cautious=True)
            read = replace(read, files=read.files.union(*map(self._sources, read.commands)))
            files |= job.files | read.files
            hazards = chain(self._in_job(job, read), () if routine else _with_token(job, read))
            if hazard := next(hazards, None):
                return hazard, frozenset(files)
        return None, frozenset(files)

    def _sources(self, command: ShellCommand) -> Iterator[str]:
        """The repository's programs that the command starts and that the shell reader does not open."""
        written = [word for word in command.words[:4] if word.endswith(_OTHER_LANGUAGES)]
        if command.program == "python" and (module := dict(pairwise(command.words[:4])).get("-m")):
            written += [module.replace(".", "/") + ending for ending in (".py", "/__main__.py")]
        return filter(None, (self._scripts.find(path, command.folder) for path in written))

    def _is_in_repository(self, uses: str) -> bool:
        return any(self._scripts.exists(posixpath.normpath(f"{uses}/action.{suffix}")) for suffix in ("yml", "yaml"))

    def _in_job(self, job: PlannedJob, read: JobCommands) -> Iterator[Problem]:
        if job.environment:
            yield Problem(job.file, job.line, f"the job {DEPLOYS} to the environment {_shown(job.environment)}")
        steps = [step for step in job.steps if step.runs is not False]
        for step in steps:
            if step.uses and (effect := action_effect(step)):
                yield Problem(step.file, step.line, f"{_shown(action_name(step.uses))} {effect}")
            if step.uses.startswith("./") and self._is_in_repository(step.uses):
                yield Problem(step.file, step.line, f"{_shown(step.uses)} may publish, since its code is not read")
        if job.calls and (effect := call_effect(job)):
            yield Problem(job.file, job.line, f"{_shown(job.calls.partition('@')[0].rpartition('/')[2])} {effect}")
        yield from self._in_commands(read)
        yield from _in_steps(job, steps)
        for problem in read.problems:
            yield Problem(problem.file, problem.line, f"a script may publish, since it was not read: {problem.message}")
        if not job.body.complete:
            yield Problem(job.file, job.line, "the job may publish, since a part of it could not be read")

    def _in_commands(self, read: JobCommands) -> Iterator[Problem]:
        for command in read.commands:
            if command.kind != "function" and (effect := command_effect(command.words)):
                yield Problem(command.file, command.line, f"{_shown(_start_of(command))} {effect}")
            is_opaque = command.kind in ("program", "unread") or command.program == "python"
            if is_opaque and is_named_for_publishing(command.words):
                yield Problem(command.file, command.line, f"{_shown(_start_of(command))} may publish, by its name")
        for path in sorted(path for path in read.files if path.endswith((".py", *_OTHER_LANGUAGES))):
            if path not in self._source_effects:
                self._source_effects[path] = source_effect(self._scripts.read(path) or "")
            if found := self._source_effects[path]:
                yield Problem(path, found[1], f"the script {found[0]}")
        for step in read.steps:
            # A program that is written into the step, or fed to `python -`, is no file of the repository.
            if _INTERPRETER.search(f"{step.shell} {step.run}") and (found := source_effect(step.run)):
                yield Problem(step.file, step.line, f"the step {found[0]}")


def _in_steps(job: PlannedJob, steps: list[PlannedStep]) -> Iterator[Problem]:
    # A publishing token that the whole job has may be meant for a step that does not run.
    shared = (
        frozenset.intersection(*(step.secrets for step in job.steps)) if len(steps) < len(job.steps) else frozenset()
    )
    for step in steps:
        if action_name(step.uses).startswith("actions/"):
            continue
        unknown = [name for name, value in step.env.items() if step.secrets and value == UNKNOWN_TEXT]
        effect = secret_effect(step.secrets - shared, publishing=True)
        if effect := effect or secret_effect([*step.secrets, *unknown], publishing=False):
            yield Problem(step.file, step.line, f"the step {effect}")


def _with_token(job: PlannedJob, read: JobCommands) -> Iterator[Problem]:
    """What a Python or JavaScript program imports is not read, so it is taken to use a token that can write."""
    for command in read.commands if (effect := token_effect(job)) else ():
        is_opaque = command.kind == "unread" or (command.program in ("python", "node") and "pip" not in command.words)
        if is_opaque and "GITHUB_TOKEN" in command.step.secrets:
            yield Problem(command.file, command.line, f"{_shown(_start_of(command))} {effect}")


def _start_of(command: ShellCommand) -> str:
    return " ".join((command.program, *command.words[1:3]))


def _shown(text: str) -> str:
    return quoted(text.replace(UNKNOWN_TEXT, "…"))
