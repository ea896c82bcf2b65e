"""What one command is for."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise

from bot.detect.lexicon import parts_of
from bot.workflows.judging.tables import OPTIONS, PROGRAMS, REMOTE, TEXT, WORDS
from bot.workflows.planned import UNKNOWN_TEXT
from bot.workflows.shell.command import CommandKind, program_name, python_operand


class Purpose(Enum):
    NOTHING = auto()
    # It installs other people's packages.
    INSTALLS = auto()
    # It takes build flags, or hands its arguments to commands that were read.
    CONFIGURES = auto()
    # It installs or packs the repository's Python package, which may or may not compile something.
    PACKAGES = auto()
    COMPILES = auto()
    # It runs a built program or an example.
    RUNS = auto()
    TESTS = auto()
    # It is a Python script that may run the project, but was not seen to build it.
    SCRIPT = auto()
    OPAQUE = auto()


_VALUED_PIP_OPTIONS = ("-r", "-c", "-f", "-i", "-t", "--requirement", "--find-links", "--target", "--constraint")
_LOCAL_PACKAGE = re.compile(r"\.{1,2}(?:/[\w./-]*)?(?:\[.*)?|[\w-]+/[\w./-]*(?:\[.*)?|[^@]+@ ?\.[\w./-]*")
_SOURCE = re.compile(r"(?:\.(?:c|cc|cpp|cxx|cu|hip|mm?|f90|o|metal|comp)|\uffff)$", re.I)
_SYSTEM_FOLDERS = ("/usr/", "/opt/", "/bin/", "/etc/", "/sbin/", "C:", "c:")
_TASK_RUNNERS = ("npm", "yarn", "pnpm", "bun", "just", "task", "hatch")
_ERRAND_TOOLS = ("mundane", "installers")
_TEST_TARGETS = ("test", "check", "run_tests")


def says(kind: str, name: str) -> bool:
    """Whether a word of the name is in that list of signs.toml's [words]."""
    return any(map(WORDS[kind].fullmatch, parts_of(name[:200].replace("e2e", "smoke"))))


@lru_cache(8192)
def purpose_of(words: tuple[str, ...], kind: CommandKind) -> Purpose:
    program = program_name(words[0])
    if kind == "launcher" or any(map(OPTIONS["idle"].fullmatch, words[1:])) or _only_lists(program, words):
        return Purpose.NOTHING
    if kind == "function" or (kind == "script" and program != "python"):
        return Purpose.CONFIGURES
    if kind == "unread":
        is_setup = PROGRAMS["mundane"].fullmatch(program) or says("chores", program)
        return Purpose.NOTHING if is_setup else Purpose.OPAQUE
    purpose = _python(words) if program == "python" else _program(program, words)
    # The build commands in a script that was read speak for it.
    if kind == "script" and purpose is Purpose.PACKAGES:
        return Purpose.SCRIPT
    if purpose is not Purpose.TESTS:
        return purpose
    if any(map(OPTIONS["build_only"].fullmatch, words)) or (program, "-c" in words) == ("go", True):
        return Purpose.COMPILES
    return Purpose.NOTHING if _tests_only_tooling(words) else purpose


def _only_lists(program: str, words: Sequence[str]) -> bool:
    option = {"ctest": "-N", "tox": "-l", "nox": "-l"}.get(program, "-n" if _is_make(program) else None)
    return option in words or (words[1:] in (("version",), ("help",)))


def _tests_only_tooling(words: Sequence[str]) -> bool:
    """`pytest tools/lint_tests` runs none of a backend's code, whatever the machine has."""
    at = next((at for at, word in enumerate(words[:4]) if program_name(word) == "pytest"), len(words))
    # The word after an option may be its value, so it is never taken for the only thing that is tested.
    places = [(before, word) for before, word in pairwise(words[at:]) if word[:1] != "-"]
    paths = [word for before, word in places if before[:1] != "-" or OPTIONS["plain"].fullmatch(before)]
    return bool(paths) and all(TEXT["tooling"].search(path) and not TEXT["device"].search(path) for path in paths)


def may_only_build_tests(words: Sequence[str]) -> bool:
    """`make test` runs them, but `make tests` and `make test_foo` may only compile them."""
    targets = (
        [word for word in words[1:] if "=" not in word and says("tests", word)]
        if _is_make(program_name(words[0]))
        else []
    )
    return bool(targets) and not any(one in _TEST_TARGETS or one.startswith(("check", "run")) for one in targets)


def _is_make(program: str) -> bool:
    return program in ("make", "gmake", "mingw32-make", "ninja")


def _program(program: str, words: Sequence[str]) -> Purpose:
    given = (word for before, word in pairwise(words) if not OPTIONS["placing"].fullmatch(before))
    operands = [word for word in given if word[:1] not in "-+" and "=" not in word]
    # Other tools may only fetch or install the remote service's client.
    is_client = program in ("aws", "gcloud") or not any(PROGRAMS[key].fullmatch(program) for key in _ERRAND_TOOLS)
    if is_client and any(pattern.search(" ".join(words[:3])) for pattern in REMOTE.values()):
        job = "".join(operands[1:2]) if program == "modal" else ""
        is_errand = (says("builds", job) or says("chores", job)) and not says("tests", job)
        return Purpose.OPAQUE if is_errand else Purpose.TESTS
    if program in ("tox", "nox"):
        sessions = [name for word in operands if word not in ("run", "r") for name in word.split(",")]
        is_errand = bool(sessions) and all(map(_is_errand, sessions))
        return Purpose.NOTHING if is_errand else Purpose.TESTS
    if program in ("pixi", "pdm", "poe") and (program == "poe" or operands[:1] in (["run"], ["r"])):
        return _driver("task", operands[-1:])
    if program == "cmake":
        return _cmake(words)
    if PROGRAMS["installers"].fullmatch(program):
        return _installer(program, words)
    if PROGRAMS["drivers"].fullmatch(program):
        return _driver(program, operands)
    if PROGRAMS["compilers"].fullmatch(program):
        has_source = any(_SOURCE.search(word) for word in operands) and "-E" not in words and "/dev/null" not in words
        return Purpose.COMPILES if has_source else Purpose.NOTHING
    known = {"tests": Purpose.TESTS, "runs": Purpose.RUNS, "compiles": Purpose.COMPILES}
    for key, purpose in {**known, "probes": Purpose.NOTHING, "mundane": Purpose.NOTHING}.items():
        if PROGRAMS[key].fullmatch(program):
            return purpose
    return _other_program(program, words)


def _is_errand(session: str) -> bool:
    is_build = (says("builds", session) or session.startswith(("package", "packaging"))) and not says("tests", session)
    return is_build or says("chores", session) or session == "pre-commit"


def _other_program(program: str, words: Sequence[str]) -> Purpose:
    if program in ("configure", "autogen.sh", "bootstrap", "ccmake"):
        return Purpose.CONFIGURES
    if program in ("julia", "rscript"):
        return Purpose.TESTS if TEXT["inline_tests"].search(" ".join(words)) else Purpose.SCRIPT
    if (says("chores", program) and not program.startswith("test")) or program.endswith((".run", ".appimage")):
        return Purpose.NOTHING
    is_built = "/" in words[0] and not words[0].startswith(_SYSTEM_FOLDERS) and not says("builds", program)
    if (is_built and not TEXT["installed"].search(words[0])) or words[1:2] == ("launch",):
        if says("tests", program):
            return Purpose.TESTS
        return Purpose.OPAQUE if TEXT["tooling"].search(words[0]) else Purpose.RUNS
    return Purpose.OPAQUE


def _cmake(words: Sequence[str]) -> Purpose:
    if "--build" in words or "--workflow" in words:
        targets = {word.lower().removeprefix("--target=") for word in words[3:]}
        checks = any(target.startswith("check-") and not says("chores", target) for target in targets)
        return Purpose.TESTS if checks or targets.intersection(_TEST_TARGETS) else Purpose.COMPILES
    return Purpose.NOTHING if {"-E", "--install"}.intersection(words) else Purpose.CONFIGURES


def _driver(program: str, operands: Sequence[str]) -> Purpose:
    is_make = _is_make(program)
    verbs = [word for word in operands if word[:1].isalpha() and "/" not in word][: None if is_make else 2]
    if is_make:
        if any(says("tests", verb) and not says("builds", verb) for verb in verbs):
            return Purpose.NOTHING if any(says("chores", verb) for verb in verbs) else Purpose.TESTS
    elif verbs[:1] in (["setup"], ["configure"]):
        return Purpose.CONFIGURES
    elif verbs == ["nextest", "archive"]:
        return Purpose.COMPILES
    elif program in _TASK_RUNNERS and verbs[-1:] and ("check" in verbs[-1] or says("chores", verbs[-1])):
        # Outside make, a task named "check" is nearly always a lint.
        return Purpose.OPAQUE if says("tests", verbs[-1].replace("check", "")) else Purpose.NOTHING
    elif verbs[:1] not in (["build"], ["check"], ["compile"], ["clippy"]):
        if verbs[:1] in (["query"], ["cquery"]) or (program == "cargo" and verbs[:1] == ["install"] and verbs[1:]):
            return Purpose.NOTHING
        if any(says("tests", verb) and not says("builds", verb) and not says("chores", verb) for verb in verbs):
            return Purpose.TESTS
        if verbs[:1] == ["run"] and program in ("cargo", "bazel", "go", "swift", "dotnet"):
            return Purpose.RUNS
        if program in _TASK_RUNNERS and not says("builds", " ".join(verbs)):
            installs = not verbs or (program, *verbs) == ("npm", "ci")
            return Purpose.NOTHING if says("chores", " ".join(verbs)) or installs else Purpose.OPAQUE
    is_chore = verbs and all(says("chores", verb) and verb != "install" for verb in verbs[: None if is_make else 1])
    return Purpose.NOTHING if is_chore else Purpose.COMPILES


def _installer(program: str, words: Sequence[str]) -> Purpose:
    if program in ("conda", "mamba") and words[1:2] in (("build",), ("mambabuild",)):
        return Purpose.COMPILES
    if program == "uv" and words[1:2] in (("sync",), ("build",)):
        return Purpose.PACKAGES
    if program in ("pip", "uv") and {"install", "wheel"}.intersection(words[1:4]):
        # A Python script that adds the rest later is usually installing its own project.
        if words[-1] == "install":
            return Purpose.PACKAGES
        for before, word in pairwise(words):
            is_local = before in ("-e", "--editable") or _LOCAL_PACKAGE.fullmatch(word)
            if is_local and before not in _VALUED_PIP_OPTIONS and not word.endswith((".whl", ".txt")):
                return Purpose.PACKAGES
    return Purpose.INSTALLS if {"install", "create", "add", "-S"}.intersection(words) else Purpose.NOTHING


def _python(words: Sequence[str]) -> Purpose:
    at = python_operand(words)
    if at is None or words[at] in ("-c", "-"):
        return Purpose.TESTS if TEXT["inline_tests"].search(" ".join(words)) else Purpose.NOTHING
    if words[at] != "-m":
        return _python_script(words[at], words[at + 1 :])
    module, *rest = words[at + 1 :] or [""]
    if module in ("unittest", "torch.distributed.run", "torch.distributed.launch"):
        return Purpose.TESTS
    if module in ("build", "venv", "ensurepip"):
        return Purpose.PACKAGES if module == "build" and "--sdist" not in rest else Purpose.NOTHING
    if any(pattern.fullmatch(module) for pattern in PROGRAMS.values()) or module == "modal":
        return _program(module, (module, *rest))
    return _python_script(module.replace(".", "/"), rest)


def _python_script(path: str, arguments: Sequence[str]) -> Purpose:
    folder, _, name = path.rpartition("/")
    if name == "setup.py":
        builds = any(word.startswith(("build", "bdist", "install", "develop")) for word in arguments)
        return Purpose.TESTS if "test" in arguments else Purpose.PACKAGES if builds else Purpose.NOTHING
    is_tool = TEXT["tooling"].search(path) and says("chores", name)
    if (name.startswith("test") and not is_tool) or "--test" in arguments:
        return Purpose.TESTS
    if says("chores", name):
        return Purpose.CONFIGURES
    if says("builds", name):
        return Purpose.PACKAGES
    if says("tests", name) and "check" not in name:
        return Purpose.TESTS
    if says("runs", f"{folder}/{name}") or (says("tests", folder) and "tool" not in folder):
        return Purpose.RUNS
    return Purpose.OPAQUE if name == UNKNOWN_TEXT else Purpose.SCRIPT
