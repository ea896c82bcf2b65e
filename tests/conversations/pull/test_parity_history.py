"""The parity item where only history can tell that two files belong together."""

import pytest

from bot.offload import analysis

CUDA, XPU = "src/cuda/sum.cu", "src/xpu/sum.cpp"


async def change_both(repo, times=3):
    for number in range(times):
        await repo.commit({CUDA: f"add({number});\n", XPU: f"plus({number});\n"})


def history_reads(world):
    return [request for request in world.requests if request.path.endswith("/commits") and "path" in request.query]


@pytest.mark.parametrize("in_child", [False, True])
async def test_history_is_read_once_for_many_pull_requests(world, repo, monkeypatch, in_child):
    if in_child:
        monkeypatch.setattr(analysis, "MAX_LIGHT_PATCHES", 0)
    await change_both(repo)
    first = await repo.open_pr({CUDA: "add(2);\nflush();\n"})
    await repo.commit({"src/other.c": "int other;\n"})
    second = await repo.open_pr({CUDA: "add(2);\nwait();\n"})
    assert XPU in first.item("parity").text and XPU in second.item("parity").text
    assert len(history_reads(world)) == 2


async def test_commits_after_the_base_are_not_history(repo):
    await change_both(repo, times=2)
    await repo.commit({"VERSION": "1"}, branch="release")
    await change_both(repo)
    pr = await repo.open_pr({CUDA: "add(1);\nflush();\n"}, base="release")
    assert "cuda-tests" in pr.items and "parity" not in pr.items


async def test_unreadable_history_loses_only_the_item(world, repo):
    await change_both(repo)
    world.faults.fail("GET */commits", 500, times=None)
    pr = await repo.open_pr({CUDA: "add(2);\nflush();\n"})
    assert history_reads(world)
    assert (pr.labels, set(pr.items)) == ({"backend: cuda"}, {"cuda-tests"})
    assert pr.check.status == "completed"
