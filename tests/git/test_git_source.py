import asyncio

import pytest

from bot.errors import UserError
from bot.git.changes import read_change
from bot.git.history import default_branch, last_commits, read_commit
from bot.git.run import GitError, run_git
from bot.git.source import GitSource
from bot.model.source import MAX_FILE_BYTES
from tests.support.local_repo import LocalRepo


@pytest.fixture
def local(tmp_path):
    return LocalRepo(tmp_path / "widgets")


async def change_of(path, revision="HEAD"):
    async with await GitSource.open(path) as source:
        commit = await read_commit(source, revision)
        return await read_change(source, commit.parent, commit.id)


async def test_names_with_spaces_accents_and_quotes_are_read(local):
    names = ["noyau café/é t.cu", 'a "b".h', "-dash.c"]
    local.commit({name: f"{name}\n" for name in names})
    async with await GitSource.open(local.path / "noyau café") as source:
        tree = await source.tree("HEAD")
        assert tree.id == local.git("rev-parse", "HEAD^{tree}")
        for name in names:
            assert tree.files[name].size == len(f"{name}\n".encode())
            assert await source.blob(tree.files[name].blob) == await source.file("HEAD", name) == f"{name}\n".encode()
    change = await change_of(local.path)
    assert {(file.path, file.status) for file in change.files} == {(name, "added") for name in names}


async def test_a_files_history_ends_at_the_commit_asked_for_and_has_no_merges(local, monkeypatch):
    odd = ":(top)é *.cu"
    first = local.commit({odd: "1", "b.c": "1"})
    local.git("switch", "--create", "side")
    side = local.commit({"b.c": "2", "é other.cu": "1"})
    local.git("switch", "main")
    second = local.commit({odd: "2"})
    local.git("merge", "side", "--message", "Merge")
    merge = local.git("rev-parse", "HEAD")
    local.commit({odd: "3", "b.c": "3"})
    async with await GitSource.open(local.path) as source:
        found = await source.histories(merge, [odd, "b.c", "absent"])
        assert {path: list(ids) for path, ids in found.items()} == {
            odd: [second, first],
            "b.c": [side, first],
            "absent": [],
        }
        assert found[odd][second] - found[odd][first] == 2 * 86400
        assert await source.histories("f" * 40, [odd]) == {}
        monkeypatch.setattr("bot.git.source.MAX_DEPTH", 1)
        assert list((await source.histories(second, [odd]))[odd]) == [second]


async def test_what_is_absent_huge_or_no_file_reads_as_none_and_later_reads_still_work(local):
    local.commit({"big.c": b"x\n" * MAX_FILE_BYTES, "src/a.c": "a\n"})
    async with await GitSource.open(local.path) as source:
        for path in ("big.c", "src", "absent", "a b", "src/a.c\nHEAD:src/a.c"):
            assert await source.file("HEAD", path) is None
        assert await source.blob("f" * 40) is None
        assert await source.blob("HEAD:src/a.c") is None
        assert await source.file("HEAD", "src/a.c") == b"a\n"
    assert [file.patch is None for file in (await change_of(local.path)).files] == [True, False]


async def test_concurrent_and_cancelled_reads_get_their_own_content(local):
    local.commit({f"{number}.c": f"{number}\n" * 40_000 for number in range(8)})
    async with await GitSource.open(local.path) as source:
        await source.file("HEAD", "0.c")
        abandoned = asyncio.create_task(source.file("HEAD", "7.c"))
        await asyncio.sleep(0)
        abandoned.cancel()
        contents = await asyncio.gather(*(source.file("HEAD", f"{number}.c") for number in range(8)))
    assert contents == [f"{number}\n".encode() * 40_000 for number in range(8)]


async def test_the_users_settings_do_not_change_a_diff(local, tmp_path, monkeypatch):
    local.commit({"é.cu": "a\n\nb\n", "old.h": "same\n" * 9})
    local.commit({"é.cu": "a\n\nc\n", "old.h": None, "new.h": "same\n" * 9})
    expected = await change_of(local.path)
    assert [(file.status, file.patch) for file in expected.files] == [
        ("renamed", None),
        ("modified", "@@ -1,3 +1,3 @@\n a\n \n-b\n+c"),
    ]
    ran = tmp_path / "ran"
    settings = (
        f"[diff]\nexternal = touch {ran}\nnoprefix = true\ncontext = 0\nrenames = false\nsuppressBlankEmpty = true\n"
        f'[diff "mine"]\ntextconv = touch {ran}\n[color]\nui = always\n[core]\nfsmonitor = touch {ran}\n'
    )
    local.write({".git/config": (local.path / ".git/config").read_text() + settings})
    local.write({".git/info/attributes": "*.cu diff=mine\n", ".gitattributes": "* binary\n"})
    (tmp_path / "global").write_text(settings)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "global"))
    monkeypatch.setenv("GIT_DIFF_OPTS", "--unified=0")
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))
    monkeypatch.chdir(local.path)
    assert await change_of(local.path) == expected
    assert not ran.exists()


async def test_a_merge_is_its_whole_branch_under_the_pull_requests_title(local):
    first = local.commit({"a.c": "a\n"})
    local.git("switch", "--create", "topic")
    local.commit({"b.cu": "b\n"})
    local.commit({"c.cu": "c\n"})
    local.git("switch", "main")
    second = local.commit({"a.c": "b\n"}, "Subject\n\nBody\nmore")
    local.git("merge", "--no-ff", "topic", "--message", "Merge pull request #7 from contributor/topic\n\nAdd kernels")
    async with await GitSource.open(local.path) as source:
        merge, *others = await last_commits(source, 10)
    assert merge.title == "Add kernels (#7)"
    assert [commit.id for commit in others] == [second, first]
    assert (others[0].title, others[0].body) == ("Subject", "Body\nmore")
    assert (await change_of(local.path)).paths == ("b.cu", "c.cu")


@pytest.mark.parametrize("partial_clone", [False, True])
async def test_a_file_whose_content_is_missing_is_listed_without_a_patch(local, tmp_path, partial_clone):
    local.commit({"a.cu": "1\n" * 999, "b.c": "2\n"})
    local.commit({"a.cu": "3\n" * 999, "b.c": "4\n"})
    path, lost = local.path, local.git("rev-parse", "HEAD:a.cu")
    if partial_clone:
        path = tmp_path / "partial.git"
        local.git("config", "uploadpack.allowFilter", "true")
        local.git("clone", "--bare", "--filter=blob:limit=1k", local.path.as_uri(), str(path))
    else:
        (path / ".git" / "objects" / lost[:2] / lost[2:]).unlink()
    change = await change_of(path)
    assert [(file.path, file.patch) for file in change.files] == [("a.cu", None), ("b.c", "@@ -1 +1 @@\n-2\n+4")]
    assert not change.complete
    async with await GitSource.open(path) as source:
        tree = await source.tree("HEAD")
        assert {name: entry.size for name, entry in tree.files.items()} == {"a.cu": 0, "b.c": 2}
        assert await source.blob(lost) is None
        assert await source.file("HEAD", "b.c") == b"4\n"


async def test_the_default_branch_is_the_remotes_and_not_the_one_checked_out(local):
    published = local.commit({"a.c": "1\n"})
    local.git("update-ref", "refs/remotes/origin/release/next", published)
    main = local.commit({"a.c": "2\n"})
    local.git("switch", "--create", "topic")
    local.commit({"a.c": "3\n"})
    async with await GitSource.open(local.path) as source:
        branch = await default_branch(source)
        assert (branch.name, branch.commit.id) == ("main", main)
    local.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/release/next")
    async with await GitSource.open(local.path) as source:
        branch = await default_branch(source)
        assert (branch.name, branch.commit.id) == ("release/next", published)


async def test_a_tag_names_its_commit_and_a_tree_names_none(local):
    head = local.commit({"a.c": "1\n"})
    local.git("tag", "--annotate", "v1", "--message", "Release")
    async with await GitSource.open(local.path) as source:
        assert (await read_commit(source, "v1")).id == head
        with pytest.raises(UserError, match="unknown revision"):
            await read_commit(source, "HEAD^{tree}")


async def test_a_failure_gives_gits_own_reason(local):
    with pytest.raises(GitError, match="Not a valid object name absent") as caught:
        await run_git("cat-file", "-t", "absent", cwd=local.path)
    assert caught.value.status == 128


async def test_a_missing_git_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match="cannot run git"):
        await GitSource.open(tmp_path)
