"""Collects what a job's definition shows, before any of it is weighed."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from bot.workflows.judging.purposes import Purpose, may_only_build_tests, purpose_of
from bot.workflows.judging.switches import BackendClue, SwitchReader
from bot.workflows.judging.tables import CONTAINERS, PROGRAMS, REMOTE, SOFTWARE, TEXT, found_in
from bot.workflows.planned import UNKNOWN_TEXT, PlannedJob, PlannedStep
from bot.workflows.shell.command import JobCommands, ShellCommand

RUNNER_INPUT = re.compile(
    r"(?:\w{1,20}[-_])?(?:runners?|runs[-_]on|instance|machine|node(?=.type))(?:[-_](?:type|labels?|name|group|scale.set))?",
    re.I,
)
# A script for one moment of another repository's workflow, which does the main work itself.
_HOOK_INPUT = re.compile(r"(?:pre|post|before|after|env|smoke|setup)[\w-]{0,30}[-_](?:script|commands?|cmd)", re.I)
_PROSE_INPUT = re.compile(r"script|command|^run$|^ref$|repository|secret|token|^path$|key|exclude", re.I)


class JobWork(NamedTuple):
    """A command or an action that builds, runs or may do either."""

    purpose: Purpose
    step: PlannedStep
    # A few words for the reader, such as "pytest".
    what: str
    # The backends that its own words name.
    named: frozenset[str] = frozenset()
    # The backends that are switched off for it.
    off: frozenset[str] = frozenset()
    without_device: bool = False
    tolerated: bool = False
    # Its step may pass although it fails, so only the log can tell.
    masked: bool = False
    # It may not run what it seems to: a Python script only mentions it, or it is a target such as `make tests`.
    guessed: bool = False


@dataclass(slots=True)
class JobEvidence:
    work: list[JobWork] = field(default_factory=list)
    # Backend -> the setting that surely switches it on.
    on: dict[str, str] = field(default_factory=dict)
    # The same, on a path that may not be taken.
    maybe_on: dict[str, str] = field(default_factory=dict)
    off: set[str] = field(default_factory=set)
    hinted: set[str] = field(default_factory=set)
    # The backends whose toolkit it installs or has in its image.
    toolkits: set[str] = field(default_factory=set)
    cpu_only: bool = False
    # Architecture -> backend.
    archs: dict[str, str] = field(default_factory=dict)
    # The backends whose device a container is given or a probe must find. "" is a GPU of any make.
    devices: set[str] = field(default_factory=set)
    software: set[str] = field(default_factory=set)
    # Keys of signs.toml's [remote].
    remote: set[str] = field(default_factory=set)
    # It queues a batch job, and ends without waiting for it.
    only_queues: bool = False
    # Its tests are told which GPU to use, or are picked for one.
    asks_for_gpu: bool = False
    emulated: bool = False
    analyses: bool = False
    downloads: bool = False
    may_skip_download: bool = False
    # It fetches a pull request with git or gh.
    fetches_pull: bool = False
    has_steps: bool = False
    # The scripts that were followed.
    files: frozenset[str] = frozenset()
    # The words of its `pip install` commands, and of the functions that wrap them.
    pip_words: set[str] = field(default_factory=set)
    images: list[str] = field(default_factory=list)

    def does(self, *purposes: Purpose) -> list[JobWork]:
        return [work for work in self.work if work.purpose in purposes]


def flat_values(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Each plain value in a matrix leg, with the key nearest to it."""
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from flat_values(inner, str(key))
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from flat_values(inner, name)
    elif value is not None:
        yield name, str(value)


class EvidenceCollector:
    def __init__(self, switches: SwitchReader, job: PlannedJob, commands: JobCommands) -> None:
        self._switches = switches
        self._found = JobEvidence()
        self._job = job
        self._scanned: set[tuple[str, str]] = set()
        self._takes_cpu_wheels = self._takes_other_wheels = False
        self._commands = commands
        # Commands share their environments, so each is read once.
        self._environments: dict[int, tuple[BackendClue, ...]] = {}

    def collect(self) -> JobEvidence:
        job, found = self._job, self._found
        found.files, found.has_steps = self._commands.files, bool(self._commands.steps)
        self._image(job.container_image)
        self._container(job.container_options)
        self._scan(job.calls)
        if TEXT["with_cuda"].search(f"{job.calls} {job.container_image}"):
            self._toolkit("cuda")
        self._given([*flat_values(job.matrix), *job.inputs.items()], sure=bool(job.calls))
        for step in self._commands.steps:
            if step.uses:
                self._action(step)
        for command in self._commands.commands:
            self._command(command)
        found.cpu_only |= self._takes_cpu_wheels and not self._takes_other_wheels
        telling = found.does(Purpose.TESTS) or found.work
        found.cpu_only |= bool(telling) and all(work.without_device for work in telling)
        hooks = sum(1 for name, value in job.inputs.items() if value and _HOOK_INPUT.fullmatch(name))
        if (job.calls and len(self._commands.steps) <= hooks) or not job.body.complete:
            found.work.append(JobWork(Purpose.OPAQUE, PlannedStep(""), job.calls.partition("@")[0] or "unread steps"))
        return found

    def _given(self, settings: Iterable[tuple[str, str]], *, sure: bool) -> None:
        for name, value in settings:
            if "image" in name.lower() and (self._job.calls or name.startswith("CIBW_")):
                self._image(value)
            elif not RUNNER_INPUT.fullmatch(name) and not _PROSE_INPUT.search(name):
                self._note(clues := self._switches.in_setting(name, value), sure=sure)
                self._found.cpu_only |= any(clue.kind == "cpu" for clue in clues)
            self._found.downloads |= bool(value and TEXT["downloading"].search(name))

    def _image(self, image: str) -> None:
        if image.strip(UNKNOWN_TEXT):
            self._found.images.append(image)
            self._toolkit(image.partition("@")[0])
            self._scan(image)

    def _toolkit(self, text: str) -> None:
        clues = self._switches.in_text(text)
        self._note(clues, sure=False)
        self._found.toolkits.update(clue.backend for clue in clues)

    def _container(self, options: str) -> None:
        self._found.devices |= found_in(CONTAINERS, options) or ({""} if "/dev/dri" in options else set())

    def _scan(self, text: str) -> None:
        software, remote, emulated, downloads = _signs_in(text[:2000])
        found = self._found
        found.software |= software
        found.remote |= remote
        found.emulated |= emulated
        found.downloads |= downloads

    def _note(self, clues: Iterable[BackendClue], *, sure: bool) -> None:
        found = self._found
        for kind, backend, value in clues:
            if kind == "on":
                (found.on if sure else found.maybe_on).setdefault(backend, value)
            if kind in ("on", "hint"):
                found.hinted.add(backend)
            elif kind == "feature" and sure:
                found.toolkits.add(backend)
            elif kind == "off":
                found.off.add(backend)
            elif kind == "arch":
                found.archs[value] = backend

    def _action(self, step: PlannedStep) -> None:
        action = step.uses.partition("@")[0]
        self._scan(action)
        self._found.may_skip_download |= step.runs is None and bool(TEXT["downloading"].search(action))
        self._found.analyses |= bool(TEXT["analysis_actions"].search(action))
        if action.startswith("actions/"):
            return
        self._toolkit(action.partition("/")[2])
        for name, value in step.inputs.items():
            self._scan(value if value.lower() != "true" else name)
        if "docker" in action:
            self._container(step.inputs.get("options", ""))
        verb = step.inputs.get("command", "") if "cargo" in action else ""
        if TEXT["reporting_actions"].search(action):
            return
        if TEXT["testing_actions"].search(action) or verb == "test":
            purpose = Purpose.TESTS
        elif TEXT["building_actions"].search(action) or verb == "build":
            purpose = Purpose.COMPILES
        elif re.search("build(?!x|-push)|test|run-", action.rpartition("/")[2]):
            purpose = Purpose.OPAQUE
        else:
            return
        self._given([*step.inputs.items(), *step.env.items()], sure=step.runs is True)
        self._found.work.append(JobWork(purpose, step, action))

    def _command(self, command: ShellCommand) -> None:
        purpose = purpose_of(command.words, command.kind)
        found, program = self._found, command.program
        if purpose is Purpose.PACKAGES and command.folder.startswith("/"):
            purpose = Purpose.INSTALLS
        if command.kind == "function" and "pip" in program and "install" in program:
            found.pip_words.update(command.words[1:])
        if command.kind == "launcher":
            self._launcher(command)
        elif purpose is Purpose.NOTHING and command.surely and not command.tolerated:
            self._probe(command)
        if program in ("uv", "pip") and command.surely:
            self._takes_cpu_wheels |= bool(TEXT["cpu_only"].search(" ".join(command.words)))
        if purpose is Purpose.INSTALLS:
            self._install(command)
        elif purpose is not Purpose.NOTHING:
            self._work(command, purpose)
        elif program in ("wget", "curl", "git", "gh", "docker"):
            self._scan(text := " ".join(command.words))
            found.fetches_pull |= text.startswith("gh pr checkout") or (text.startswith("git ") and "pull/" in text)
            if command.words[:2] == ("docker", "pull"):
                self._image(command.words[-1])

    def _probe(self, command: ShellCommand) -> None:
        if PROGRAMS["probes"].fullmatch(command.program):
            self._found.devices.update(clue.backend for clue in self._switches.in_text(command.program))
        elif "-c" in command.words and TEXT["inline_probe"].search(command.words[-1]):
            self._found.devices.add("")

    def _launcher(self, command: ShellCommand) -> None:
        text = " ".join(command.words)
        self._scan(text)
        if command.program == "sbatch" and not {"--wait", "-W"}.intersection(command.words):
            self._found.only_queues = not any(TEXT["awaiting"].search(one.program) for one in self._commands.commands)
        if re.search("docker|podman|apptainer|singularity", command.program):
            self._container(text)
            if found := re.search(r"--platform[= ]linux/(\w+)", text):
                self._note(self._switches.in_setting("platform", found[1]), sure=command.surely)
            self._image(command.words[-1])

    def _install(self, command: ShellCommand) -> None:
        text = " ".join(command.words)
        self._scan(text)
        is_local = "--no-index" in command.words or re.search(r" (?:-f|--find-links)[= ](?!http)", text)
        if "pip" in (command.program, *command.words[1:3]) and not is_local:
            self._found.pip_words.update(command.words[2:])
        if not command.surely:
            return
        self._takes_cpu_wheels |= bool(TEXT["cpu_only"].search(text))
        if command.program in ("pip", "uv", "python"):
            self._note(clues := self._switches.in_text(text), sure=False)
            self._takes_other_wheels |= any(clue.backend not in ("x86", "arm") for clue in clues)
        else:
            self._toolkit(text)

    def _work(self, command: ShellCommand, purpose: Purpose) -> None:
        own = self._switches.in_words(command.words)
        self._scan(" ".join(command.words))
        self._note(own, sure=command.surely)
        variables = command.variables
        if (inherited := self._environments.get(id(variables))) is None:
            inherited = self._environments[id(variables)] = self._switches.in_settings(variables)
            for name, value in variables.items() - self._scanned:
                self._scan(f"{name}={value}" if value not in ("", "0") else "")
            self._scanned.update(variables.items())
        self._note(inherited, sure=command.surely)
        if purpose is Purpose.COMPILES and PROGRAMS["device_compilers"].fullmatch(command.program):
            self._toolkit(command.program)
        if purpose is Purpose.TESTS:
            picked = variables.get("CUDA_VISIBLE_DEVICES", "")[:1].isdecimal()
            self._found.asks_for_gpu |= picked or ("-m", "gpu") in pairwise(command.words)
        if purpose is not Purpose.CONFIGURES:
            clues = (*own, *inherited)
            on = {clue.backend for clue in clues if clue.kind == "on"}
            work = JobWork(
                purpose,
                command.step,
                _describe(command),
                named=frozenset(clue.backend for clue in own if clue.kind in ("on", "hint")),
                off=frozenset(clue.backend for clue in clues if clue.kind == "off") - on,
                without_device=any(clue.kind == "cpu" for clue in clues)
                or (purpose is Purpose.TESTS and self._switches.selects_no_device(command.words)),
                # A test runner prints totals that show a masked failure, but another program need not.
                tolerated=command.tolerated or (command.masked and purpose is Purpose.RUNS),
                masked=command.masked and purpose is Purpose.TESTS,
                guessed=command.file.endswith(".py") or may_only_build_tests(command.words),
            )
            self._found.work.append(work)


def _describe(command: ShellCommand) -> str:
    words = [word for word in command.words[1:] if word[:1] != "-" and "=" not in word]
    name = command.program
    if name == "python" and words:
        name = words[0].rpartition("/")[2]
    elif PROGRAMS["drivers"].fullmatch(name) and words and words[0].isalpha():
        name = f"{name} {words[0]}"
    return "a command that is made at run time" if UNKNOWN_TEXT in name else name[:60]


@lru_cache(8192)
def _signs_in(text: str) -> tuple[frozenset[str], frozenset[str], bool, bool]:
    emulated, downloads = (bool(TEXT[key].search(text)) for key in ("emulators", "downloading"))
    return found_in(SOFTWARE, text), found_in(REMOTE, text), emulated, downloads
