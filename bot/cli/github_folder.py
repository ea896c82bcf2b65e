"""Reads the YAML files of a repository's `.github` folder, for `init` and `check-config`."""

from pathlib import Path

from bot.adopt.setup import Setup
from bot.errors import UserError
from bot.git.history import default_branch
from bot.git.source import GitSource
from bot.model.source import MAX_FILE_BYTES

_SUFFIXES = (".yml", ".yaml")


def read_start(path: Path) -> bytes:
    """Reads only as much of a file as its parser needs to use it, or to refuse it as too large."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error


def setup_on_disk(root: Path) -> Setup:
    paths = [path for path in (root / ".github").rglob("*") if path.suffix in _SUFFIXES and path.is_file()]
    return Setup({path.relative_to(root).as_posix(): read_start(path) for path in paths})


async def setup_of(source: GitSource) -> Setup:
    """A work tree's files as they are now; a bare repository's as its default branch has them."""
    if source.work_tree:
        return setup_on_disk(source.work_tree)
    branch = await default_branch(source)
    files = {}
    for path, entry in (await source.tree(branch.commit.id)).files.items() if branch else ():
        if path.startswith(".github/") and path.endswith(_SUFFIXES):
            # A blob that is too large to read is replaced by spaces, so that its parser refuses it for its size.
            files[path] = await source.blob(entry.blob) or b" " * min(entry.size, MAX_FILE_BYTES)
    return Setup(files)
