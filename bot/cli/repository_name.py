"""What to call a clone in a report."""

import contextlib
import re

from bot.git.run import GitError
from bot.git.source import GitSource

# Only the last two parts are taken, since an address may hold a password.
_OWNER_AND_NAME = re.compile(r"(?:\w+://[^/]+/|[\w.@-]+:(?!/))(?:.*/)?([\w.-]+/[\w.-]+?)(?:\.git)?/?")
# Folders that say nothing, as in `widgets/.git` and `widgets/repo`.
_NAMELESS = ("", ".bare", "git", "repo", "repository", "clone", "checkout", "src")


async def repository_name(source: GitSource) -> str:
    for remote in ("upstream", "origin"):
        with contextlib.suppress(GitError):
            address = (await source.git("config", "--get", f"remote.{remote}.url")).decode(errors="replace")
            if found := _OWNER_AND_NAME.fullmatch(address.strip()):
                return found[1]
    folder = source.work_tree or source.git_dir
    name = folder.name.removesuffix(".git")
    return folder.parent.name or name if name in _NAMELESS else name
