"""Landing when branches are rewritten, reads disagree, or GitHub lacks something."""

import pytest

from bot.sandbox.driver.landing import is_queued, open_ghstack, open_native_stack, protect
from bot.sandbox.landing.state import Protection
from tests.support.landing import (
    MERGE,
    approve_and_test,
    assert_merged,
    assert_refused,
    enable,
    files,
    merge_calls,
    merged_pr,
    outcome,
    ready_pr,
    waiting_pr,
)

TWO = {"One": {"a.py": "1\n"}, "Two": {"b.py": "2\n"}}
FORCE = f"{MERGE} -f fixing trunk"


@pytest.mark.parametrize("open_stack", [open_ghstack, open_native_stack])
async def test_an_item_for_the_trunk_holds_for_every_member_of_a_stack(repo, open_stack):
    await enable(repo, "checklist: [{id: look, text: Try it, when: {paths: b.py, base: main}, required: true}]")
    one, two = await open_stack(repo, TWO)
    await approve_and_test(one, two)
    await two.comment(MERGE)
    assert_refused(two, "#2: The checklist item `look`")
    assert files(repo) == {}


async def test_rebasing_first_does_not_shake_off_the_cla(repo):
    pr = await ready_pr(repo)
    await repo.commit({"trunk.py": "t\n"})
    await pr.report_status("EasyCLA", "failure")
    await pr.comment(f"{FORCE} -r")
    assert_refused(pr, "The CLA check")
    await pr.report_status("EasyCLA", "pending")
    await pr.comment(f"{FORCE} -r")
    assert not pr.merged
    await pr.report_status("EasyCLA", "success")
    assert_merged(pr)


@pytest.mark.parametrize(("workflow", "job"), [("Legal", "CLAAssistant"), ("CLA", "check")])
async def test_a_cla_check_is_known_by_its_usual_names(repo, workflow, job):
    pr = await ready_pr(repo)
    await pr.run_ci({job: "failure"}, "legal.yml", name=workflow)
    await pr.comment(FORCE)
    assert_refused(pr, "The CLA check")


async def test_rewinding_the_base_cannot_widen_an_approved_diff(repo):
    start = repo.sha()
    await repo.commit({"dropped.py": "x\n"})
    pr = await ready_pr(repo)
    await repo.create_branch("main", start)
    await pr.comment(MERGE)
    assert_refused(pr, "a different diff", "`main` was force-pushed")
    await pr.review()
    await pr.comment(FORCE)
    assert_refused(pr, "`main` was force-pushed")
    await pr.push({"dropped.py": None})
    await approve_and_test(pr)
    await pr.comment(MERGE)
    assert_merged(pr)
    assert list(files(repo)) == ["file0.py"]


async def test_a_rewind_that_leaves_the_diff_alone_keeps_the_approval(repo):
    start = repo.sha()
    await repo.create_branch("topic")
    await repo.commit({"dropped.py": "x\n"})
    pr = await ready_pr(repo, branch="topic")
    await repo.create_branch("main", start)
    await pr.comment(MERGE)
    assert_merged(pr)
    assert list(files(repo)) == ["file0.py"]


async def test_only_the_lowest_member_of_a_direct_ghstack_lands(repo):
    one, two = await open_ghstack(repo, TWO, direct=True)
    await approve_and_test(one, two)
    for command in (MERGE, "@backendbot rebase"):
        await two.comment(command)
        assert_refused(two, "`ghstack --direct`", "`gh/author/101/head`")
    await one.comment(MERGE)
    assert_merged(one)
    assert files(repo) == {"a.py": "1\n"}


async def test_the_squashed_commit_keeps_sign_offs_and_does_not_skip_ci(repo):
    signed = "Signed-off-by: Author <author@example.com>"
    body = "Bumps say `[skip ci]`, [CI SKIP] or ***NO_CI***.\n\n"
    body += "    verified: [no ci]\n\nx[skip_first]\n\nskip-checks: true"
    pr = await repo.open_pr({"a.py": "1\n"}, "Explain [skip actions]", body, message=f"One\n\n{signed}")
    await pr.push({"a.py": "2\n"}, message=f"Two\n\n{signed}\nsigned-off-by: @Reviewer <reviewer@example.com>")
    await approve_and_test(pr)
    await pr.comment(MERGE)
    assert_merged(pr)
    title, *rest = repo.message().splitlines()
    assert title == "Explain (skip actions) (#1)"
    assert [line for line in rest if "ci" in line.lower() or "skip" in line] == [
        "Bumps say `(skip ci)`, (CI SKIP) or (NO_CI).",
        "    verified (quoted): (no ci)",
        "x[skip_first]",
        "skip-checks (quoted): true",
    ]
    assert rest[-2:] == [signed, "Signed-off-by: Reviewer <reviewer@example.com>"]


async def test_a_change_of_base_voids_an_approval_even_if_it_is_changed_back(repo):
    await repo.create_branch("scratch")
    pr = await repo.open_pr({"a.py": "a\n"})
    await pr.review()
    await pr.edit(base="scratch")
    await pr.edit(base="main")
    await pr.comment(FORCE)
    assert_refused(pr, "a change of base")


async def test_a_lower_head_that_moves_only_between_two_reads_lands_nothing_unreviewed(repo, world):
    one, two = await open_ghstack(repo, TWO)
    await approve_and_test(one)
    await two.review()
    run = await two.start_ci(["build"])
    await two.comment(MERGE)
    reviewed, start = one.head, repo.sha()
    first = f"{one.title}\n\nPull Request resolved: {one.url}"
    await repo.commit({"a.py": "1\n", "extra.py": "x\n"}, first, branch="other")
    await repo.commit({"b.py": "2\n"}, f"Two\n\nPull Request resolved: {two.url}", branch="other")

    async def swap():
        await repo.create_branch("gh/author/102/orig", "other")
        await one.push({"extra.py": "x\n"})
        world.faults.after("GET */pulls/1", lambda: one.reset(reviewed))

    world.webhooks.hold()
    await run.finish("success")
    world.faults.before("GET */git/ref/heads/gh/author/102/orig", swap)
    await world.advance(310)
    assert_refused(two, "does not have the diff that #1 shows")
    assert repo.sha() == start


async def test_a_push_does_not_bring_back_what_was_just_taken_off_the_trunk(repo, world):
    one, two = await open_ghstack(repo, TWO)
    await approve_and_test(one, two)
    start = repo.sha()
    await repo.commit({"dropped.py": "x\n"})
    world.faults.after("POST */git-upload-pack", lambda: repo.create_branch("main", start))
    await two.comment(MERGE)
    assert outcome(one).startswith("**Merged**")
    assert outcome(two).startswith("**Merged**")
    assert files(repo) == {"a.py": "1\n", "b.py": "2\n"}


async def test_what_could_not_be_done_after_a_landing_is_said(repo, world):
    (pr,) = await open_ghstack(repo, {"One": {"a.py": "1\n"}})
    await approve_and_test(pr)
    world.faults.after("POST */git-receive-pack", lambda: world.faults.fail("POST */issues/1/labels", 403, times=None))
    await pr.comment(MERGE)
    text = outcome(pr)
    assert text.startswith("**Merged**")
    assert "could not finish" in text
    world.allow("errors")


async def test_a_change_reverted_by_hand_needs_a_fresh_approval(repo):
    (pr,) = await open_ghstack(repo, {"One": {"a.py": "1\n"}})
    await approve_and_test(pr)
    await pr.comment(MERGE)
    assert outcome(pr).startswith("**Merged**")
    await repo.commit({"a.py": None}, "Back it out")
    await pr.reopen()
    await pr.comment(MERGE)
    assert_refused(pr, "came before the revert")
    await pr.review()
    await pr.comment(FORCE)
    assert outcome(pr).startswith("**Merged**")


async def test_a_native_stack_with_a_gap_lands_nothing(repo, world):
    one, two, three = await open_native_stack(repo, {**TWO, "Three": {"c.py": "3\n"}})
    await approve_and_test(one, three)
    await two.close()
    await three.comment(MERGE)
    await world.advance(130)
    assert not one.merged
    assert_refused(three, "#3 is based on", "Repair the stack")


@pytest.mark.parametrize("graphql", [404, "no such field"])
async def test_a_server_without_the_newer_endpoints_merges(repo, world, monkeypatch, graphql):
    pr = await ready_pr(repo)
    for pattern in ("GET */rules/branches/*", "GET */stacks/*", "* */merge-async*"):
        world.faults.fail(pattern, 404, times=None)
    if graphql == 404:
        world.faults.fail("POST /graphql", 404, times=None)
    else:
        monkeypatch.setattr("bot.github.merging._QUEUE_STATE", "query { unknownToThisServer }")
    world.faults.fail("PUT */merge", 405)
    await pr.comment(MERGE)
    await world.advance(200)
    assert_merged(pr)
    assert len(merge_calls(world)) == 2


async def test_a_pull_request_that_is_missing_for_a_moment_keeps_its_request(repo, world):
    pr, run = await waiting_pr(repo)
    world.webhooks.hold()
    await run.finish("success")
    world.faults.fail("GET */pulls/1", 404, times=None)
    await world.advance(400)
    world.faults.clear()
    await world.advance(600)
    assert_merged(pr)


async def test_a_merge_in_doubt_keeps_its_turn_while_its_pull_request_cannot_be_read(repo, world):
    first, second = await ready_pr(repo), await ready_pr(repo)
    # The visit that CI's end asks for comes first, since it would rightly log the refusal as an error.
    await world.advance(30)
    world.faults.fail("PUT */merge", 502)
    await first.comment(MERGE)
    world.faults.fail("GET */issues/1/comments", 403, times=None)
    await world.advance(30)
    await second.comment(MERGE)
    assert not second.merged
    world.faults.clear()
    await world.advance(120)
    assert_merged(first)
    assert_merged(second)


async def test_a_request_ends_although_its_label_cannot_be_removed(repo, world):
    pr, _ = await waiting_pr(repo)
    world.faults.fail("DELETE */labels/merging", 403, times=None)
    world.webhooks.hold()
    await pr.close()
    await world.advance(600)
    assert "It was closed" in pr.reply()
    world.requests.clear()
    await world.advance(600)
    assert world.writes == []


async def test_a_revert_that_was_dropped_is_not_said_to_have_happened(repo):
    await repo.create_branch("old")
    pr = await merged_pr(repo)
    await pr.comment("@backendbot revert -m it broke")
    assert "**Revert opened**" in pr.reply()
    await repo.pull(2).close()
    await pr.comment("@backendbot cherry-pick --onto old")
    assert "remove the label" in pr.reply()
    await pr.remove_label("Reverted")
    await pr.comment("@backendbot cherry-pick --onto old")
    assert "**Cherry-picked**" in pr.reply()


async def test_a_failure_mentions_no_person_in_place_of_an_app(repo):
    await enable(repo, "commands: {bots: [helper]}")
    pr = await repo.open_pr({"a.py": "a\n"})
    await pr.comment(MERGE, by=repo.user("helper[bot]", "read", type="Bot"))
    assert "@helper" not in outcome(pr)


async def test_the_text_of_a_required_item_pings_nobody_in_a_refusal(repo):
    pr = await ready_pr(repo)
    await pr.comment('@backendbot require "ask @outsider first"', by=repo.maintainer)
    await pr.comment(MERGE)
    text = outcome(pr)
    assert "outsider first" in text
    assert "@outsider" not in text


async def test_a_revert_that_failed_after_its_push_can_be_asked_for_again(repo, world):
    pr = await merged_pr(repo)
    world.faults.fail("POST */pulls", 502, times=None)
    await pr.comment("@backendbot revert -m it broke")
    await world.advance(400)
    assert "`@backendbot revert -m REASON` to try again" in pr.reply()
    world.faults.clear()
    await pr.comment("@backendbot revert -m it broke")
    assert "**Revert opened**" in pr.reply()
    assert len(repo.pulls) == 2


async def test_a_lost_database_dequeues_the_lower_member_of_a_stack(repo, world):
    protect(repo, Protection(merge_queue=True))
    one, two = await open_native_stack(repo, TWO)
    await approve_and_test(one, two)
    await two.comment(MERGE)
    await world.advance(10)
    assert is_queued(one)
    await world.restart(lose_database=True)
    await two.edit(title="Another title")
    assert_refused(two, "lost track")
    assert not is_queued(one)
