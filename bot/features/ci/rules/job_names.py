"""What a CI job's name says that it does, and for which backend, architecture and toolkit."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from bot.detect.catalogue import Catalogue
from bot.model.ci import Job

Activity = Literal["build", "test"]

_RUNNER = re.compile(r"(?<![\w.-])[\w.-]*(?:runner|self-hosted)[\w.-]*", re.IGNORECASE)
_RUNNER_IN_MATRIX = re.compile(
    r"(?<=[(,])\s*(?:\w+[.-])?(?:linux|windows|macos|ubuntu)[.-][\w.-]+\s*(?=[,)]|$)", re.IGNORECASE
)
_NO_DEVICE = re.compile(r"\bno[-_ ]?gpu", re.IGNORECASE)
_MATRIX = re.compile(r"(?<=[(,])\s*(?:\w+-)?(?:linux|windows|macos|ubuntu)-[\w.-]+\s*(?=[,)])", re.IGNORECASE)
_MATRIX = re.compile(r"\([^()]*\)?")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_VERSION = re.compile(r"(?<![a-z])([a-z]+)[\s_(=:-]{0,3}v?(\d{1,4})(?:[._](\d{1,2}))?(?!\d)")

_TESTS = re.compile(r"(?:py|c|g|unit|smoke)?tests?|testing|smoke")
_BUILDS = re.compile(r"builds?|compile|compilation|wheels?|packages?|packaging|binary")
# Jobs that mention a build or a test without being one.
_CHORES = re.compile(
    r"lint(?:er)?|format(?:ting)?|tidy|style|docs?|documentation|setup|configure|prepare|generate|filter|determin\w+"
    r"|get|select|detect|labels?|matrix|upload|download|trigger|dispatch|notify|summar\w+|reports?|results?|status"
    r"|stats|cleanup|changes|skip|gate|docker|started|completed|finished"
)


@dataclass(frozen=True, slots=True)
class JobName:
    # The workflow's and the job's names, without any runner's.
    text: str
    backends: tuple[str, ...]
    # None for a job that neither builds nor tests.
    activity: Activity | None


def read_job_name(job: Job, catalogue: Catalogue) -> JobName:
    return _read(job.name[:300], job.run.name[:300] if job.run else "", catalogue)


@lru_cache(maxsize=4096)
def _read(name: str, workflow: str, catalogue: Catalogue) -> JobName:
    own = _RUNNER.sub(" ", _RUNNER_IN_MATRIX.sub(" ", name))
    last = own.rpartition(" / ")[2]
    activity = _activity(last)
    if activity is None and not _is_chore(last) and catalogue.named_in(last):
        # A job called just "cuda" at least builds; it tests only if something above it says so.
        activity = _activity(own) or _activity(workflow) or ("build" if not _is_chore(own, workflow) else None)
    if activity == "test" and _NO_DEVICE.search(own):
        activity = "build"
    named, inherited = backends_named(own, catalogue), backends_named(workflow, catalogue)
    # A workflow that names several backends says nothing of any one job.
    if len(inherited) > 1:
        return JobName(own, named, activity)
    only_a_host = catalogue.processors.issuperset(named) and not catalogue.processors.issuperset(inherited)
    return JobName(f"{workflow} / {own}", inherited if only_a_host or not named else named, activity)


def backends_named(name: str, catalogue: Catalogue) -> tuple[str, ...]:
    """In "cuda-x86" the processor is only the host, and in "nvidia-vulkan" the vendor only the device."""
    named = catalogue.named_in(name)
    if catalogue.portable.intersection(named):
        words = _words(name.replace("(", " "))
        named = tuple(backend for backend in named if backend in catalogue.portable or backend in words)
    return tuple(backend for backend in named if backend not in catalogue.processors) or named


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(_MATRIX.sub(" ", name))]


def _is_chore(*names: str) -> bool:
    return any(_CHORES.fullmatch(word) for name in names for word in _words(name))


def _activity(name: str) -> Activity | None:
    words = _words(name)
    telling = [word for word in words if any(kind.fullmatch(word) for kind in (_TESTS, _BUILDS, _CHORES))]
    if not telling or _is_chore(telling[0]) or (_is_chore(*telling) and "and" not in words):
        return None
    phrase = " ".join(words)
    if re.search(r"\b(?:build|compile) (?:the |unit )?tests\b|\b(?:no|without) tests?\b|\bbuild only\b", phrase):
        return "build"
    return "test" if any(map(_TESTS.fullmatch, telling)) else "build"


def toolkit_side(name: JobName, macro: str, version: str) -> Literal["below", "above"] | None:
    """Which side of a version guard a job builds, when its name gives that toolkit's version."""
    guard = tuple(int(part) for part in [*version.split("."), "0"][:2])
    for word, major, minor in _VERSION.findall(name.text.lower()):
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
