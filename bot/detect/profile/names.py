"""Finds a project's own name when it is also a backend's sign, as "xla" is."""

from collections import Counter

from bot.detect.catalogue import Catalogue
from bot.model.source import Tree

_MIN_FILES = 50
_MIN_SHARE = 1 / 4
_MIN_OTHER_BACKENDS = 2
_MAX_DEPTH = 3


def own_names(tree: Tree, catalogue: Catalogue) -> tuple[str, ...]:
    """Names of folders that hold much of the tree and other devices' folders, as `xla/` holds `cuda/` and `rocm/`."""
    folders = Counter(path.rpartition("/")[0] for path in tree.files)
    sizes: Counter[str] = Counter()
    for folder, size in folders.items():
        sizes.update(dict.fromkeys(folder.split("/")[:_MAX_DEPTH], size))
    large = (name for name, size in sizes.items() if size >= max(_MIN_FILES, _MIN_SHARE * len(tree.files)))
    return tuple(sorted(name for name in large if _holds_others(name, folders, catalogue)))


def _holds_others(name: str, folders: Counter[str], catalogue: Catalogue) -> bool:
    named = set(catalogue.named_in(name))
    # A folder named by a backend's id, such as cuda/, always means that backend.
    if not named or name.lower() in named:
        return False
    inside = {part for folder in folders for part in f"/{folder}".partition(f"/{name}/")[2].split("/")}
    others = {catalogue.resolve(part) for part in inside} - {None, *named, *catalogue.processors}
    return len(others) >= _MIN_OTHER_BACKENDS
