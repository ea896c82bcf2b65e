import pytest

from bot.cli.repository_name import repository_name
from bot.git.source import GitSource
from tests.support.local_repo import LocalRepo


@pytest.mark.parametrize(
    ("folder", "remote", "name"),
    [
        ("widgets/repo", None, "widgets"),
        ("copy", "https://ada:secret@github.test/acme/widgets.git", "acme/widgets"),
        ("copy", "git@github.test:acme/widgets", "acme/widgets"),
        ("copy", "/srv/git/other.git", "copy"),
    ],
)
async def test_a_clone_is_named_by_its_remote_or_its_folder(tmp_path, folder, remote, name):
    repo = LocalRepo(tmp_path / folder)
    if remote:
        repo.git("remote", "add", "origin", remote)
    async with await GitSource.open(repo.path) as source:
        assert await repository_name(source) == name
