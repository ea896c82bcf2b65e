import pytest

from tests.support.landing import MERGE, approve_and_test, assert_merged, enable, files, merged_pr, subjects

PICK = "@backendbot cherry-pick --onto"


@pytest.mark.parametrize(
    ("method", "picked"), [("squash", ["First (#1)"]), ("merge", ["First (#1)"]), ("rebase", ["First", "2", "3"])]
)
async def test_all_that_landed_is_picked_whatever_the_method(repo, method, picked):
    await enable(repo, method=method)
    release = await repo.commit({"release.py": "r\n"}, branch="release/2.5")
    pr = await repo.open_pr({"1.py": "1\n"}, "First")
    for name in "23":
        await pr.push({f"{name}.py": f"{name}\n"}, message=name)
    await repo.commit({"before.py": "b\n"})
    await approve_and_test(pr)
    await pr.comment(MERGE)
    assert_merged(pr)
    landed = repo.sha()
    await repo.commit({"after.py": "a\n"})

    await pr.comment(f"{PICK} release/2.5 -c regression --fixes 77", by=repo.maintainer)
    assert pr.reply().startswith("**Cherry-picked** onto `release/2.5` in #2")
    proposal = repo.pull(2)
    assert (proposal.base, proposal.title) == ("release/2.5", "[release/2.5] First")
    assert "Class: regression\n\nIssue: #77" in proposal.body
    assert subjects(repo, proposal.head, since=release) == picked
    assert repo.message(proposal.head).endswith(f"(cherry picked from commit {landed})\n")
    assert files(repo, proposal.head) == {"1.py": "1\n", "2.py": "2\n", "3.py": "3\n", "release.py": "r\n"}


async def test_a_request_waits_for_the_merge_and_one_conflict_stops_no_other_target(repo, world):
    await repo.commit({"a.py": "theirs\n"}, branch="r/1")
    await repo.create_branch("r/2")
    pr = await repo.open_pr({"a.py": "mine\n"})
    await pr.comment(f"{PICK} r/1 r/2", by=repo.maintainer)
    assert "once it has landed" in pr.reply()
    await world.restart(crash=True)
    await pr.merge()
    done, failed = sorted(pr.replies(), reverse=True)
    assert failed.startswith("**Cherry-pick failed** onto `r/1`, @maintainer")
    assert "in `a.py`" in failed
    assert "git cherry-pick -x" in failed
    assert "onto `r/2` in #2" in done
    await pr.comment(f"{PICK} r/2", by=repo.maintainer)
    assert "already has a cherry-pick onto `r/2`: #2" in pr.reply()


async def test_a_request_ends_aloud_when_cancelled_or_closed_unmerged(repo):
    await repo.create_branch("r/1")
    pr = await repo.open_pr({"a.py": "a\n"})
    for end, reply in [(lambda: pr.comment("@backendbot cancel"), "cancelled"), (pr.close, "closed without landing")]:
        await pr.comment(f"{PICK} r/1")
        pr.reply()
        await end()
        assert reply in pr.reply()


async def test_a_change_that_another_tool_pushed_is_found_by_its_trailer(repo):
    await repo.create_branch("r/1")
    pr = await repo.open_pr({"a.py": "a\n"})
    await repo.commit({"a.py": "as landed\n"}, f"Add a\n\nPull Request resolved: {pr.url}")
    await pr.comment(f"{PICK} r/1")
    assert "in #2" in pr.reply()
    assert files(repo, repo.pull(2).head) == {"a.py": "as landed\n"}


async def test_what_is_not_picked(repo):
    await repo.create_branch("old")
    pr = await merged_pr(repo, {"a.py": "a\n"})
    await repo.create_branch("new")
    for target, reply in [("main", "already"), ("nowhere", "no branch `nowhere`"), ("new", "already has this change")]:
        await pr.comment(f"{PICK} {target}")
        assert reply in pr.reply()
    await repo.commit({"a.py": None}, f"Revert\n\nThis reverts commit {repo.sha()}.")
    await pr.comment(f"{PICK} old")
    assert "has been reverted" in pr.reply()
    assert len(repo.pulls) == 1


async def test_a_landing_that_cannot_be_worked_out_is_refused(repo):
    await repo.create_branch("r/1")
    pr = await repo.open_pr({"a.py": "a\n"})
    await pr.push({"b.py": "b\n"})
    await pr.merge()
    pr.record.merge_commit_sha = await repo.commit({"other.py": "o\n"})
    await pr.comment(f"{PICK} r/1")
    assert "cannot tell which commits" in pr.reply()
