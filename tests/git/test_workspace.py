"""The temporary clone, against the sandbox's git server."""

import asyncio
import contextlib
import os
import tempfile

import pytest
import uvloop

from bot.git.confined import ConfinedGit, LimitExceeded, Limits
from bot.git.replay import Conflict, Span, pick, same_change
from bot.git.run import GitError
from bot.git.workspace import PushRefused, RefMoved, Update, open_workspace
from bot.sandbox import Executable, Rename
from bot.sandbox.gitstore.objects import SUBMODULE, Entry
from tests.support.landing import lines

IDENTITY = "bot <bot@example.com> 1700000000 +0000"
TWINS = "".join(["same\n"] * 4 + ["{}\n"] + ["same\n"] * 4 + ["between\n"] + ["same\n"] * 4 + ["{}\n"] + ["same\n"] * 4)


@pytest.fixture
async def repo(sandbox):
    created = await sandbox.create_repo()
    created.state.private = True
    created.token = sandbox.github.apps.issue_token(created.installation).text
    return created


def clone(repo, **limits):
    async def token():
        return repo.token

    return open_workspace(f"{repo.url}.git", token, IDENTITY, Limits(**limits))


def commit(repo, parent, files):
    sha = repo.github.git.commit(repo.state, parent, files, "Change", repo.author)
    repo.state.refs.set(f"refs/keep/{sha}", sha)
    return sha


async def test_only_an_identical_diff_is_the_same_change(repo):
    base = commit(repo, repo.sha(), {"a": lines(), "twins": TWINS.format("x", "x"), "image": b"\0old"})
    change = {"a": lines(l15="mine"), "twins": TWINS.format("y", "x"), "image": b"\0new"}
    approved = Span(base, commit(repo, base, change))
    moved = commit(repo, base, {"a": "first\n" + lines()})
    near = commit(repo, base, {"a": lines(l13="theirs")})
    rebased = change | {"a": "first\n" + lines(l15="mine")}
    cases = {
        "moved down a line": (moved, rebased),
        "whitespace": (moved, rebased | {"a": "first\n" + lines(l15="mine ")}),
        "line ending": (moved, rebased | {"a": "first\n" + lines(l15="mine\r")}),
        "mode": (moved, rebased | {"a": Executable(rebased["a"])}),
        "binary": (moved, rebased | {"image": b"\0other"}),
        "submodule": (moved, rebased | {"vendor": Entry(SUBMODULE, "1" * 40)}),
        "the twin hunk": (moved, rebased | {"twins": TWINS.format("x", "y")}),
        "context": (near, change | {"a": lines(l13="theirs", l15="mine")}),
    }
    spans = {name: Span(start, commit(repo, start, files)) for name, (start, files) in cases.items()}
    async with clone(repo) as workspace:
        await workspace.fetch(approved.end, *(span.end for span in spans.values()))
        same = [name for name, span in spans.items() if await same_change(workspace, approved, span)]
    assert same == ["moved down a line"]


async def test_a_pick_follows_a_rename_and_a_conflict_names_every_file(repo):
    base = commit(repo, repo.sha(), {"a": lines(), "--b c": "1\n", "é": "1\n"})
    change = Span(base, commit(repo, base, {"a": lines(l3="mine"), "--b c": "2\n", "é": "2\n"}))
    renamed, clashing = commit(repo, base, {"z": Rename("a")}), commit(repo, base, {"--b c": "3\n", "é": None})
    async with clone(repo) as workspace:
        await workspace.fetch(change.end, renamed, clashing)
        await workspace.push(Update("picked", await pick(workspace, change, renamed, "Picked\n"), lease=""))
        with pytest.raises(Conflict) as conflict:
            await pick(workspace, change, clashing, "Picked\n")
    assert repo.file("z", "picked").decode() == lines(l3="mine")
    assert conflict.value.files == ("--b c", "é")


async def test_neither_the_users_config_nor_the_repositorys_attributes_apply(repo, tmp_path, monkeypatch):
    ran = tmp_path / "ran"
    hook = tmp_path / "reference-transaction"
    hook.write_text(f"#!/bin/sh\ntouch {ran}\n")
    hook.chmod(0o755)
    config = tmp_path / ".gitconfig"
    config.write_text(f'[core]\nhooksPath = {tmp_path}\n[merge "own"]\ndriver = {hook}\n[merge]\ndefault = own\n')
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(config))
    base = commit(repo, repo.sha(), {".gitattributes": "* merge=union filter=own\n", "a": "1\n"})
    mine, theirs = commit(repo, base, {"a": "2\n"}), commit(repo, base, {"a": "3\n"})
    async with clone(repo) as workspace:
        await workspace.fetch(mine, theirs)
        with pytest.raises(Conflict):
            await pick(workspace, Span(base, mine), theirs, "Picked\n")
    assert not ran.exists()


async def test_the_token_is_in_no_argument_file_or_error(repo, sandbox, monkeypatch):
    start, commands = asyncio.create_subprocess_exec, []
    monkeypatch.setattr(
        asyncio, "create_subprocess_exec", lambda *args, **kw: commands.append(args) or start(*args, **kw)
    )
    async with clone(repo) as workspace:
        await workspace.fetch(repo.sha())
        stored = b"".join(path.read_bytes() for path in workspace.folder.rglob("*") if path.is_file())
        with pytest.raises(GitError) as error:
            await workspace.git(repo.token)
    assert b"Authorization" not in stored
    assert repo.token.encode() not in stored
    assert not any(secret in str(commands[:-1]) for secret in (repo.token, "Authorization"))
    assert "***" in error.value.stderr
    assert repo.token not in f"{error.value} {error.value.stderr}"
    assert not workspace.folder.exists()


async def test_a_push_needs_its_lease_a_fast_forward_and_the_permission(repo, sandbox):
    old, tip = repo.sha(), await repo.commit({"a": "1\n"})
    other = commit(repo, old, {"b": "1\n"})
    async with clone(repo) as workspace:
        await workspace.fetch(tip, other)
        for update in (Update("main", other), Update("main", other, lease=old), Update("main", other, lease="")):
            with pytest.raises(RefMoved):
                await workspace.push(Update("new", other), update)
        sandbox.withhold("contents:write")
        with pytest.raises(PushRefused, match="403"):
            await workspace.push(Update("main", other, lease=tip))
    assert repo.branches == {"main": tip}


async def test_only_a_full_commit_id_reaches_git(repo):
    async with clone(repo) as workspace:
        with pytest.raises(GitError, match="not a full commit id"):
            await workspace.fetch("--upload-pack=true")


async def test_disk_and_output_are_limited(repo):
    tip = await repo.commit({"a": "1\n"}, message=os.urandom(20_000).hex())
    for limits, cause in [({"disk_bytes": 5000}, "MB of disk"), ({"output_bytes": 5000}, "larger than")]:
        async with clone(repo, **limits) as workspace:
            with pytest.raises(LimitExceeded, match=cause):
                await workspace.fetch(tip)
                await workspace.commit(tip)


async def test_a_server_that_never_answers_is_given_up_on(repo, sandbox):
    released = asyncio.Event()
    sandbox.faults.before("GET */info/refs", released.wait)
    with contextlib.ExitStack() as stack, pytest.raises(LimitExceeded, match="did not finish"):
        stack.callback(released.set)
        async with clone(repo, seconds=0.3) as workspace:
            await workspace.fetch(repo.sha())


async def test_a_clone_that_a_killed_server_left_is_removed_later(repo, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    for name in ("backendbot-git-old", "backendbot-git-recent", "other"):
        (tmp_path / name).mkdir()
        if "recent" not in name:
            os.utime(tmp_path / name, (0, 0))
    async with clone(repo):
        pass
    assert sorted(path.name for path in tmp_path.iterdir()) == ["backendbot-git-recent", "other"]


def test_git_may_end_before_its_input_is_written(tmp_path, monkeypatch):
    """On uvloop, which `serve` uses, writing to a closed pipe raises."""
    start = asyncio.create_subprocess_exec

    async def start_on_a_busy_server(*args, **options):
        process = await start(*args, **options)
        while not process.stdin.is_closing():
            await asyncio.sleep(0.01)
        return process

    monkeypatch.setattr(asyncio, "create_subprocess_exec", start_on_a_busy_server)
    output = uvloop.run(ConfinedGit(tmp_path, Limits()).run("--version", settings={}))
    assert output.stdout.startswith(b"git version")
