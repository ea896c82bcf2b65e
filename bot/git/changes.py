"""The files that differ between two commits, as GitHub would list them."""

from bot.detect.diff import parse_diff
from bot.errors import UserError
from bot.git.run import GitError
from bot.git.source import GitSource
from bot.model.change import Change, FileChange, FileStatus

_DIFF_TREE = ("diff-tree", "-r", "--root", "--no-commit-id", "--ignore-submodules=none")
_PATCH = (
    *("--patch", "--unified=3", "--full-index", "--find-renames", "-l1000", "--diff-algorithm=myers"),
    *("--no-ext-diff", "--no-textconv", "--no-color", "--submodule=short", "--src-prefix=a/", "--dst-prefix=b/"),
)
_STATUSES: dict[str, FileStatus] = {"A": "added", "D": "removed"}
# The number is limited because each path goes on git's command line.
_MAX_LEFT_OUT = 200


async def read_change(source: GitSource, base: str | None, head: str, title: str = "", body: str = "") -> Change:
    """`base` and `head` are full commit ids; `base` is None for a root commit.

    The change is marked incomplete when the repository lacks some of its files' contents.
    """
    commits = (base, head) if base else (head,)
    try:
        return Change(await _patched_files(source, commits), title, body)
    except GitError as error:
        if base and not await source.object(base):
            raise UserError(f"the parent of {head[:10]} is missing; is this a shallow clone?") from error
        return Change(await _files_despite_gaps(source, commits), title, body, complete=False)


async def _patched_files(source: GitSource, commits: tuple[str, ...], *pathspecs: str) -> tuple[FileChange, ...]:
    patch = await source.git(*_DIFF_TREE, *_PATCH, *commits, "--", *pathspecs)
    return parse_diff(patch.decode(errors="replace")) if patch else ()


async def _files_despite_gaps(source: GitSource, commits: tuple[str, ...]) -> tuple[FileChange, ...]:
    """A file whose content a partial clone lacks gets no patch, so it is judged by its path."""
    fields = (
        (await source.git(*_DIFF_TREE, "--raw", "-z", "--no-renames", *commits)).decode(errors="replace").split("\0")
    )
    files: list[FileChange] = []
    lacking: list[FileChange] = []
    for details, path in zip(fields[0::2], fields[1::2], strict=False):
        old_mode, new_mode, old, new, letter = details.removeprefix(":").split()
        files.append(FileChange(path, _STATUSES.get(letter, "modified")))
        blobs = [blob for mode, blob in ((old_mode, old), (new_mode, new)) if mode not in ("000000", "160000")]
        if len(lacking) <= _MAX_LEFT_OUT and not all([await source.object(blob, limit=0) for blob in blobs]):
            lacking.append(files[-1])
    if len(lacking) > _MAX_LEFT_OUT:
        return tuple(files)
    readable = await _patched_files(source, commits, *(f":(exclude,literal){file.path}" for file in lacking))
    return tuple(sorted((*readable, *lacking), key=lambda file: file.path))
