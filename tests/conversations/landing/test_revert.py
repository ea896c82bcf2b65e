import pytest

from bot.sandbox.driver.landing import open_ghstack, open_native_stack
from tests.support.landing import (
    GREEN,
    MERGE,
    approve_and_test,
    assert_merged,
    assert_refused,
    enable,
    files,
    merged_pr,
    outcome,
    subjects,
)

REVERT = "@backendbot revert -m it's broken -c nosignal"
STACK = {"One": {"a.py": "1\n"}, "Two": {"a.py": "2\n"}, "Three": {"c.py": "3\n"}}


async def revert(pr, repo):
    await pr.comment(REVERT, by=repo.maintainer)
    return pr.reply()


async def land(pr):
    await approve_and_test(pr)
    await pr.comment(MERGE, by=pr.github.account("maintainer"))
    assert_merged(pr)


async def test_a_revert_is_a_pull_request_and_a_repeat_links_to_it(repo):
    pr = await merged_pr(repo, {"a.py": "a\n"}, title="Add a")
    landed, tip = repo.sha(), await repo.commit({"later.py": "l\n"})
    assert "@author, #2 takes this change out: it's broken" in await revert(pr, repo)
    proposal = repo.pull(2)
    assert "Reverted" in pr.labels
    assert (proposal.title, proposal.base, repo.sha()) == ('Revert "Add a (#1)"', "main", tip)
    assert repo.message(proposal.head) == (
        f'Revert "Add a (#1)"\n\nThis reverts commit {landed}.\n\n'
        f"Reverted {pr.url} on behalf of maintainer due to it's broken\n\nClass: nosignal\n"
    )
    assert "already has a revert: #2" in await revert(pr, repo)
    await land(proposal)
    assert files(repo) == {"later.py": "l\n"}
    assert f"This reverts commit {landed}." in repo.message()
    assert "already has a revert: #2" in await revert(pr, repo)


async def test_a_revert_that_was_closed_can_be_asked_for_again(repo):
    pr = await merged_pr(repo)
    await revert(pr, repo)
    await repo.pull(2).close()
    assert "#3 takes this change out" in await revert(pr, repo)


async def test_what_cannot_be_reverted(repo):
    pr = await repo.open_pr({"a.py": "a\n"}, by=repo.contributor)
    assert "is open" in await revert(pr, repo)
    await pr.close()
    assert "closed without landing" in await revert(pr, repo)
    await pr.comment(REVERT, by=repo.contributor)
    assert "may not use" in pr.reply()


async def test_a_conflict_changes_nothing(repo):
    pr = await merged_pr(repo, {"a.py": "a\n"})
    landed = repo.sha()
    await repo.commit({"a.py": "changed\n"})
    branches = repo.branches
    reply = await revert(pr, repo)
    assert "in `a.py`" in reply
    assert f"git revert {landed[:12]}" in reply
    assert (repo.branches, pr.labels) == (branches, set())


@pytest.mark.parametrize("pattern", ["POST */git-receive-pack", "POST */pulls"])
async def test_a_crash_opens_one_revert(repo, world, pattern):
    pr = await merged_pr(repo)
    world.faults.after(pattern, world.crash)
    await pr.comment(REVERT, by=repo.maintainer)
    await world.start_bot()
    assert "**Revert opened**" in pr.reply()
    assert len(repo.pulls) == 2


@pytest.mark.parametrize("open_stack", [open_ghstack, open_native_stack])
async def test_a_stack_is_reverted_from_the_top_down(repo, open_stack):
    one, two, three = pulls = await open_stack(repo, STACK)
    await approve_and_test(*pulls)
    await three.comment(f"{MERGE} -f skip the wait")
    await repo.world.advance(10)
    assert all(outcome(pr).startswith("**Merged**") for pr in pulls)
    assert "#4 takes this change out" in await revert(two, repo)
    assert "it builds on #2" in three.reply()
    assert subjects(repo, repo.pull(4).head, since=repo.sha()) == ['Revert "Three (#3)"', 'Revert "Two (#2)"']
    assert files(repo, repo.pull(4).head) == {"a.py": "1\n"}
    assert ["Reverted" in pr.labels for pr in (one, two, three)] == [False, True, True]
    assert "already has a revert: #4" in await revert(three, repo)


async def test_landing_it_again_needs_fresh_approval_and_proof(repo):
    await enable(repo, "checklist: [{id: look, text: Try it, when: {paths: a.py}, required: true}]")
    (pr,) = await open_ghstack(repo, {"One": {"a.py": "1\n"}})
    await approve_and_test(pr)
    await pr.comment(f"@backendbot check look\n{MERGE}")
    assert outcome(pr).startswith("**Merged**")
    await revert(pr, repo)
    await repo.pull(2).merge()
    await pr.reopen()
    await pr.comment(MERGE)
    assert_refused(pr, "came before the revert", "CI ran before this change was reverted", "`look` dates from before")

    await pr.comment("@backendbot rebase")
    assert "**Rebased**" in pr.reply()
    await approve_and_test(pr)
    await pr.comment(f"@backendbot check look\n{MERGE}")
    assert outcome(pr).startswith("**Merged**")
    assert files(repo) == {"a.py": "1\n"}
    assert "Reverted" not in pr.labels


async def test_the_same_commit_in_a_new_pull_request_needs_fresh_ci(repo):
    pr = await merged_pr(repo)
    await revert(pr, repo)
    await repo.pull(2).merge()
    again = await repo.open_pr(branch=pr.branch)
    await again.review()
    await again.comment(MERGE)
    assert_refused(again, "CI ran before this change was reverted")
    await again.run_ci(GREEN)
    await again.comment(MERGE)
    assert_merged(again)
