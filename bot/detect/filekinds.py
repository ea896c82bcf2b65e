"""What a file's name says about its language and its job."""

import re
from functools import lru_cache
from typing import Literal

Language = Literal["c", "cmake", "make", "python", "yaml", "script", "other"]

# Every step of detection asks about the same paths.
_CACHED_PATHS = 1 << 12

_SUFFIXES: dict[Language, str] = {
    "c": "c cc cpp cxx c++ h hh hpp hxx inc inl ipp tpp tcc cu cuh hip m mm metal cl clh comp glsl glslh wgsl sycl s"
    " cppm ixx txx def f90 cuf td rs go java js ts swift cs kt proto",
    "cmake": "cmake",
    "make": "mk",
    "python": "py pyi pyx pxd pxi bzl bazel",
    "yaml": "yml yaml",
    "script": "sh bash zsh ps1 toml cfg ini txt dockerfile nix gn gni spec",
}
_LANGUAGES = {suffix: language for language, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_NAMED: tuple[tuple[re.Pattern[str], Language], ...] = (
    (re.compile(r"cmakelists\.txt"), "cmake"),
    (re.compile(r"(?:build|buck|targets|workspace)$"), "python"),
    (re.compile(r"(?:gnu)?makefile"), "make"),
    (re.compile(r"dockerfile|containerfile"), "script"),
)

_BUILD = re.compile(
    r"(?:^|/)(?:cmakelists\.txt|cmakepresets\.json|(?:gnu)?makefile|dockerfile|containerfile|setup\.(?:py|cfg)"
    r"|pyproject\.toml|meson\.build|manifest\.in|meta\.yaml|\.bazelrc|requirements|constraints|configure"
    r"|(?:build|buck|targets|workspace)$)[^/]*$"
    r"|\.(?:cmake|bzl|bazel|mk|gni?|spec|dockerfile|nix)(?:\.in)?$"
    r"|(?:^|/)(?:cmake|docker|packaging|requirements|conda|manywheel|[a-z]{0,20}[-_]?builder)/[^/]*$"
)
_BUILD_SCRIPT = re.compile(r"(?<![a-z])(?:build|builds|wheels?|release|packaging|package|install|setup)(?![a-z])")
_SCRIPT = re.compile(r"\.(?:sh|bash|bat|ps1|ya?ml|py|toml|json)$")
_TEST = re.compile(r"(?<![a-z])(?:tests?|testing|unittests?|bench|benchmarks?|examples?|samples?)(?![a-z])")
_VENDORED = re.compile(r"(?:^|/)(?:third[-_]?party|3rd[-_]?party|vendor|vendored|externals?|node_modules|deps)/([^/]*)")
_OTHER_PROCESSOR = re.compile(r"(?<![a-z])(?:riscv|rvv|rv64|s390x?|zarch|ppc|powerpc|loongarch|mips|wasm)(?![a-z])")
_GENERATED = re.compile(
    r"\.(?:lock|snap|log|csv|tsv|ipynb|map|sum)$|[.-]lock\.(?:json|yaml)$|\.min\.\w+$|\.pb\.\w+$|_pb2\.pyi?$"
    r"|(?<![a-z])(?:auto)?generated(?![a-z])|(?:^|/)\.(?:git(?:ignore|attributes)|mailmap)$|(?:^|/)labeler\.ya?ml$"
)


@lru_cache(_CACHED_PATHS)
def language_of(path: str) -> Language:
    name = path.rpartition("/")[2].lower()
    for pattern, language in _NAMED:
        if pattern.match(name):
            return language
    # Suffixes are tried from the right, so the template kernel.cu.in gets the language of kernel.cu.
    suffixes = reversed(name.split(".")[1:])
    return next((_LANGUAGES[suffix] for suffix in suffixes if suffix in _LANGUAGES), "other")


@lru_cache(_CACHED_PATHS)
def is_test(path: str) -> bool:
    return bool(_TEST.search(path.lower()))


@lru_cache(_CACHED_PATHS)
def is_build(path: str) -> bool:
    """Whether the file says how the product is built or packaged."""
    path = path.lower()
    if is_test(path):
        return False
    return bool(_BUILD.search(path) or (_SCRIPT.search(path) and _BUILD_SCRIPT.search(path.rpartition("/")[2])))


def is_for_other_processor(path: str) -> bool:
    """Whether the path names a processor other than x86 and Arm. Such ports reuse their names."""
    return bool(_OTHER_PROCESSOR.search(path.lower()))


@lru_cache(_CACHED_PATHS)
def is_generated(path: str) -> bool:
    """Whether a tool wrote the file, or it only lists other files."""
    return bool(_GENERATED.search(path.lower()))


def vendored_package(path: str) -> str | None:
    """The name of the other project that a file was copied from. Its build files are usually this project's own."""
    found = _VENDORED.search(path.lower())
    return found[1] if found and not is_build(path) else None
