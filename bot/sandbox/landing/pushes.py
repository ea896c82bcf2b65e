"""git's smart HTTP protocol. Real git serves fetches; a push is judged here, so that GitHub's rules apply to it."""

from dataclasses import dataclass

from dulwich.protocol import pkt_line

from bot.git.run import GitError, run_git
from bot.sandbox.core.git import NO_COMMIT
from bot.sandbox.github import GitHub
from bot.sandbox.landing.state import protection_of
from bot.sandbox.state import Account, Repo

_FLUSH = b"0000"
_UPLOAD_PACK = ("-c", "uploadpack.allowFilter=true", "-c", "uploadpack.allowAnySHA1InWant=true", "upload-pack")


@dataclass(frozen=True)
class RefUpdate:
    old: str
    new: str
    name: str


async def upload_pack(repo: Repo, protocol: str, request: bytes | None) -> bytes:
    """With no request: the advertisement."""
    options = ["--advertise-refs"] if request is None else []
    arguments = (*_UPLOAD_PACK, "--stateless-rpc", *options, str(repo.refs.directory()))
    try:
        reply = await run_git(*arguments, stdin=request or b"", env={"GIT_PROTOCOL": protocol})
    except GitError as error:
        return pkt_line(f"ERR {error}".encode())
    return pkt_line(b"# service=git-upload-pack\n") + _FLUSH + reply if request is None else reply


def advertise_for_push(repo: Repo) -> bytes:
    lines = [f"{sha} {name}".encode() for name, sha in sorted(repo.refs.all.items())]
    lines[0] += b"\0report-status delete-refs atomic"
    return (
        pkt_line(b"# service=git-receive-pack\n") + _FLUSH + b"".join(pkt_line(line + b"\n") for line in lines) + _FLUSH
    )


async def receive_pack(github: GitHub, repo: Repo, request: bytes, actor: Account, may_change_workflows: bool) -> bytes:
    """Every push is atomic."""
    updates, pack = _parse(request)
    if not updates:
        return b""
    if pack:
        await run_git(f"--git-dir={repo.refs.directory()}", "unpack-objects", "-q", stdin=pack)
    refusals = (_refusal(github, repo, update, may_change_workflows) for update in updates)
    refusal = next(filter(None, refusals), None)
    for update in () if refusal else updates:
        github.git.set_ref(repo, update.name, None if update.new == NO_COMMIT else update.new, actor)
    report = [f"ng {update.name} {refusal}" if refusal else f"ok {update.name}" for update in updates]
    return b"".join(pkt_line(f"{line}\n".encode()) for line in ("unpack ok", *report)) + _FLUSH


def _parse(request: bytes) -> tuple[list[RefUpdate], bytes]:
    updates, position = [], 0
    while length := int(request[position : position + 4], 16):
        updates.append(RefUpdate(*request[position + 4 : position + length].partition(b"\0")[0].decode().split()))
        position += length
    return updates, request[position + 4 :]


def _refusal(github: GitHub, repo: Repo, update: RefUpdate, may_change_workflows: bool) -> str | None:
    if repo.refs.all.get(update.name, NO_COMMIT) != update.old:
        return f"cannot lock ref '{update.name}'"
    if protection_of(repo, update.name.removeprefix("refs/heads/")):
        return "protected branch hook declined"
    if update.new != NO_COMMIT and not may_change_workflows and github.git.brings_new_workflows(repo, update.new):
        return "refusing to allow a GitHub App to create or update workflow without `workflows` permission"
    return None
