"""A temporary bare clone. Nothing is checked out, so no hook, filter, submodule or link of a pull request can act."""

import asyncio
import base64
import re
import shutil
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from bot.git.confined import ConfinedGit, Limits, Output
from bot.git.run import GitError

Token = Callable[[], Awaitable[str]]

_PREFIX = "backendbot-git-"
_ABANDONED_SECONDS = 24 * 3600
_OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_FORMAT = ("--no-commit-header", "--date=raw", "--format=%x00%H%x00%T%x00%P%x00%an <%ae> %ad%x00%B")
_REFUSED_BY_HTTP = re.compile(r"returned error: 40[134]|Authentication failed|could not read Username|not found")


class CommitGone(GitError):
    """The server no longer has a commit, as can happen after a force-push."""


class PushRefused(GitError):
    """The server said no, and nothing changed."""


class RefMoved(PushRefused):
    """The branch is no longer where the push expected it."""


@dataclass(frozen=True, slots=True)
class GitCommit:
    id: str
    tree: str
    parents: tuple[str, ...]
    # As in the object: "Name <address> seconds zone".
    author: str
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


@dataclass(frozen=True, slots=True)
class Update:
    branch: str
    new: str
    # Where the branch must be now: "" for absent. None allows only a fast-forward.
    lease: str | None = None


@asynccontextmanager
async def open_workspace(
    url: str, token: Token, identity: str, limits: Limits | None = None
) -> AsyncIterator["Workspace"]:
    """`identity` is the committer of what is made here, as "Name <address> seconds zone"."""
    await asyncio.to_thread(_remove_abandoned)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
    try:
        workspace = Workspace(folder, url, token, identity, limits or Limits())
        await workspace.git("init", "--bare", "--quiet", "--template=")
        yield workspace
    finally:
        await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)


def _remove_abandoned() -> None:
    """Clones that a killed server left behind."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if time.time() - folder.lstat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(folder)


def object_id(name: str) -> str:
    """Only full ids are passed to git as revisions, so none can be read as an option."""
    if not _OBJECT_ID.fullmatch(name):
        raise GitError("not a full commit id")
    return name


class Workspace:
    def __init__(self, folder: Path, url: str, token: Token, identity: str, limits: Limits) -> None:
        self.folder = folder
        self.identity = identity
        self._url = url
        self._token = token
        self._secrets: set[str] = set()
        self._fetched: set[str] = set()
        self._git = ConfinedGit(folder, limits)

    async def run(self, *args: str, stdin: bytes = b"") -> Output:
        # Any command may fetch a file that it turns out to need, and a token may expire while the clone lives.
        token = await self._token()
        credential = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        self._secrets |= {token, credential}
        settings = {"remote.origin.url": self._url, "http.extraHeader": f"Authorization: Basic {credential}"}
        output = await self._git.run(*args, settings=settings, stdin=stdin)
        return Output(output.status, output.stdout, self._redact(output.stderr))

    async def git(self, *args: str, stdin: bytes = b"") -> bytes:
        output = await self.run(*args, stdin=stdin)
        if output.status:
            raise failure(output)
        return output.stdout

    async def fetch(self, *commits: str) -> None:
        """Fetches the commits' history without file contents. git fetches a file later if it needs it."""
        wanted = [object_id(commit) for commit in dict.fromkeys(commits) if commit not in self._fetched]
        if wanted:
            refspecs = [f"{commit}:refs/fetched/{commit}" for commit in wanted]
            await self.git("fetch", "--quiet", "--no-tags", "--filter=blob:none", "origin", *refspecs)
            await self._git.check_disk()
            self._fetched.update(wanted)

    async def commit(self, commit: str) -> GitCommit:
        return (await self.log(commit, limit=1))[0]

    async def log(
        self,
        head: str,
        without: Iterable[str] = (),
        *,
        limit: int = 1000,
        holding: str = "",
        first_parent: bool = False,
    ) -> list[GitCommit]:
        """The newest `limit` commits, oldest first. `holding` is text that their messages must contain."""
        options = [f"--max-count={limit}", *(["--first-parent"] if first_parent else [])]
        options += ["--topo-order"] if limit > 1 else []
        options += ["--fixed-strings", f"--grep={holding}"] if holding else []
        revisions = [object_id(head), *(f"^{object_id(commit)}" for commit in without)]
        listing = await self.git("rev-list", *_FORMAT, "--reverse", *options, *revisions)
        fields = listing.decode(errors="replace").split("\0")[1:]
        rows = (fields[start : start + 5] for start in range(0, len(fields), 5))
        return [GitCommit(row[0], row[1], tuple(row[2].split()), row[3], row[4].rstrip("\n") + "\n") for row in rows]

    async def merge_base(self, one: str, other: str) -> str | None:
        output = await self.run("merge-base", object_id(one), object_id(other))
        if output.status > 1:
            raise failure(output)
        return output.stdout.decode().strip() or None

    async def changes_under(self, old: str, new: str, folder: str) -> bool:
        return bool(await self.git("diff-tree", "-r", "--name-only", object_id(old), object_id(new), "--", folder))

    async def make_commit(self, tree: str, parents: Iterable[str], message: str, author: str | None = None) -> str:
        headers = [f"tree {object_id(tree)}", *(f"parent {object_id(parent)}" for parent in parents)]
        headers += [f"author {author or self.identity}", f"committer {self.identity}"]
        content = "\n".join([*headers, "", message.replace("\0", "")]).encode(errors="replace")
        return (await self.git("hash-object", "-t", "commit", "-w", "--stdin", stdin=content)).decode().strip()

    async def push(self, *updates: Update, url: str = "origin") -> None:
        """Pushes every ref or none. After any error but PushRefused, the push may or may not have happened."""
        leases = [f"--force-with-lease=refs/heads/{one.branch}:{one.lease}" for one in updates if one.lease is not None]
        refspecs = [f"{object_id(one.new)}:refs/heads/{one.branch}" for one in updates]
        output = await self.run("push", "--porcelain", "--atomic", "--no-verify", *leases, "--", url, *refspecs)
        if not output.status:
            return
        report = self._redact(output.stdout.decode(errors="replace"))
        error = _push_failure(Output(output.status, b"", output.stderr), report)
        # git sends a push again when its connection drops, and the server then refuses the copy.
        if not (isinstance(error, RefMoved) and await self.has_taken(*updates, url=url)):
            raise error

    async def has_taken(self, *updates: Update, url: str = "origin") -> bool:
        """Whether the branches now stand where the updates put them."""
        output = await self.run("ls-remote", "--", url, *(f"refs/heads/{one.branch}" for one in updates))
        if output.status:
            raise failure(output)
        listed = output.stdout.decode(errors="replace").splitlines()
        return all(f"{one.new}\trefs/heads/{one.branch}" in listed for one in updates)

    def _redact(self, text: str) -> str:
        for secret in filter(None, self._secrets):
            text = text.replace(secret, "***")
        return text


def failure(output: Output) -> GitError:
    lines = [line for line in output.stderr.splitlines() if line.startswith(("fatal: ", "error: "))]
    reason = lines[0].partition(": ")[2] if lines else f"git exited with {output.status}"
    return (CommitGone if "not our ref" in output.stderr else GitError)(reason, output.status, output.stderr)


def _push_failure(output: Output, report: str) -> GitError:
    rejections = re.findall(r"^!\t.*\t\[(?:remote )?rejected\] \((.*)\)$", report, re.MULTILINE)
    if re.search(r"stale info|non-fast-forward|fetch first|cannot lock ref", " ".join([*rejections, output.stderr])):
        return RefMoved("the branch has moved")
    if not rejections and not _REFUSED_BY_HTTP.search(output.stderr):
        return failure(output)
    remarks = [
        line.removeprefix("remote:").strip() for line in output.stderr.splitlines() if line.startswith("remote:")
    ]
    return PushRefused(" ".join(filter(None, remarks or rejections)) or str(failure(output)))
