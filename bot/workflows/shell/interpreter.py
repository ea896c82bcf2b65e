"""Lists a step's commands, following the functions, scripts and Makefiles that they call."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from msgspec import structs

from bot.config.problems import Problem
from bot.workflows.planned import UNKNOWN_TEXT, PlannedStep
from bot.workflows.shell.builtins import BUILTINS, within
from bot.workflows.shell.calls import CallReader
from bot.workflows.shell.cmake_presets import preset_commands
from bot.workflows.shell.command import program_name, python_operand
from bot.workflows.shell.dialects import dockerfile_as_bash, windows_as_bash
from bot.workflows.shell.flow import MAX_STATEMENTS, TooMuchScript, Truth
from bot.workflows.shell.launchers import read_launch
from bot.workflows.shell.makefiles import read_make_call, recipes
from bot.workflows.shell.python_drivers import driver_commands
from bot.workflows.shell.remembering import CallMemory
from bot.workflows.shell.scripts import SHELL_SUFFIXES, ScriptFinder
from bot.workflows.shell.state import ShellState

MAX_SCRIPT_DEPTH = 7
MAX_SCRIPTS = 60
# Wrappers of well-known tools, and files of other kinds.
_NOT_A_SCRIPT = re.compile(r"gradlew|mvnw|configure|.+\.(?!py$)\w+")
_SHELL_SHEBANG = re.compile(r"#!.*sh\b")
_SHELLS = ("bash", "sh", "zsh", "dash", "powershell", "pwsh", "sbatch")


class Interpreter(CallReader):
    def __init__(self, scripts: ScriptFinder, state: ShellState, step: PlannedStep, memory: CallMemory) -> None:
        super().__init__(state, step, memory)
        self._scripts = scripts
        self._open_scripts: list[str] = []

    def run_step(self, text: str) -> None:
        step = self.step
        self.surely, self.file, self.line = step.runs is True, step.file, step.line
        try:
            self.remembered(
                (text, step.file, step.line), lambda: self.subshell(lambda: self.run_text(text, step.file, step.line))
            )
        except (TooMuchScript, RecursionError):
            message = f"the step's scripts nest too deeply or run more than {MAX_STATEMENTS:,} statements"
            self.give_up(Problem(step.file, step.line, message))

    def command(self, words: Sequence[str]) -> Truth:
        # A variable such as $CONDA_RUN may hold a launcher, and its options follow.
        while len(words) > 1 and (
            words[0][:1] in ("", "-") or (words[0] == UNKNOWN_TEXT and words[1][:1] == "-" * (words[1] != "-m"))
        ):
            words = words[1:]
        if not words:
            return True
        if words[0] in self.state.functions:
            self._note(words, "function")
            body, file, line_offset = self.state.functions[words[0]]
            call = (file, line_offset, id(body), *words)
            return self.remembered(call, lambda: self._function(words))
        if launch := read_launch(words):
            self._note(launch.own, "launcher")
            return self._deeper(words, lambda: self.with_variables(launch.variables, launch.inner))
        if words[0] == "trap" and self.state.cautious and len(words) > 2:
            self.subshell(lambda: self._inline(words, words[2 if words[1] == "--" else 1]))
        if words[0] in BUILTINS or words[0] in ("[", "test"):
            return self.builtin(words)
        self.output += [UNKNOWN_TEXT] * self.capturing
        return self._external(words)

    def _external(self, words: Sequence[str]) -> Truth:
        program = program_name(words[0])
        if words[0] == UNKNOWN_TEXT and len(words) > 1:
            self._note(words, "unread")
            self._deeper(words, lambda: self.command(("python", *words[1:]) if words[1] == "-m" else words[1:]))
        elif program == "eval":
            self._inline(words, " ".join(words[1:]))
        elif words[0] in ("source", ".") and len(words) > 1:
            self._script(words[1:], sourced=True)
        elif program in _SHELLS:
            self._shell(words)
        elif program == "python":
            self._python(words)
        elif program in ("make", "gmake"):
            self._make(words)
        elif program == "cmake":
            self._cmake(words)
        elif program in ("docker", "podman") and "build" in words[1:3]:
            self._image(words)
        elif "/" in words[0] or program.endswith(SHELL_SUFFIXES):
            self._script(words)
        else:
            self._note(words, "unread" if UNKNOWN_TEXT in program else "program")
        return None

    def _function(self, words: Sequence[str]) -> Truth:
        body, file, line_offset = self.state.functions[words[0]]
        outer = self.state.arguments, self.hidden
        self.state.arguments, self.hidden = tuple(words[1:]), {}
        try:
            status = self._deeper(
                words, lambda: self._at(file, line_offset, lambda: self.scope(lambda: self.statement(body), "return"))
            )
        finally:
            for name, value in self.hidden.items():
                self.state.unset(name) if value is None else self.state.assign(name, value)
            self.state.arguments, self.hidden = outer
        # A path that may have returned a failure is not followed, so success is never sure.
        return status and None

    def _inline(self, words: Sequence[str], text: str) -> Truth:
        return self._deeper(words, lambda: self.run_text(text, self.file, self.line - 1))

    def _shell(self, words: Sequence[str]) -> None:
        windows = program_name(words[0]) in ("powershell", "pwsh")
        if program_name(words[0]) == "sbatch":
            self._note((words[0], *self._batch_options(words), *words[1:]), "launcher")
        for at, word in enumerate(words[1:], 1):
            if word.lower() in ("-command", "--wrap") or (
                word[:1] == "-" and word[1:].islower() and len(word) < 7 and "c" in word
            ):
                text = (
                    windows_as_bash(" ".join(words[at + 1 :]), cmd=False)
                    if windows
                    else "".join(words[at + 1 : at + 2])
                )
                self.subshell(lambda: self._inline(words, text), self.state.child(words[at + 3 :]))  # noqa: B023
                return
            if word[:1] not in "-+" and (word.endswith(SHELL_SUFFIXES) or not (windows or words[at - 1][-1:] == "o")):
                self._script(words[at:], shell=True)
                return
        text = self.expander.text(self.stdin) or self.piped or UNKNOWN_TEXT
        self.subshell(lambda: self._inline(words, text), self.state.child(()))

    def _batch_options(self, words: Sequence[str]) -> list[str]:
        """The options in a Slurm script's #SBATCH lines."""
        paths = (self._scripts.find(word, self.state.folder, self.file) for word in words[1:] if word[:1] != "-")
        text = self._scripts.read(path) if (path := next(filter(None, paths), None)) else ""
        return " ".join(re.findall(r"(?m)^#SBATCH (.{0,200})", text or "")[:50]).split()

    def _open_file(self, words: Sequence[str], path: str) -> str | None:
        """The file's text. Where it cannot be had, the command is noted as unread."""
        if len(self._open_scripts) >= MAX_SCRIPT_DEPTH:
            reason = f"scripts call each other more than {MAX_SCRIPT_DEPTH} deep"
        elif len(set(self.files) - {path}) >= MAX_SCRIPTS:
            reason = f"the step calls more than {MAX_SCRIPTS} scripts"
        elif (text := self._scripts.read(path)) is None:
            reason = f"{path} is too large or is not text"
        else:
            self.files.append(path)
            return text
        self.give_up(Problem(self.file, self.line, reason), words)
        return None

    def _script(self, words: Sequence[str], *, sourced: bool = False, shell: bool = False) -> None:
        is_shell = sourced or shell or words[0].endswith(SHELL_SUFFIXES)
        path = self._scripts.find(words[0], self.state.folder, self.file)
        if path and not is_shell and _NOT_A_SCRIPT.fullmatch(posixpath.basename(path)):
            self._note(words, "program")
        elif path is None or path in self._open_scripts:
            self._note(words, "unread" if is_shell or words[0][-1:] == UNKNOWN_TEXT else "program")
        elif (sourced and (path, *words[1:]) in self.state.sourced) or (text := self._open_file(words, path)) is None:
            return
        elif path.endswith(".py") or "python" in text[:80].partition("\n")[0]:
            self._driver(("python", *words), path, text)
        elif is_shell or _SHELL_SHEBANG.match(text[:80]):
            self._note(words, "script")
            if path.endswith((".ps1", ".bat", ".cmd")):
                text = windows_as_bash(text, cmd=not path.endswith(".ps1"))
            call = (path, sourced and self.state.arguments, *words[1:])
            self.remembered(call, lambda: self._follow(words, path, text, sourced=sourced))
        else:
            self._note(words, "program")

    def _follow(self, words: Sequence[str], path: str, text: str, *, sourced: bool = False) -> None:
        def run() -> Truth:
            return self._deeper(words, lambda: self.run_text(text, path, 0))

        location = f"{UNKNOWN_TEXT}/{path}"
        self._open_scripts.append(path)
        outer = self.state.arguments, self.state.private.get("BASH_SOURCE", UNKNOWN_TEXT)
        try:
            if sourced:
                self.state.arguments, self.state.private["BASH_SOURCE"] = tuple(words[1:]) or outer[0], location
                self.state.sourced |= {(path, *words[1:])}
                self.scope(run, "return")
            else:
                child = self.state.child(words[1:])
                child.private |= {"0": location, "BASH_SOURCE": location, "PSScriptRoot": posixpath.dirname(location)}
                self.subshell(run, child)
        finally:
            self._open_scripts.pop()
            if sourced:
                self.state.arguments, self.state.private["BASH_SOURCE"] = outer

    def _python(self, words: Sequence[str]) -> None:
        script = words[at] if (at := python_operand(words)) else ""
        name = posixpath.basename(script)
        # A test or a setup.py is known by its name, and reading it would only cost a request.
        is_driver = name.endswith(".py") and name != "setup.py" and not name.startswith("test_")
        if not is_driver or not (path := self._scripts.find(script, self.state.folder, self.file)):
            self._note(words, "program")
        elif (text := self._open_file(words, path)) is not None:
            self._driver(words, path, text)

    def _driver(self, words: Sequence[str], path: str, text: str) -> None:
        started = driver_commands(text)
        self._note(words, "unread" if started is None else "script")
        for line, inner in started or ():
            self._note(inner, "program", surely=False)
            self.commands[-1] = structs.replace(self.commands[-1], file=path, line=line)

    def _make(self, words: Sequence[str]) -> None:
        call = read_make_call(words)
        folder = within(self.state.folder, call.folder)
        path = within(folder, call.file)
        # A bare `make` is a build, and its recipes matter only in the search for what may publish.
        is_read = (call.targets or self.state.cautious) and self._scripts.exists(path)
        text = self._scripts.read(path) if is_read else None
        variables = {**self.state.exported, **call.variables}
        lines = recipes(text, call.targets, variables) if text else None
        self._note(words, "function" if lines else "program")
        for line, recipe in lines or ():
            self._embedded(words, recipe, path, line, replace(self.state.child(), exported=variables, folder=folder))

    def _cmake(self, words: Sequence[str]) -> None:
        self._note(words, "program")
        options = dict(pairwise(part for word in words for part in word.split("=", 1)))
        path = within(within(self.state.folder, options.get("-S", "")), "CMakePresets.json")
        if "--preset" in options and "--build" not in words and self._scripts.exists(path):
            self.files.append(path)
            text = self._scripts.read(path) or ""
            for inner in preset_commands(text, options["--preset"], workflow="--workflow" in words):
                # A flag on the command line wins over the preset's.
                self._note((*inner, *(word for word in words if word[:2] == "-D")), "program")

    def _image(self, words: Sequence[str]) -> None:
        self._note(words, "program")
        written = next((value for option, value in pairwise(words) if option in ("-f", "--file")), "Dockerfile")
        path = self._scripts.find(written, self.state.folder)
        if path and (text := dockerfile_as_bash(self._scripts.read(path) or "")):
            given = dict(value.partition("=")[::2] for option, value in pairwise(words) if option == "--build-arg")
            self._embedded(words, text, path, 1, ShellState(given, used=self.state.used))

    def _embedded(self, words: Sequence[str], text: str, path: str, line: int, state: ShellState) -> None:
        """Reads shell text that a Makefile or a Dockerfile holds."""
        self.files.append(path)
        state.used[-1].update(self.state.exported, state.exported)
        self.subshell(lambda: self._deeper(words, lambda: self.run_text(text, path, line - 1)), state)
