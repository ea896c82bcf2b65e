"""Folders in which several backends implement the same things, such as `native/cpu` and `native/cuda`."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache

from bot.detect.catalogue import Catalogue
from bot.detect.filekinds import is_test, language_of
from bot.detect.lexicon import parts_of
from bot.detect.profile.kinds import counts, folder_of, is_build_input, is_compiled, is_for_cpu, is_header
from bot.model.source import Tree

CPU = "cpu"
# A larger file usually holds a whole backend. It is not read, so only its history can make it a counterpart.
MAX_MEMBER_BYTES = 200_000
# These say where or how something runs, not what it does.
_FILLER = frozenset({"cpu", "gpu", "kernel", "kernels", "shader", "shaders", "impl", "inl", "arch"})
# A number stays with its word: avx2, fp16.
_WORD = re.compile(r"[A-Z]+(?![a-z])[0-9]*|[A-Z]?[^\WA-Z0-9_]+[0-9]*|[0-9]+")

# The words of a name, without those that name a backend.
Name = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Member:
    path: str
    blob: str
    # A backend, CPU, or None when the path names neither.
    variant: str | None
    family: Name
    stem: Name
    size: int = 0


# The folder's name without backends -> the files in all folders of that name.
Families = Mapping[Name, tuple[Member, ...]]


@lru_cache(1 << 13)
def essence(name: str, catalogue: Catalogue) -> Name:
    """A name's words without those that name a backend: `cosh_kernel_cuda` and `CoshAvx2` are both `cosh`."""
    words = (word.lower() for word in _WORD.findall(name[:300]))
    return tuple(word for word in words if word not in _FILLER and not catalogue.lexicon.in_identifier(word))


@lru_cache(1 << 13)
def variant_named(name: str, catalogue: Catalogue) -> str | None:
    """The one backend that a function's name says it is for."""
    backends = {sign.backend for sign in catalogue.lexicon.in_identifier(name)}
    backends |= {CPU} if not backends and CPU in parts_of(name) else set()
    return backends.pop() if len(backends) == 1 else None


def is_implementation(path: str) -> bool:
    code = is_compiled(path) or (language_of(path) == "python" and not is_build_input(path))
    return code and counts(path) and not is_test(path)


def _family_of(path: str, catalogue: Catalogue) -> Name:
    # A header, a source and a Python module of one name are parts of one implementation, not counterparts.
    role = "python" if language_of(path) == "python" else "header" if is_header(path) else "source"
    return role, *essence(folder_of(path), catalogue)


def member_of(path: str, blob: str, catalogue: Catalogue, size: int = 0) -> Member:
    owners = catalogue.backends_of_path(path)
    variant = owners[0] if owners else CPU if is_for_cpu(path) else None
    stem = essence(path.rpartition("/")[2].partition(".")[0], catalogue)
    return Member(path, blob, variant, _family_of(path, catalogue), stem, size)


async def find_families(paths: Iterable[str], tree: Tree, catalogue: Catalogue) -> Families:
    families = defaultdict(list)
    for number, path in enumerate(filter(is_implementation, paths)):
        member = member_of(path, tree.files[path].blob, catalogue, tree.files[path].size)
        families[member.family].append(member)
        if number % 200 == 0:
            await asyncio.sleep(0)
    return {name: tuple(members) for name, members in families.items() if _is_mixed(members)}


def _is_mixed(members: list[Member]) -> bool:
    variants = {member.variant for member in members}
    return len(variants) > 1 and not variants <= {CPU, None}
