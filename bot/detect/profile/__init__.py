"""What a repository's tree says about its backends."""

from dataclasses import dataclass

from bot.detect.catalogue import Catalogue
from bot.detect.documents import is_documentation
from bot.model.source import Source, Tree

MAX_READS = 100


@dataclass(frozen=True, slots=True)
class Profile:
    backends: tuple[str, ...]
    reads: int = 0


async def learn_profile(source: Source, tree: Tree, catalogue: Catalogue, max_reads: int = MAX_READS) -> Profile:
    paths = (path for path in tree.files if not is_documentation(path))
    return Profile(catalogue.in_order(backend for path in paths for backend in catalogue.backends_of_path(path)))
