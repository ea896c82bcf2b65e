"""`merge`, when it must not go through."""

import pytest

from bot.sandbox import Executable
from bot.sandbox.driver.landing import protect
from bot.sandbox.landing.state import Protection
from tests.support.landing import (
    GREEN,
    MERGE,
    assert_merged,
    assert_refused,
    enable,
    lines,
    merge_calls,
    ready_pr,
    waiting_pr,
)

FORCE = f"{MERGE} -f fixing trunk"


@pytest.mark.parametrize("command", ["merge", "rebase", "revert -m broken", "cherry-pick --onto main"])
async def test_while_off_a_command_says_how_to_turn_it_on(repo, command):
    await repo.configure("gate: advisory")
    pr = await repo.open_pr({"a.py": "a\n"})
    await pr.comment(f"@backendbot {command}")
    assert "merge: {enabled: true}" in pr.reply()


async def test_who_may_ask_and_how(repo, world):
    pr = await ready_pr(repo, by=repo.contributor)
    for text, who, reply in [
        (MERGE, repo.outsider, "may not use"),
        (FORCE, repo.contributor, "need write access"),
        (f"{MERGE} -i", repo.contributor, "need write access"),
        (f"{MERGE} -f now", repo.maintainer, "two words"),
        (f"{MERGE} {'0' * 40}", repo.maintainer, "is not the head"),
    ]:
        await pr.comment(text, by=who)
        assert reply in pr.reply()
    world.withhold("contents:write")
    await pr.comment(MERGE, by=repo.maintainer)
    assert "`contents: write`" in pr.reply()
    assert not merge_calls(world)


async def test_a_quoted_fenced_or_edited_command_merges_nothing(repo):
    pr = await ready_pr(repo)
    await pr.comment(f"> {MERGE}\n\n```\n{MERGE}\n```")
    await (await pr.comment("@backendbot seems quick")).edit(MERGE)
    assert "not a command" in pr.reply()
    assert not pr.merged


async def test_only_another_writers_standing_approval_counts(repo):
    pr = await repo.open_pr({"a.py": "a\n"})
    await pr.run_ci(GREEN)
    await pr.review(by=repo.author)
    await pr.review(by=repo.triager)
    await (await pr.review()).dismiss()
    await pr.comment(FORCE, by=repo.maintainer)
    assert_refused(pr, "@maintainer", "No writer other than the author", "`triager` comes without write access")

    await pr.review()
    await pr.request_review(repo.reviewer)
    await pr.comment(MERGE)
    assert_refused(pr, "`reviewer` has been requested again")

    await pr.review()
    await pr.review("changes_requested", by=repo.maintainer)
    await pr.review("commented", by=repo.maintainer)
    await pr.comment(MERGE)
    assert_refused(pr, "`maintainer` requested changes")

    await pr.review(by=repo.maintainer)
    await pr.comment(MERGE)
    assert_merged(pr)


@pytest.mark.parametrize("extra", [{"a.py": lines(l3="mine ")}, {"a.py": Executable(lines(l3="mine"))}])
async def test_an_approval_does_not_survive_a_changed_diff(repo, extra):
    await repo.commit({"a.py": lines()})
    pr = await ready_pr(repo, {"a.py": lines(l3="mine")})
    await pr.push(extra, force=True)
    # As GitHub has been seen to do.
    pr.record.reviews[0].commit = pr.head
    await pr.run_ci(GREEN)
    await pr.comment(MERGE)
    assert_refused(pr, "is for a different diff")


async def test_an_approval_survives_a_rebase_with_the_same_diff(repo):
    pr = await ready_pr(repo)
    await repo.commit({"other.py": "o\n"})
    await pr.rebase()
    await pr.run_ci(GREEN)
    await pr.comment(MERGE)
    assert_merged(pr)


async def test_an_approval_of_a_commit_that_is_gone_costs_only_that_approval(repo):
    pr = await repo.open_pr({"a.py": "a\n"})
    await pr.review(by=repo.maintainer, commit="1" * 40)
    await pr.run_ci(GREEN)
    await pr.comment(MERGE)
    assert_refused(pr, "`maintainer` is for another commit")
    await pr.review()
    await pr.comment(MERGE)
    assert_merged(pr)


@pytest.mark.parametrize("rewrite", ["nothing", "force-push", "retarget"])
async def test_an_approval_without_a_record_is_void_after_a_rewrite(repo, world, rewrite):
    await repo.create_branch("release")
    pr = await repo.open_pr({"a.py": "a\n"})
    world.webhooks.drop_next(1, event="pull_request_review")
    await pr.review()
    if rewrite == "force-push":
        await pr.push({}, force=True)
        pr.record.reviews[0].commit = pr.head
    elif rewrite == "retarget":
        await pr.edit(base="release")
    await pr.run_ci(GREEN)
    await pr.comment(MERGE)
    if rewrite == "nothing":
        assert_merged(pr)
    else:
        assert_refused(pr, "came before a force-push or a change of base")


async def test_a_push_cancels_the_merge_even_if_it_gets_approved_and_passes(repo, world):
    pr, _ = await waiting_pr(repo)
    world.webhooks.hold()
    await pr.push({"b.py": "b\n"})
    await pr.review()
    await pr.run_ci(GREEN)
    await world.release(reverse=True)
    assert_refused(pr, "**Merge cancelled**", "The head moved")


async def test_a_push_in_the_last_instant_is_stopped_by_the_pinned_commit(repo, world):
    pr = await ready_pr(repo)
    world.faults.before("PUT */merge", lambda: pr.push({"b.py": "b\n"}))
    await pr.comment(MERGE)
    assert [call.status for call in merge_calls(world)] == [409]
    assert_refused(pr, "The head moved")


async def test_a_dismissal_while_the_gate_is_being_read_is_seen(repo, world):
    pr = await repo.open_pr({"a.py": "a\n"})
    review = await pr.review()
    await pr.run_ci(GREEN)
    world.faults.before("GET */rules/branches/*", review.dismiss)
    await pr.comment(MERGE)
    assert_refused(pr, "No writer")


async def test_a_retarget_cancels_the_merge_and_voids_approval_and_ci(repo):
    await repo.create_branch("release/2.5")
    pr, run = await waiting_pr(repo)
    await pr.edit(base="release/2.5")
    assert_refused(pr, "The base changed from `main` to `release/2.5`")
    await run.finish("success")
    await repo.world.advance(400)
    await pr.comment(MERGE)
    assert_refused(pr, "was given for another base branch")
    await pr.review()
    await pr.comment(MERGE)
    await repo.world.advance(400)
    assert_refused(pr, "No CI job has passed")


async def test_closing_cancels_the_merge(repo):
    pr, _ = await waiting_pr(repo)
    await pr.close()
    assert_refused(pr, "It was closed")


async def test_an_open_item_blocks_although_the_gate_is_advisory(repo):
    pr = await ready_pr(repo, {"a.hip": "int a;\n"})
    await pr.comment(MERGE)
    assert_refused(pr, "`rocm-tests` is open", "`@backendbot waive rocm-tests REASON`")
    await pr.comment("@backendbot waive rocm-tests no runner", by=repo.maintainer)
    await pr.comment(MERGE)
    assert_merged(pr)
    assert repo.message().endswith("Waived: rocm-tests by maintainer\n")


async def test_the_first_failure_ends_the_merge_while_the_rest_still_run(repo):
    pr, _ = await waiting_pr(repo)
    run = await pr.start_ci(["shard 1", "shard 2"], workflow="test.yml")
    await run.finish_job("shard 1", "failure")
    assert_refused(pr, "1 new failure", "shard 1", "rerun failed")


async def test_ignoring_does_not_cover_a_later_failure(repo):
    pr = await repo.open_pr({"a.py": "a\n"})
    await pr.review()
    run = await pr.start_ci(["lint", "test"])
    await run.finish_job("lint", "failure")
    await pr.comment(f"{MERGE} -i")
    await run.finish_job("test", "failure")
    await run.finish()
    assert_refused(pr, "1 new failure", "test")


async def test_a_missing_log_or_another_backends_excuse_excuses_nothing(repo):
    pr = await repo.open_pr({"a.py": "a\n"})
    await pr.review()
    log = "FAILED tests/test_a.py::test_sum - AssertionError\n"
    jobs = {"build": "success", "rocm (unstable)": "failure", "cuda": "failure", "no-log": "failure"}
    await pr.run_ci(jobs, logs={"rocm (unstable)": log, "cuda": log})
    await pr.comment(MERGE)
    assert_refused(pr, "2 new failures", "cuda", "no-log")


@pytest.mark.parametrize(
    ("checks", "jobs", "cause"),
    [
        ([], {}, "No CI job has passed"),
        ([], {"build": "skipped"}, "No CI job has passed"),
        (["lint"], GREEN, "`lint` never ran"),
        (["lint"], {**GREEN, "lint": "skipped"}, "`lint` was skipped"),
    ],
)
async def test_absence_is_no_pass(repo, world, checks, jobs, cause):
    await enable(repo, checks=checks)
    pr = await repo.open_pr({"a.py": "a\n"})
    await pr.review()
    if jobs:
        await pr.run_ci(jobs)
    await pr.comment(MERGE)
    await world.advance(300)
    assert_refused(pr, cause)


async def test_a_job_that_never_ends_times_the_merge_out(repo, world):
    await enable(repo, timeout_minutes=12)
    pr, _ = await waiting_pr(repo)
    await world.advance(11 * 60)
    assert "merging" in pr.labels
    await world.advance(60)
    assert_refused(pr, "**Merge timed out** after 12 minutes", "CI to finish")


async def test_old_or_behind_results_can_be_refused(repo, world):
    await enable(repo, max_ci_age_hours=24, up_to_date=True)
    pr = await ready_pr(repo)
    await repo.commit({"other.py": "o\n"})
    await world.advance(25 * 3600)
    await pr.comment(MERGE)
    assert_refused(pr, "more than 24 hours ago", "1 commit behind", "merge -r")


async def test_force_never_skips_the_cla(repo):
    await enable(repo, "people: {cla_check: legal}")
    pr = await ready_pr(repo)
    await pr.report_status("legal", "failure")
    await pr.comment(FORCE)
    assert_refused(pr, "The CLA check")


async def test_a_draft_a_label_an_issue_and_a_conflict_each_block(repo):
    await enable(repo, blocking_labels="hold*", blocking_issue_labels=["ci: sev", "merge blocking"])
    await repo.open_issue("Slow runners", labels=["ci: sev"])
    await repo.open_issue("Trunk is broken", labels=["ci: sev", "merge blocking"])
    pr = await ready_pr(repo, {"a.py": "mine\n"}, draft=True, labels=["Hold: release"])
    await repo.commit({"a.py": "theirs\n"})
    await pr.comment(FORCE)
    assert_refused(pr, "It is a draft", "`Hold: release`", "stopped by #2.", "conflicts with `main`")


@pytest.mark.parametrize(
    ("rules", "path", "cause"),
    [
        ("- {name: A, patterns: '*', approved_by: acme/nobody}", "a.py", "an empty or unknown team"),
        ("- {name: A, patterns: '*', approved_by: [acme/empty, reviewer]}", "a.py", "an empty or unknown team"),
        ("- {name: A, patterns: '**hip**', approved_by: reviewer}", "membership.py", "No merge rule covers"),
        ("- {name: A, patterns: '*'", "a.py", "The config is invalid"),
        (None, "a.py", "is missing"),
    ],
)
async def test_rules_fail_closed(repo, rules, path, cause):
    repo.team("empty")
    await repo.commit({".github/merge_rules.yaml": rules} if rules else {})
    await enable(repo, merge_rules=True)
    pr = await ready_pr(repo, {path: "a\n"})
    await pr.comment(FORCE)
    assert_refused(pr, cause)


async def test_a_pull_request_cannot_loosen_its_own_rules(repo):
    await enable(repo, rules=[{"paths": "**", "approvers": "@admin"}])
    pr = await ready_pr(repo, {".github/backendbot.yml": "merge: {enabled: true}\n"})
    await pr.comment(MERGE)
    assert_refused(pr, "Ask `admin`")


async def test_a_team_that_may_not_be_read_names_the_permission(repo, world):
    repo.team("core", [repo.reviewer])
    await enable(repo, rules=[{"paths": "**", "approvers": "@acme/core"}])
    pr = await ready_pr(repo)
    world.withhold("members")
    await pr.comment(MERGE)
    assert_refused(pr, "`members: read`")


async def test_an_incomplete_file_list_blocks_where_files_decide_who_approves(repo, world):
    await enable(repo, rules=[{"paths": ["core/**"], "approvers": ["someone"]}])
    world.faults.fail("GET */files", 422, times=None)
    pr = await ready_pr(repo)
    await pr.comment(FORCE)
    assert_refused(pr, "does not list all of its files")


async def test_a_config_that_breaks_meanwhile_blocks(repo):
    pr, run = await waiting_pr(repo)
    await repo.configure("merge: {enabled: true}\nmerge: {}")
    await run.finish("success")
    assert_refused(pr, "The config is invalid", "duplicate key")


@pytest.mark.parametrize("pattern", ["GET */check-runs", "GET */requested_reviewers"])
async def test_an_api_error_blocks(repo, world, pattern):
    world.allow("errors")
    pr, run = await waiting_pr(repo)
    world.faults.fail(pattern, 502, times=None)
    await run.finish("success")
    await world.advance(900)
    assert_refused(pr, "**Merge failed**")


async def test_branch_protection_holds(repo, world):
    protect(repo, Protection(approvals=2))
    pr = await ready_pr(repo)
    await pr.comment(FORCE)
    await world.advance(60)
    assert_refused(pr, "GitHub refused", "At least 2 approving reviews")
