"""What a CI job's name says that it does, and for which backend and toolkit. This is the last resort."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from bot.detect.catalogue import Catalogue

NamedActivity = Literal["build", "test"]

_RUNNER = re.compile(r"(?<=[(,])\s*+(?=[\w.-]*(?:runner|self-hosted))[\w.-]++", re.IGNORECASE)
_RUNNER_IN_MATRIX = re.compile(
    r"(?<=[(,])\s*(?:\w+[.-])?(?:linux|windows|macos|ubuntu)[.-][\w.-]+\s*(?=[,)]|$)", re.IGNORECASE
)
_NO_DEVICE = re.compile(r"\bno[-_ ]?gpu|\b(?:compile|build)[-_ ]only\b|\bmock", re.IGNORECASE)
_MATRIX = re.compile(r"\([^()]*\)?")
_WORD = re.compile(r"[Ee]2[Ee]|CodeQL|[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_VERSION = re.compile(r"(?<![a-z])([a-z]+)[\s_(=:-]{0,3}v?(\d{1,4})(?:[._](\d{1,2}))?(?!\d)")
_SWITCHED_OFF = re.compile(
    r"(?<![a-z0-9])(?:(?:no|non|not|without|w/o|disabled?|skip)[-_ ]?([a-z]{2,20})"
    r"|([a-z]{2,20})(?:[-_ ]?[=:] ?(?:0|off|false|no|none)|[-_ ](?:off|disabled|free)))(?![a-z0-9.])",
    re.IGNORECASE,
)
_VENDOR = re.compile(r"\b(?:nvidia|amd)\b", re.IGNORECASE)
_CPU = re.compile(r"(?<![a-z])cpu(?![a-z]|[-_ ]offload)", re.IGNORECASE)
_GPU = re.compile(r"(?<![a-z])(?<!no[-_ ])(?<!non[-_ ])(?<!without )gpus?(?![a-z])", re.IGNORECASE)

_TESTS = re.compile(r"(?:py|c|g|unit|smoke)?tests?|testing|smoke|e2e|bench(?:marks?)?")
_BUILDS = re.compile(r"builds?|compile|compilation|wheels?|packages?|packaging|binary")
# Such a job may compile a backend's code, but only to look at it.
_ANALYSIS = re.compile(
    r"lint(?:er|ing|runner)?|format(?:ting)?|tidy|style|docs?|documentation|codeql|clippy|cppcheck|iwyu|sonar\w*|coverity"
    r"|mypy|pylint|pyright|ruff|flake"
)
# Such a job serves other jobs, whatever else its name says.
_SERVICE = re.compile(
    r"should|finish(?:ed)?|started|completed|summar\w+|notify|gate|decision|determin\w+|cleanup|matrix"
)
# These words make a chore when they come first.
_CHORES = re.compile(
    r"setup|configure|prepare|generate|filter|get|select|detect|labels?|upload|download|trigger|dispatch|reports?"
    r"|results?|status|stats|changes|skip|docker|images?|start|stop|launch|provision|terminate|wait|publish|cancel"
)
_ROLL_UP = re.compile(r"\bcheck all\b|\ball (?:\w+ ){0,2}(?:green|passed|ok|done)\b|\b(?:passed|success|succeeded)$")


@dataclass(frozen=True, slots=True)
class NameReading:
    # The workflow's and the job's names, without any runner's.
    text: str
    backends: tuple[str, ...]
    # None for a job that neither builds nor tests.
    activity: NamedActivity | None
    # Whether the job's own name gives the backends, and not only its workflow's.
    names_it_itself: bool = False
    # Its name says that it lints, analyses or documents the code.
    is_analysis: bool = False
    # Its name says that it does that, or serves other jobs.
    is_chore: bool = False
    is_for_cpu: bool = False
    # It, or its workflow, is named for a GPU of no particular make.
    is_for_gpu: bool = False
    # Its name says only which backend it is for, as "linux-cuda" does.
    is_bare: bool = False
    # The activity that only its workflow's name gives.
    workflow_activity: NamedActivity | None = None

    @property
    def suspects(self) -> tuple[str, ...]:
        return () if self.is_chore else self.backends


def read_name(name: str, workflow_name: str, catalogue: Catalogue) -> NameReading:
    return _read(name[:300], workflow_name[:300], catalogue)


@lru_cache(maxsize=4096)
def _read(name: str, workflow: str, catalogue: Catalogue) -> NameReading:
    own, off = without_switched_off(_RUNNER.sub(" ", _RUNNER_IN_MATRIX.sub(" ", name)), catalogue)
    # In "unittest-cuda / linux-job" the last part says nothing, so the one before it decides.
    telling = next((part for part in reversed(own.split(" / ")) if _telling(_words(part))), "")
    words = _words(telling)
    is_analysis = _is_analysis(words)
    is_chore = is_analysis or _is_chore(words)
    activity = None if is_chore else _activity(words)
    if activity == "test" and _NO_DEVICE.search(name):
        activity = "build"
    named = tuple(backend for backend in backends_named(own, catalogue) if backend not in off)
    named = named or tuple(backend for backend in backends_named(name, catalogue) if backend == "arm")
    only_a_host = catalogue.processors.issuperset(named)
    says_gpu = bool(_GPU.search(own))
    for_cpu = only_a_host and bool(off or (_CPU.search(own) and not says_gpu))
    inherited = backends_named(without_switched_off(workflow, catalogue)[0], catalogue)
    # A workflow that names several backends, or the CPU too, says nothing of any one job.
    inherits = len(inherited) == 1 and not for_cpu and "cpu" not in _words(workflow)
    inherits = inherits and (not named or (only_a_host and not catalogue.processors.issuperset(inherited)))
    text = own if len(inherited) > 1 else f"{workflow} / {own}"
    is_bare = bool(named) and not telling
    around = _words(workflow) if is_bare else []
    if _is_chore(around) or _is_analysis(around):
        is_bare, is_chore, is_analysis = False, True, _is_analysis(around)
    return NameReading(
        text,
        inherited if inherits else named,
        activity,
        not inherits,
        is_analysis,
        is_chore,
        for_cpu,
        not for_cpu and (says_gpu or bool(_GPU.search(workflow) and not _CPU.search(workflow))),
        is_bare,
        _activity(around),
    )


@lru_cache(maxsize=4096)
def without_switched_off(text: str, catalogue: Catalogue) -> tuple[str, frozenset[str]]:
    """The text without phrases such as "no-cuda" and "USE_CUDA=0", and the backends that those name."""
    off: set[str] = set()

    def remove(found: re.Match[str]) -> str:
        named = catalogue.named_in(word := found[1] or found[2])
        off.update(backend for backend in named if catalogue.resolve(word))
        return " " if named else found[0]

    return _SWITCHED_OFF.sub(remove, text), frozenset(off)


@lru_cache(maxsize=4096)
def backends_named(name: str, catalogue: Catalogue) -> tuple[str, ...]:
    """In "cuda-x86" the processor is only the host, and in "nvidia-vulkan" the vendor only the device."""
    for text in dict.fromkeys((_VENDOR.sub(" ", name), name)):
        # A word with other meanings, such as a number format's, counts only when it is the backend's own name.
        signs = catalogue.lexicon.in_text(text)
        aliases = set(map(catalogue.resolve, re.findall(r"x86_64|[^\W_]+", text)))
        named = catalogue.in_order(sign.backend for sign in signs if not sign.hint or sign.backend in aliases)
        if catalogue.portable.intersection(named):
            words = _words(name.replace("(", " "))
            named = tuple(backend for backend in named if backend in catalogue.portable or backend in words)
        if devices := tuple(backend for backend in named if backend not in catalogue.processors):
            return devices
    return named


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(_MATRIX.sub(" ", name))]


def _telling(words: list[str]) -> list[str]:
    return [
        word for word in words if any(kind.fullmatch(word) for kind in (_TESTS, _BUILDS, _ANALYSIS, _SERVICE, _CHORES))
    ]


def _is_analysis(words: list[str]) -> bool:
    """ "Lint and test" does more than that, and "doc tests" run code."""
    return (
        any(map(_ANALYSIS.fullmatch, words))
        and not ("and" in words and _activity(words))
        and "doc test" not in " ".join(words)
    )


def _is_chore(words: list[str]) -> bool:
    telling = _telling(words)
    if any(map(_SERVICE.fullmatch, telling)) or _ROLL_UP.search(" ".join(words)):
        return True
    if not telling or ("and" in words and _activity(words) and not {"docker", "image"}.intersection(words)):
        return False
    # "Test results" and "build docker image" are chores, but "test in docker" and "test-generate" are not.
    ends_as_one = telling[-1].startswith(("report", "result", "stat", "upload", "label", "change"))
    makes_an_image = _activity(words) == "build" and telling[-1].startswith(("docker", "image")) and "in" not in words
    return (
        bool(_CHORES.fullmatch(telling[0]) and telling[0] in words[:1] + telling[-1:]) or ends_as_one or makes_an_image
    )


def _activity(words: list[str]) -> NamedActivity | None:
    phrase = " ".join(words)
    if re.search(
        r"\b(?:build|compile) (?:the |unit )?(?:tests|benchmarks)\b|\b(?:no|without) tests?\b|\btest build\b", phrase
    ):
        return "build"
    # "test-cuda-build" tests only that it builds.
    if words[-1:] in (["build"], ["builds"]) and "and" not in words:
        return "build"
    return "test" if any(map(_TESTS.fullmatch, words)) else "build" if any(map(_BUILDS.fullmatch, words)) else None


def toolkit_side(text: str, macro: str, version: str) -> Literal["below", "above"] | None:
    """Which side of a version guard a job builds, when the text gives that toolkit's version."""
    guard = tuple(int(part) for part in [*version.split("."), "0"][:2])
    for word, major, minor in _VERSION.findall(text.lower()):
        if word == "cu" and len(major) == 3:
            word, major, minor = "cuda", major[:2], major[2]
        if len(word) < 3 or not _is_toolkit_of(word, macro.lower()):
            continue
        if minor or int(major) != guard[0] or guard[1] == 0:
            return "below" if (int(major), int(minor or 0)) < guard else "above"
    return None


def _is_toolkit_of(word: str, macro: str) -> bool:
    """A job's CUDA version says nothing of a cuDNN guard, and its PyTorch version nothing of `torch.version.cuda`."""
    words = set(re.findall(r"[a-z]+", macro)) - {"torch", "cmake", "version", "compiler"}
    if word in ("rocm", "hip"):
        return bool(words & {"rocm", "hip"})
    return any(each == word or (word == "cuda" and each.startswith(word)) for each in words)
