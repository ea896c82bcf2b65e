"""`merge`, when it goes through."""

import pytest

from bot.sandbox.driver.landing import protect
from bot.sandbox.landing.state import Protection
from tests.support.landing import (
    GREEN,
    MERGE,
    assert_merged,
    assert_refused,
    enable,
    files,
    lines,
    merge_calls,
    merged_pr,
    outcome,
    ready_pr,
    subjects,
    waiting_pr,
)


async def test_a_merge_waits_for_ci_and_squashes_the_pinned_commit(repo, world):
    start = repo.sha()
    pr = await repo.open_pr({"src/a.hip": "// a\n"}, "Add a kernel", "Faster.\n<!-- template -->\n\ncc @acme/rocm")
    await pr.push({"src/a.hip": "int a;\n"}, by=repo.maintainer)
    await pr.review()
    run = await pr.start_ci(["rocm-test"])
    await pr.comment(MERGE)
    started = pr.reply()
    assert "**Merge started**" in started
    assert "CI to finish" in started
    assert "merging" in pr.labels
    assert not pr.merged

    await run.finish("success")
    assert_merged(pr)
    assert [call.body["sha"] for call in merge_calls(world)] == [pr.head]
    assert subjects(repo, since=start) == ["Add a kernel (#1)"]
    assert files(repo) == {"src/a.hip": "int a;\n"}
    assert repo.message() == (
        f"Add a kernel (#1)\n\nFaster.\n\nPull Request resolved: {pr.url}\nApproved by: {world.url}/reviewer\n"
        f"Co-authored-by: {repo.maintainer.signature}\nVerified: ROCm by rocm-tests\n"
    )
    assert pr.branch in repo.branches


async def test_a_forks_author_merges_and_outside_ci_counts(repo):
    pr = await repo.open_pr({"a.py": "a\n"}, by=repo.contributor)
    await pr.review()
    await pr.report_status("ci/outside", "pending")
    await pr.comment(MERGE, by=repo.contributor)
    await pr.report_status("ci/outside", "success")
    assert_merged(pr)


async def test_approving_with_the_command_in_the_review(repo):
    pr = await repo.open_pr({"a.py": "a\n"})
    await pr.run_ci(GREEN)
    await pr.review(body=MERGE)
    assert pr.replies()[-1].startswith("**Merged**")


async def test_the_bots_own_check_is_not_waited_for_but_protection_may_require_it(repo):
    await enable(repo, "gate: required")
    pr = await ready_pr(repo)
    protect(repo, Protection(checks=(pr.check.name,), approvals=1))
    await pr.comment(MERGE)
    assert_merged(pr)


async def test_a_repository_without_ci_says_so(repo):
    await enable(repo, no_ci=True)
    pr = await repo.open_pr({"a.py": "a\n"})
    await pr.review()
    await pr.comment(MERGE)
    assert_merged(pr)


async def test_a_failure_that_trunk_has_too_is_excused_and_listed(repo):
    log = {"test": "FAILED tests/test_a.py::test_old - AssertionError\n"}
    await repo.run_ci({"test": "failure"}, logs=log)
    pr = await repo.open_pr({"a.py": "a\n"})
    await pr.review()
    await pr.run_ci({"build": "success", "test": "failure"}, logs=log)
    await pr.comment(MERGE)
    assert "test (broken trunk)" in outcome(pr)
    assert "test (broken trunk)\n" in repo.message()


async def test_ignoring_current_failures_is_recorded(repo, world):
    pr = await repo.open_pr({"a.py": "a\n"})
    await pr.review()
    await pr.run_ci({"build": "success", "lint": "failure"}, name="CI")
    await pr.comment(f"{MERGE} -i", by=repo.maintainer)
    assert_merged(pr)
    assert repo.message().endswith(f"Ignored failures: CI / lint\nIgnored by: {world.url}/maintainer\n")


async def test_force_replaces_a_waiting_merge_and_is_recorded(repo, world):
    pr, _ = await waiting_pr(repo, {"a.cu": "int a;\n"})
    await pr.comment(f'{MERGE} -f "runners are down"', by=repo.maintainer)
    assert "a newer command replaces it" in pr.reply()
    assert_merged(pr)
    assert repo.message().endswith(f"Forced by: {world.url}/maintainer (runners are down)\n")
    assert "Verified" not in repo.message()


async def test_rebasing_first_waits_for_ci_on_the_commit_that_the_bot_pushed(repo, world):
    await repo.commit({"a.py": lines()})
    pr = await ready_pr(repo, {"a.py": lines(l15="mine")})
    old, tip = pr.head, await repo.commit({"a.py": "first\n" + lines()})
    await pr.comment(f"{MERGE} -r")
    assert "I rebase first" in pr.reply()
    assert pr.head != old
    assert repo.state.objects.parents(pr.head) == [tip]
    assert not pr.merged

    await pr.run_ci(GREEN, workflow="lint.yml")
    assert not pr.merged
    await pr.run_ci(GREEN)
    assert_merged(pr)
    assert merge_calls(world)[0].body["sha"] == pr.head
    assert files(repo) == {"a.py": "first\n" + lines(l15="mine")}


async def test_rebasing_first_waits_for_fresh_proof(repo):
    await enable(repo, "checklist: [{id: look, text: Try it}]")
    pr = await ready_pr(repo, {"a.py": "a\n"})
    await repo.commit({"b.py": "b\n"})
    await pr.comment(f"{MERGE} -r")
    await pr.run_ci(GREEN)
    assert not pr.merged
    await pr.comment("@backendbot check look")
    assert_merged(pr)


async def test_three_merges_at_once_land_one_after_another(repo, world):
    pulls = [await ready_pr(repo) for _ in range(3)]
    world.webhooks.hold()
    for pr in pulls:
        await pr.comment(MERGE)
    world.faults.fail("PUT */merge", 405, message="Base branch was modified. Review and try the merge again.")
    await world.release(twice=True)
    await world.advance(10)
    for pr in pulls:
        assert_merged(pr)
    assert sorted(files(repo)) == ["file0.py", "file1.py", "file2.py"]


async def test_a_waiting_merge_holds_up_no_other(repo):
    slow, run = await waiting_pr(repo)
    await merged_pr(repo)
    await run.finish("success")
    assert_merged(slow)


@pytest.mark.parametrize(("method", "commits"), [("merge", 3), ("rebase", 2)])
async def test_other_methods_keep_the_trailers_somewhere(repo, method, commits):
    await enable(repo, method=method)
    start = repo.sha()
    pr = await repo.open_pr({"a.py": "a\n"})
    await pr.push({"b.py": "b\n"})
    await pr.review()
    await pr.run_ci(GREEN)
    await pr.comment(MERGE)
    reply = outcome(pr)
    assert "Approved by: " in (reply if method == "rebase" else repo.message())
    assert len(subjects(repo, since=start)) == commits


async def test_the_head_branch_is_deleted_unless_another_pull_request_is_based_on_it(repo):
    await enable(repo, delete_branch=True)
    assert (await merged_pr(repo)).branch not in repo.branches
    lower = await ready_pr(repo)
    upper = await repo.open_pr({"upper.py": "u\n"}, base=lower.branch)
    await lower.comment(MERGE)
    assert_merged(lower)
    assert lower.branch in repo.branches
    assert upper.state == "open"


async def test_cancel(repo):
    pr, run = await waiting_pr(repo)
    await pr.comment(MERGE)
    assert "already in progress" in pr.reply()
    await pr.comment("@backendbot cancel", by=repo.outsider)
    assert "Only a writer" in pr.reply()
    await pr.comment("@backendbot cancel")
    await run.finish("success")
    assert_refused(pr, "**Merge cancelled**: `author` asked")


async def test_a_person_merges_it_meanwhile(repo):
    pr, _ = await waiting_pr(repo)
    await pr.merge()
    assert "not by this request" in outcome(pr)


async def test_pytorchs_rules_let_two_backends_owners_approve_together(repo):
    rules = """
- {name: ROCm, patterns: ['**hip**'], approved_by: [acme/rocm], mandatory_checks_name: [build]}
- {name: XPU, patterns: [xpu/**], approved_by: [maintainer], mandatory_checks_name: [build]}
"""
    repo.team("rocm", [repo.reviewer])
    await repo.commit({".github/merge_rules.yaml": rules})
    await enable(repo, "builtin_items: false", merge_rules=True)
    pr = await ready_pr(repo, {"hip/a.py": "a\n", "xpu/a.py": "a\n"})
    await pr.comment(MERGE)
    assert_refused(pr, "No owner of `xpu/a.py`", "Ask `maintainer`")
    await pr.review(by=repo.maintainer)
    await pr.comment(MERGE)
    assert_merged(pr)
