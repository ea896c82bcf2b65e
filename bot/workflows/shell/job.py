"""The commands that a planned job would run."""

import re
from collections.abc import Iterator
from dataclasses import replace

from bot.config.problems import Problem
from bot.workflows.files import Files
from bot.workflows.planned import UNKNOWN_TEXT, PlannedJob, PlannedStep
from bot.workflows.shell.builtins import within
from bot.workflows.shell.command import JobCommands, ShellCommand
from bot.workflows.shell.dialects import windows_as_bash
from bot.workflows.shell.flow import MAX_STATEMENTS
from bot.workflows.shell.interpreter import Interpreter
from bot.workflows.shell.remembering import call_memory
from bot.workflows.shell.scripts import ScriptFinder
from bot.workflows.shell.state import ShellState

# The inputs in which actions and other repositories' workflows take something to run.
_SCRIPT_INPUT = re.compile(r"(?:[\w-]{0,40}[-_])?(?:script|commands?|cmd)|run", re.I)
_BUILD_HOOK = re.compile(r"CIBW_BEFORE_(?:ALL|BUILD)(?:_LINUX)?")

MAX_JOB_STATEMENTS = 100_000


class ShellReader:
    def __init__(self, files: Files) -> None:
        self._scripts = ScriptFinder(files)
        self._memory = call_memory()

    def commands(self, job: PlannedJob, *, cautious: bool = False) -> JobCommands:
        """With `cautious`, a variable that the job does not set is unknown. Without it, such a variable is empty."""
        variables = _system(job)
        steps = tuple(step for step in _steps(job) if step.runs is not False)
        commands: list[ShellCommand] = []
        files: set[str] = set()
        problems: list[Problem] = []
        statements = 0
        for step in steps:
            if not (text := _as_bash(step, variables["RUNNER_OS"])):
                continue
            if statements > MAX_JOB_STATEMENTS:
                problems.append(
                    Problem(job.file, job.line, f"the job runs more than {MAX_JOB_STATEMENTS:,} statements")
                )
                text = UNKNOWN_TEXT
            state = ShellState({**variables, **step.env}, folder=_folder(step, job), cautious=cautious)
            # GitHub turns pipefail on only for a step that asks for Bash by name.
            if not step.shell and variables["RUNNER_OS"] != "Windows":
                state.switch("pipefail", on=False)
            shell = Interpreter(self._scripts, state, step, self._memory)
            shell.run_step(text)
            commands += shell.commands
            files.update(shell.files)
            problems += shell.problems
            variables.update(shell.for_later_steps)
            statements += MAX_STATEMENTS - shell.statements_left
        return JobCommands(tuple(commands), steps, frozenset(files), tuple(dict.fromkeys(problems)))


def _steps(job: PlannedJob) -> Iterator[PlannedStep]:
    if job.calls:
        scripts = (value for name, value in job.inputs.items() if value and _SCRIPT_INPUT.fullmatch(name))
        yield from (PlannedStep("", run=script, shell="bash", file=job.file, line=job.line) for script in scripts)
    for step in job.steps:
        action = step.uses.partition("@")[0].lower()
        if action == "docker/build-push-action":
            options = [f"--build-arg '{line}'" for line in step.inputs.get("build-args", "").splitlines()]
            file = step.inputs.get("file") or f"{step.inputs.get('context', '.')}/Dockerfile"
            yield replace(step, run=" ".join([f"docker build -f '{file}'", *options]), shell="bash")
        elif action and action != "actions/github-script":
            given = [value for name, value in step.inputs.items() if _SCRIPT_INPUT.fullmatch(name)]
            given += [
                value for name, value in step.env.items() if "cibuildwheel" in action and _BUILD_HOOK.fullmatch(name)
            ]
            yield replace(step, run="\n".join(given), shell=step.inputs.get("shell", "bash"))
        else:
            yield step


def _system(job: PlannedJob) -> dict[str, str]:
    labels = " ".join((*job.runner, job.inputs.get("runner", ""), job.calls) if job.calls else job.runner).lower()
    if re.search("macos|mac-|osx", labels):
        return {"CI": "true", "RUNNER_OS": "macOS", "OSTYPE": "darwin"}
    if re.search(r"windows|\bwin\b", labels):
        return {"CI": "true", "RUNNER_OS": "Windows", "OSTYPE": "msys"}
    if re.search("linux|ubuntu", labels) or job.container_image.strip(UNKNOWN_TEXT):
        return {"CI": "true", "RUNNER_OS": "Linux", "OSTYPE": "linux-gnu"}
    return {"CI": "true", "RUNNER_OS": UNKNOWN_TEXT}


def _as_bash(step: PlannedStep, system: str) -> str:
    shell = step.shell.partition(" ")[0].lower() or ("pwsh" if system == "Windows" else "bash")
    if shell in ("pwsh", "powershell", "cmd"):
        return windows_as_bash(step.run, cmd=shell == "cmd") if step.run else ""
    is_another_language = shell.startswith(("python", "julia", "rscript", "node", "perl", "ruby", "cmake"))
    return UNKNOWN_TEXT if is_another_language and step.run else step.run


def _folder(step: PlannedStep, job: PlannedJob) -> str:
    folder = within("", step.working_directory)
    inside = (folder[len(root) + 1 :] for root in job.body.checkouts if root and f"{folder}/".startswith(f"{root}/"))
    return next(inside, folder)
