"""A merge across restarts, lost replies and lost webhooks."""

import pytest

from bot.features.commands.verbs import landing
from bot.github.errors import OutcomeUnknown
from tests.support.landing import (
    MERGE,
    assert_merged,
    assert_refused,
    enable,
    merge_calls,
    outcome,
    ready_pr,
    subjects,
    waiting_pr,
)


@pytest.mark.parametrize(
    ("when", "pattern"),
    [
        ("after", "POST */comments"),
        ("after", "POST */issues/*/labels"),
        ("before", "PUT */merge"),
        ("after", "PUT */merge"),
        ("before", "DELETE */labels/merging"),
    ],
)
async def test_a_crash_at_any_write_ends_in_one_merge_and_one_outcome(repo, world, when, pattern):
    pr = await ready_pr(repo)
    start = repo.sha()
    getattr(world.faults, when)(pattern, world.crash)
    await pr.comment(MERGE)
    await world.start_bot()
    await world.advance(60)
    assert_merged(pr)
    assert len(subjects(repo, since=start)) == 1


async def test_a_waiting_merge_outlives_a_restart_and_a_lost_webhook(repo, world):
    pr, run = await waiting_pr(repo)
    await world.stop_bot()
    await run.finish("success")
    await world.start_bot()
    await world.advance(300)
    assert_merged(pr)


async def test_a_lost_reply_is_looked_up_and_not_repeated(repo, world):
    pr, run = await waiting_pr(repo)
    world.faults.lose_reply("PUT */merge")
    world.faults.lose_reply("POST */comments")
    await run.finish("success")
    await world.advance(120)
    assert "not by this request" not in outcome(pr)
    assert pr.merged
    assert len(merge_calls(world)) == 1


async def test_no_other_merge_starts_while_one_is_in_doubt(repo, world):
    first, second = await ready_pr(repo), await ready_pr(repo)
    world.faults.fail("PUT */merge", 502)
    await first.comment(MERGE)
    await second.comment(MERGE)
    assert len(merge_calls(world)) == 1
    await world.advance(30)
    assert_merged(first)
    assert_merged(second)


async def test_an_outcome_that_stays_unknown_is_said_so(repo, world):
    pr = await ready_pr(repo)
    world.faults.fail("PUT */merge", 502, times=None)
    await pr.comment(MERGE)
    await world.advance(300)
    assert_refused(pr, "I cannot tell whether the merge went through", "`@backendbot merge`")


async def test_a_rate_limit_only_delays_it(repo, world):
    pr = await ready_pr(repo)
    world.faults.fail("PUT */merge", 429, headers={"Retry-After": "120"})
    await pr.comment(MERGE)
    await world.advance(200)
    assert_merged(pr)


async def test_after_a_lost_database_the_label_is_cleared_aloud_and_nothing_merges(repo, world):
    pr, run = await waiting_pr(repo)
    await world.restart(lose_database=True)
    await run.finish("success")
    await pr.edit(title="Another title")
    assert_refused(pr, "lost track of the merge", "`@backendbot merge`")


async def test_a_request_in_a_restored_database_is_cancelled(repo, world):
    pr, run = await waiting_pr(repo)
    await world.bot.services.store.put_value("origin", "0|the database that was backed up")
    await world.restart()
    await run.finish("success")
    assert_refused(pr, "**Merge cancelled**", "restored")


async def test_somebody_elses_merging_label_is_left_alone(repo):
    pr = await repo.open_pr({"a.py": "a\n"})
    await pr.add_label("merging", by=repo.maintainer)
    assert "merging" in pr.labels


async def test_a_dry_run_writes_nothing(repo, world):
    waiting, run = await waiting_pr(repo)
    other = await ready_pr(repo)
    await enable(repo, "dry_run: true")
    world.requests.clear()
    await run.finish("success")
    await other.comment(f"{MERGE}\n@backendbot rebase")
    await world.advance(600)
    assert [write for write in world.writes if "/check-runs" not in write.path] == []
    assert not waiting.merged


async def test_a_command_that_is_cut_off_after_storing_its_request_is_not_refused_later(repo, world, monkeypatch):
    pr, store = await ready_pr(repo), landing.submit

    async def store_and_stall(visit, request):
        await store(visit, request)
        raise OutcomeUnknown(502, "cut off")

    world.allow("errors")
    monkeypatch.setattr(landing, "submit", store_and_stall)
    await pr.comment(MERGE)
    await world.advance(300)
    assert [reply.split("**")[1] for reply in pr.replies()] == ["Merge started", "Merged"]
