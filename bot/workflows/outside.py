"""The files of other CI services, which are only searched for the names of backends."""

from collections import defaultdict

from bot.detect.catalogue import Catalogue
from bot.workflows.by_name import backends_named
from bot.workflows.files import Files
from bot.workflows.judging.tables import TEXT

MAX_OUTSIDE_FILES = 10
_MAX_OUTSIDE_BYTES = 50_000


def outside_files(files: Files, catalogue: Catalogue) -> defaultdict[str, list[str]]:
    """Backend -> the files that name it."""
    found = defaultdict(list)
    shallow = (path for path in files.paths if path.count("/") < 3)
    for path in sorted(filter(TEXT["outside_ci"].search, shallow), key=len)[:MAX_OUTSIDE_FILES]:
        text = (files.read(path) or b"")[:_MAX_OUTSIDE_BYTES].decode(errors="replace")
        lines = {line.partition("#")[0][:200] for line in (path, *text.splitlines())}
        for backend in {backend for line in lines for backend in backends_named(line, catalogue)}:
            found[backend].append(path)
    return found
