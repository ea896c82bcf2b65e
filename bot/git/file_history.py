"""The commits that changed some files, from one walk of a local repository."""

from collections.abc import Sequence

from bot.model.source import MAX_FILE_COMMITS, FileHistory

# A walk compares every commit's tree, so in a long history it stops this many first parents back.
MAX_DEPTH = 5_000
# No path is empty, so two zero bytes mark the start of a commit.
LOG = (
    *("log", "--no-merges", "--no-renames", "--no-follow", "--no-show-signature", "--no-color"),
    *("--root", "--name-only", "-z", "--format=%x00%H %ct"),
)


def parse_histories(log: bytes, paths: Sequence[str]) -> dict[str, FileHistory]:
    commits: dict[str, list[tuple[str, int]]] = {path: [] for path in paths}
    for entry in filter(None, log.decode(errors="replace").split("\0\0")):
        heading, _, names = entry.removeprefix("\0").partition("\0\n")
        commit, _, time = heading.partition(" ")
        for path in commits.keys() & names.split("\0"):
            commits[path].append((commit, int(time) if time.isdigit() else 0))
    return {path: dict(found[:MAX_FILE_COMMITS]) for path, found in commits.items()}
