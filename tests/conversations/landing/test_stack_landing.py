"""Merging a member of a stack lands everything below it."""

import pytest

from bot.sandbox.driver.landing import finish_in_queue, open_ghstack, open_native_stack, protect
from bot.sandbox.landing.state import Protection
from tests.support.landing import (
    GREEN,
    MERGE,
    approve_and_test,
    assert_merged,
    assert_refused,
    enable,
    files,
    merge_calls,
    outcome,
    subjects,
)

THREE = {"One": {"a.py": "1\n"}, "Two": {"a.py": "2\n", "b.py": "2\n"}, "Three": {"c.py": "3\n"}}
TWO = dict(list(THREE.items())[:2])
PUSH = "POST */git-receive-pack"


async def ready(open_stack, repo, members=TWO):
    pulls = await open_stack(repo, members)
    await approve_and_test(*pulls)
    return pulls


def assert_landed(*pulls):
    for pr in pulls:
        assert outcome(pr).startswith("**Merged** into `main`")
        assert (pr.state, "Merged" in pr.labels) == ("closed", True)


async def test_a_ghstack_lands_on_the_tip_from_its_commits_not_its_description(repo, world):
    await enable(repo, delete_branch=True)
    one, two, three = await ready(open_ghstack, repo, THREE)
    await two.edit(body="Stack from [ghstack](url) (oldest at bottom):\n* __->__ #2\n* #3\n\nThe second.")
    tip = await repo.commit({"trunk.py": "t\n"})
    await two.comment(MERGE)
    assert_landed(one, two)
    assert subjects(repo, since=tip) == ["One (#1)", "Two (#2)"]
    assert repo.message() == (
        f"Two (#2)\n\nThe second.\n\nPull Request resolved: {two.url}\nApproved by: {world.url}/reviewer\n"
        "ghstack dependencies: #1\n"
    )
    assert repo.state.objects.commit(repo.sha()).author.decode() == repo.author.signature
    assert files(repo) == {"a.py": "2\n", "b.py": "2\n", "trunk.py": "t\n"}
    assert sorted(repo.branches) == [*(f"gh/author/103/{part}" for part in ("base", "head", "orig")), "main"]

    await three.comment(MERGE)
    assert_landed(three)
    assert subjects(repo, since=tip) == ["One (#1)", "Two (#2)", "Three (#3)"]


async def test_a_ghstack_is_finished_although_git_sent_its_push_twice(repo, world):
    one, two = await ready(open_ghstack, repo)
    world.faults.hang_up(PUSH)
    await two.comment(MERGE)
    await world.advance(60)
    assert_landed(one, two)


async def test_a_member_that_has_landed_shows_that_the_next_one_did_too(repo):
    one, two = await ready(open_ghstack, repo)
    for pr in (one, two):
        await pr.comment(MERGE)
        assert_landed(pr)
    assert "#2 (merged)" in one.sticky


async def test_two_merges_on_one_ghstack_duplicate_nothing(repo, world):
    one, two = await ready(open_ghstack, repo)
    start = repo.sha()
    world.webhooks.hold()
    await two.comment(MERGE)
    await one.comment(MERGE)
    await world.release()
    assert subjects(repo, since=start) == ["One (#1)", "Two (#2)"]
    assert one.replies()[-1].startswith("**Merged**")
    assert two.replies()[-1].startswith("**Merged**")
    assert "merging" not in one.labels | two.labels


@pytest.mark.parametrize("open_stack", [open_ghstack, open_native_stack])
async def test_every_member_is_gated_before_any_lands(repo, open_stack):
    one, two, three = await open_stack(repo, THREE)
    start = repo.sha()
    await approve_and_test(one, three)
    await two.run_ci(GREEN)
    await three.comment(MERGE)
    assert_refused(three, "#2: No writer")
    assert repo.sha() == start


async def test_a_flag_reaches_the_lower_members(repo):
    one, two = await ready(open_ghstack, repo)
    await one.run_ci({"lint": "failure"}, workflow="lint.yml")
    await two.comment(f"{MERGE} -i")
    assert_landed(one, two)
    assert "Ignored failures: " in repo.message(repo.state.objects.parents(repo.sha())[0])


@pytest.mark.parametrize("open_stack", [open_ghstack, open_native_stack])
async def test_a_push_to_a_lower_member_cancels_the_merge(repo, open_stack):
    one, two = await ready(open_stack, repo)
    await two.start_ci(["slow"], workflow="slow.yml")
    await two.comment(MERGE)
    await one.push({"late.py": "x\n"})
    assert_refused(two, "#1: The head moved")


async def test_an_orig_commit_with_more_than_was_reviewed_is_refused(repo):
    (pr,) = await ready(open_ghstack, repo, {"One": {"a.py": "1\n"}})
    start, message = repo.sha(), repo.message("gh/author/101/orig")
    await repo.create_branch("gh/author/101/orig")
    await repo.commit({"a.py": "1\n", "extra.py": "x\n"}, message, branch="gh/author/101/orig")
    await pr.comment(MERGE)
    assert_refused(pr, "does not have the diff that #1 shows")
    assert repo.sha() == start


async def test_a_commit_that_belongs_to_no_pull_request_is_refused(repo):
    (pr,) = await ready(open_ghstack, repo, {"One": {"a.py": "1\n"}})
    await repo.commit({"extra.py": "x\n"}, branch="gh/author/101/orig")
    await pr.comment(MERGE)
    assert_refused(pr, "not one commit for each pull request")


async def test_a_lower_member_that_was_closed_without_landing_is_refused(repo):
    one, two = await ready(open_ghstack, repo)
    await one.close()
    await two.comment(MERGE)
    assert_refused(two, "closed but has not landed")


async def test_a_fork_stack_is_refused(repo):
    await repo.create_branch("gh/contributor/1/base")
    pr = await repo.open_pr(
        {"a.py": "1\n"}, by=repo.contributor, branch="gh/contributor/1/head", base="gh/contributor/1/base"
    )
    await approve_and_test(pr)
    await pr.comment(MERGE, by=repo.maintainer)
    assert_refused(pr, "comes from a fork")


async def test_a_conflict_in_a_ghstack_lands_nothing(repo):
    _, two = await ready(open_ghstack, repo)
    tip = await repo.commit({"b.py": "theirs\n"})
    await two.comment(MERGE)
    assert_refused(two, "#2 conflicts with `main` in `b.py`", "ghstack checkout")
    assert repo.sha() == tip


async def test_branch_protection_that_refuses_the_push_is_named(repo):
    (pr,) = await ready(open_ghstack, repo, {"One": {"a.py": "1\n"}})
    protect(repo, Protection())
    await pr.comment(MERGE)
    assert_refused(pr, "protected branch hook declined", "must let this App push")


async def test_the_push_is_only_ever_a_fast_forward(repo, world):
    one, two = await ready(open_ghstack, repo)
    start = repo.sha()
    world.faults.before(PUSH, lambda: repo.commit({"trunk.py": "t\n"}, "Meanwhile"))
    await two.comment(MERGE)
    assert_landed(one, two)
    assert subjects(repo, since=start) == ["Meanwhile", "One (#1)", "Two (#2)"]


@pytest.mark.parametrize("fault", ["crash", "lost reply"])
async def test_a_push_whose_result_was_lost_is_not_repeated(repo, world, fault):
    one, two = await ready(open_ghstack, repo)
    start = repo.sha()
    if fault == "crash":
        world.faults.after(PUSH, world.crash)
    else:
        world.faults.lose_reply(PUSH)
    await two.comment(MERGE)
    await world.restart()
    await world.advance(60)
    assert_landed(one, two)
    assert subjects(repo, since=start) == ["One (#1)", "Two (#2)"]


async def test_a_ghstack_is_rebased_whole_and_then_lands(repo):
    one, two = await ready(open_ghstack, repo)
    tip = await repo.commit({"trunk.py": "t\n"})
    await two.comment(f"{MERGE} -r")
    assert subjects(repo, "gh/author/102/orig", since=tip) == ["One", "Two"]
    assert (
        files(repo, two.head) == files(repo, "gh/author/102/orig") == {"a.py": "2\n", "b.py": "2\n", "trunk.py": "t\n"}
    )
    assert repo.sha() == tip
    await one.run_ci(GREEN)
    await two.run_ci(GREEN)
    assert_landed(one, two)


async def test_a_native_stack_lands_one_member_at_a_time_each_on_its_own_commit(repo, world):
    one, two, three = await ready(open_native_stack, repo, THREE)
    start = repo.sha()
    await three.comment(MERGE)
    assert (one.merged, two.merged) == (True, False)
    assert "#1 landed, and GitHub moved the rest" in three.replies()[-1]
    await two.run_ci(GREEN)
    await three.run_ci(GREEN)
    assert (two.merged, three.merged) == (True, False)
    three.replies()
    await three.run_ci(GREEN)
    for pr in (one, two, three):
        assert_merged(pr)
    assert [call.body["sha"] for call in merge_calls(world)] == [one.head, two.head, three.head]
    assert subjects(repo, since=start) == ["One (#1)", "Two (#2)", "Three (#3)"]
    assert f"Pull Request resolved: {three.url}" in repo.message()
    assert files(repo) == {"a.py": "2\n", "b.py": "2\n", "c.py": "3\n"}


async def test_a_native_stack_goes_on_when_a_merge_ends_after_a_long_pause(repo, world):
    one, two = await ready(open_native_stack, repo)
    world.faults.fail("GET */merge-async/*", 429, headers={"Retry-After": "700"})
    await two.comment(MERGE)
    await world.advance(720)
    assert_merged(one)
    assert two.replies()[-1].startswith("#1 landed, and GitHub moved the rest")


async def test_a_push_that_hides_behind_githubs_rebase_stops_the_rest(repo, world):
    one, two = await ready(open_native_stack, repo)
    world.faults.after("GET */merge-async/*", lambda: two.push({"extra.py": "x\n"}, force=True))
    await two.comment(MERGE)
    await two.run_ci(GREEN)
    await world.advance(130)
    assert_merged(one)
    assert_refused(two, "cancelled", "Already landed: #1")


async def test_rewriting_the_member_below_cannot_widen_an_approved_diff(repo):
    one, two = await ready(open_native_stack, repo, {"One": {"bad.py": "x\n"}, "Two": {"b.py": "2\n"}})
    await one.push({"bad.py": None, "good.py": "y\n"}, force=True)
    await approve_and_test(one)
    await two.comment(MERGE)
    assert_refused(two, "#2: No writer", "a different diff")


async def test_a_native_stack_goes_through_the_queue(repo):
    protect(repo, Protection(merge_queue=True))
    one, two = await ready(open_native_stack, repo)
    await two.comment(MERGE)
    await finish_in_queue(one)
    await two.run_ci(GREEN)
    two.replies()
    await finish_in_queue(two)
    assert "Approved by: " in outcome(one)
    assert_merged(two)
