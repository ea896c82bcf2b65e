"""What a repository's tree says about its backends."""

from dataclasses import dataclass

from bot.detect.catalogue import Catalogue
from bot.detect.documents import is_documentation
from bot.model.source import Source, Tree


@dataclass(frozen=True, slots=True)
class Profile:
    backends: tuple[str, ...]


async def learn_profile(source: Source, tree: Tree, catalogue: Catalogue) -> Profile:
    paths = (path for path in tree.files if not is_documentation(path))
    return Profile(catalogue.in_order(backend for path in paths for backend in catalogue.backends_of_path(path)))
