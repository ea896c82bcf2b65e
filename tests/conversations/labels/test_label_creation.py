"""An installation that has not accepted `issues: write`."""

import pytest

from tests.support.landing import MERGE, enable, outcome, ready_pr

BOTH = {"src/cuda/add.cu": "__global__ void add() {}\n", "src/add.metal": "kernel void add() {}\n"}


@pytest.fixture
async def repo(repo, world):
    world.withhold("issues:write")
    await world.settle()
    return repo


def refusals(world):
    return [str(request) for request in world.requests if request.status == 403]


@pytest.mark.parametrize("remedy", ["create", "grant"])
async def test_it_adds_the_labels_that_exist_and_says_which_it_cannot_create(repo, world, remedy):
    repo.create_label("backend: mps")
    pr = await repo.open_pr(BOTH)
    assert pr.labels == {"backend: mps"}
    assert "create the label `backend: cuda`" in pr.sticky
    assert "`issues: write`" in pr.sticky
    assert pr.check.conclusion
    await pr.edit(title="Another title")
    assert refusals(world) == ["POST /repos/acme/widgets/labels"]
    if remedy == "create":
        repo.create_label("backend: cuda")
    else:
        world.grant("issues:write")
    await pr.edit(title="A third title")
    assert pr.labels == {"backend: cuda", "backend: mps"}
    assert "issues: write" not in pr.sticky


async def test_it_still_tries_because_github_does_not_always_refuse(repo, world):
    pr = await repo.open_pr(BOTH)
    assert "create the labels" in pr.sticky
    await world.advance(3600)
    await pr.edit(title="Another title")
    assert len(refusals(world)) == 2


async def test_merge_works_and_names_the_missing_label(repo):
    await enable(repo)
    pr = await ready_pr(repo)
    await pr.comment(MERGE)
    assert pr.merged
    assert "create the label `merging`" in outcome(pr)


async def test_verify_says_why_a_ciflow_label_cannot_start(repo):
    await repo.configure("checklist: [{id: slow, text: Slow tests, ciflow: slow}]")
    pr = await repo.open_pr({"a.py": "a\n"})
    await pr.comment("@backendbot verify slow", by=repo.maintainer)
    assert "create the label `ciflow/slow`" in pr.reply()
    assert repo.tags == {}
