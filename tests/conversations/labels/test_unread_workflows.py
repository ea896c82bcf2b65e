"""A workflow that the bot has not read may test any label, so every label is then protected."""

import pytest

from bot.features.pull.default_branch import MAX_WORKFLOWS
from bot.model.source import MAX_FILE_BYTES
from bot.workflows.documents import MAX_WORKFLOW_BYTES
from tests.support.code import KERNEL

PLAIN = "on: push\njobs: {a: {runs-on: x, steps: [{run: make}]}}\n"
TESTS_LABEL = "on: pull_request_target\njobs: {a: {if: \"github.event.label.name == 'other'\", runs-on: x}}\n"


def workflows(*texts):
    return {f".github/workflows/w{number:03}.yml": text for number, text in enumerate(texts)}


async def forks_author_gets_a_label(repo):
    repo.create_label("run-gpu")
    pr = await repo.open_pr(KERNEL, by=repo.contributor)
    await pr.comment("@backendbot label run-gpu", by=repo.contributor)
    if "run-gpu" not in pr.labels:
        assert "write" in pr.reply()
        assert (pr.labels, "may start CI" in pr.sticky) == (set(), True)
        await pr.comment(f"@backendbot label run-gpu {pr.head}", by=repo.maintainer)
        assert "run-gpu" in pr.labels
        return False
    return True


@pytest.mark.parametrize(
    ("files", "allowed"),
    [
        pytest.param(workflows(*[PLAIN] * MAX_WORKFLOWS), True, id="at the limit"),
        pytest.param(workflows(*[PLAIN] * (MAX_WORKFLOWS + 1)), False, id="past the limit"),
        pytest.param(workflows(TESTS_LABEL + "{{{"), False, id="unparsable"),
        pytest.param(workflows("# if: github.event.label.name\n"), True, id="commented out"),
        pytest.param(workflows(TESTS_LABEL.ljust(MAX_WORKFLOW_BYTES + 1)), False, id="too large to parse"),
        pytest.param(workflows(PLAIN.ljust(MAX_FILE_BYTES + 1)), False, id="too large to read"),
    ],
)
async def test_an_unread_workflow_protects_every_label(repo, files, allowed):
    await repo.commit(files)
    assert await forks_author_gets_a_label(repo) == allowed


async def test_a_truncated_tree_protects_every_label(repo, world):
    await repo.commit(workflows(PLAIN))
    world.github.git.most_tree_entries = 1
    assert not await forks_author_gets_a_label(repo)
