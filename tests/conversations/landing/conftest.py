import pytest

from tests.support.landing import enable


@pytest.fixture
async def repo(repo):
    await enable(repo)
    return repo
