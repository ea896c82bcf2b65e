"""Repositories as git and the API see them, with real git as the judge."""

import base64
import os
import subprocess

import pytest

from bot.sandbox import Executable, Rename

LINES = [f"    step_{number}();\n" for number in range(30)]
PROGRAM = "void run() {\n" + "".join(LINES) + "}\n"


def git(directory, *args):
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    identity = ["-c", "user.name=author", "-c", "user.email=author@example.com"]
    done = subprocess.run(["git", *identity, *args], cwd=directory, env=environment, check=True, capture_output=True)
    return done.stdout.decode()


@pytest.mark.parametrize(
    "after",
    [
        PROGRAM.replace("step_3(", "first(").replace("step_25(", "last("),
        PROGRAM.rstrip("\n"),
        PROGRAM.replace("step_9();\n", "step_9();\r\n\f\n"),
        "// header\n" + PROGRAM,
        "",
        None,
    ],
    ids=["two hunks", "no final newline", "carriage return", "at the top", "emptied", "deleted"],
)
async def test_a_patch_is_the_one_that_git_prints(api, repo, after):
    await repo.commit({"src/run.c": PROGRAM})
    pr = await repo.open_pr({"src/run.c": after})
    [file] = await api.get("pulls/1/files")
    printed = git(repo.git_dir, "diff", "main", pr.head)
    assert file["patch"] + "\n" == printed[printed.index("@@") :]


async def test_renames_binaries_and_modes(api, repo):
    await repo.commit({"a.c": PROGRAM, "b.c": PROGRAM.upper(), "run.sh": "true\n"})
    edited = PROGRAM.upper() + "// end\n"
    changes = {
        "x/a.c": Rename("a.c"),
        "x/b.c": Rename("b.c", edited),
        "logo": b"\0\xff",
        "run.sh": Executable("true\n"),
    }
    await repo.open_pr(changes)
    files = await api.get("pulls/1/files")
    assert [(f["filename"], f["status"], f.get("previous_filename"), "patch" in f) for f in files] == [
        ("logo", "added", None, False),
        ("run.sh", "changed", None, False),
        ("x/a.c", "renamed", "a.c", False),
        ("x/b.c", "renamed", "b.c", True),
    ]
    assert b"rename from a.c\nrename to x/a.c\n" in await api.get("pulls/1", accept="diff")


async def test_a_pull_requests_files_start_from_the_merge_base(api, repo):
    start = repo.sha()
    pr = await repo.open_pr({"mine.txt": "a"})
    await repo.commit({"theirs.txt": "b"})
    compared = await api.get(f"compare/main...{pr.branch}")
    assert (compared["status"], compared["merge_base_commit"]["sha"]) == ("diverged", start)
    await pr.update_branch()
    assert [file["filename"] for file in await api.get("pulls/1/files")] == ["mine.txt"]
    assert (await api.get(f"compare/main...{pr.head}"))["status"] == "ahead"
    assert len(await api.get("pulls/1/commits")) == 2


@pytest.mark.parametrize(("theirs", "mergeable"), [("step_20(", True), ("step_3(", False), ("step_4(", False)])
async def test_edits_that_touch_conflict(api, repo, theirs, mergeable):
    await repo.commit({"a.c": PROGRAM})
    pr = await repo.open_pr({"a.c": PROGRAM.replace("step_3(", "mine(")})
    await repo.commit({"a.c": PROGRAM.replace(theirs, "theirs(")})
    assert (await api.get("pulls/1"))["mergeable"] is mergeable
    if mergeable:
        await pr.rebase()
        assert repo.file("a.c", pr.head).decode() == PROGRAM.replace("step_3(", "mine(").replace(theirs, "theirs(")


async def test_real_git_reads_the_repository_and_its_pushes_are_noticed(repo, sandbox, tmp_path):
    pr = await repo.open_pr({"a.txt": "a\n"}, by=repo.contributor)
    git(tmp_path, "clone", "--branch", pr.branch, str(pr.record.head_repo.refs.directory()), ".")
    git(tmp_path, "commit", "--allow-empty", "-m", "From real git")
    git(tmp_path, "push")
    await sandbox.settle()
    assert pr.head == git(tmp_path, "rev-parse", "HEAD").strip()
    assert sandbox.webhooks.deliveries[-1].action == "synchronize"
    await pr.push({"b/c.txt": "c\n"})
    assert git(repo.git_dir, "show", "refs/pull/1/head:b/c.txt") == "c\n"
    git(repo.git_dir, "fsck", "--strict")


async def test_contents_trees_and_blobs_agree(api, repo):
    first = repo.sha()
    await repo.commit({"src/a b#.c": b"caf\xe9", "big.bin": b"x" * (2**20 + 1)})
    file = await api.get("contents/src/a%20b%23.c")
    assert base64.b64decode(file["content"]) == await api.get(f"git/blobs/{file['sha']}", accept="raw") == b"caf\xe9"
    assert (await api.get(f"git/blobs/{file['sha']}"))["size"] == 4
    assert [entry["name"] for entry in await api.get("contents/src")] == ["a b#.c"]
    assert (await api.get("contents/big.bin"))["content"] == ""
    assert len(await api.get("contents/big.bin", accept="raw")) == 2**20 + 1
    assert await api.status("GET", f"contents/big.bin?ref={first}") == 404
    tree = await api.get("git/trees/main?recursive=1")
    assert ([e["path"] for e in tree["tree"]], tree["truncated"]) == (
        ["README.md", "big.bin", "src", "src/a b#.c"],
        False,
    )
    repo.github.git.most_tree_entries = 3
    assert (await api.get("git/trees/main?recursive=1"))["truncated"]


async def test_history_is_newest_first(api, repo):
    first, second = repo.sha(), await repo.commit({"a": "a"}, branch="release/1")
    assert [commit["sha"] for commit in await api.get("commits?sha=release/1")] == [second, first]
    assert [commit["sha"] for commit in await api.get("commits?sha=release/1&path=a")] == [second]
    assert (await api.get("commits/release/1"))["author"]["login"] == "maintainer"
    assert (await api.get("branches/release/1"))["commit"]["sha"] == second
    assert (await api.get(f"git/commits/{second}"))["parents"][0]["sha"] == first
    assert await api.status("GET", f"commits/{'1' * 40}") == 422


async def test_refs_follow_githubs_rules(api, repo):
    old, new = repo.sha(), await repo.commit({"a": "a"})
    for name in ("12", "123"):
        assert await api.status("POST", "git/refs", {"ref": f"refs/tags/ciflow/{name}", "sha": new}) == 201
    assert await api.status("POST", "git/refs", {"ref": "refs/tags/ciflow/12", "sha": new}) == 422
    assert await api.status("POST", "git/refs", {"ref": "refs/tags/a..b", "sha": new}) == 422
    assert len(await api.get("git/matching-refs/tags/ciflow/12")) == 2
    assert await api.status("PATCH", "git/refs/tags/ciflow/12", {"sha": old}) == 422
    assert await api.status("PATCH", "git/refs/tags/ciflow/12", {"sha": old, "force": True}) == 200
    assert (await api.get("git/ref/tags/ciflow/12"))["object"]["sha"] == old
    assert [await api.status("DELETE", "git/refs/tags/ciflow/12") for _ in range(2)] == [204, 422]


async def test_tagging_new_workflow_files_needs_the_workflows_permission(api, repo, sandbox):
    pr = await repo.open_pr({".github/workflows/new.yml": "on: push"}, by=repo.contributor)
    assert await api.status("POST", "git/refs", {"ref": "refs/tags/one", "sha": pr.head}) == 201
    sandbox.withhold("workflows")
    assert await api.status("POST", "git/refs", {"ref": "refs/tags/two", "sha": pr.head}) == 403
    assert await api.status("POST", "git/refs", {"ref": "refs/tags/two", "sha": repo.sha()}) == 201
