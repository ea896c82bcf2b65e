"""A project's own name, where it happens to be a backend's sign."""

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
    # A backend's proper name, as in the folder cuda/, means that backend whatever lies inside.
    if not named or name.lower() in named:
        return False
    inside = {part for folder in folders for part in f"/{folder}".partition(f"/{name}/")[2].split("/")}
    others = {catalogue.resolve(part) for part in inside} - {None, *named, *catalogue.processors}
    return len(others) >= _MIN_OTHER_BACKENDS
