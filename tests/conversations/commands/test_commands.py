import pytest

from bot.features.evaluation import evaluate
from tests.support.code import DOCUMENT, HIP_KERNEL, KERNEL, skipping, with_item, with_release_item

LABEL_GATED_CI = """\
on: pull_request
jobs:
  asan:
    if: contains(github.event.pull_request.labels.*.name, 'ci:asan')
    runs-on: x
    steps: [{run: make}]
"""


@pytest.fixture
async def pr(repo):
    for name in ("module: rocm", "topic: not user facing", "🐛 bug", "ci:asan"):
        repo.create_label(name)
    return await repo.open_pr(KERNEL)


async def test_success_gets_a_reaction_and_no_reply(pr):
    comment = await pr.comment("LGTM\r\n @BackendBot label Module: ROCm, 🐛 bug\r\nthanks")
    assert comment.reactions == ["+1"]
    assert pr.labels == {"backend: cuda", "module: rocm", "🐛 bug"}


async def test_an_alias_works_as_typed(repo, pr):
    await pr.comment('@pytorchbot label "topic: not user facing"')
    assert "topic: not user facing" not in pr.labels
    await repo.configure("commands: {aliases: pytorchbot}")
    await pr.comment('@pytorchbot label "topic: not user facing"')
    assert "topic: not user facing" in pr.labels


async def test_a_label_is_never_created(repo, pr):
    comment = await pr.comment("@backendbot label moduel: rocm")
    assert 'Did you mean `@backendbot label "module: rocm"`?' in pr.reply()
    assert "moduel: rocm" not in repo.labels
    assert comment.reactions == []


@pytest.mark.parametrize("verb", ["label", "unlabel"])
async def test_labels_need_the_author_or_triage(repo, pr, verb):
    if verb == "unlabel":
        await pr.add_label("module: rocm")
    before = pr.labels
    await pr.comment(f"@backendbot {verb} module: rocm", by=repo.outsider)
    assert "author, or triage" in pr.reply()
    assert pr.labels == before
    await pr.comment(f"@backendbot {verb} module: rocm", by=repo.triager)
    assert pr.labels == before ^ {"module: rocm"}


async def test_labels_that_start_ci_or_lift_a_gate_need_write(repo, pr):
    await repo.commit({".github/workflows/ci.yml": LABEL_GATED_CI})
    await pr.comment("@backendbot label ci:asan\n@backendbot unlabel backend: cuda", by=repo.triager)
    assert pr.reply().count("needs write access") == 2
    assert pr.labels == {"backend: cuda"}
    await pr.comment("@backendbot label ci:asan\n@backendbot unlabel backend: cuda", by=repo.maintainer)
    await pr.push(DOCUMENT)
    assert pr.labels == {"ci:asan"}


async def test_a_label_given_by_command_is_a_persons(repo, pr):
    repo.create_label("backend: rocm")
    await pr.comment("@backendbot label backend: rocm")
    await pr.push(DOCUMENT)
    assert "backend: rocm" in pr.labels
    assert "rocm-tests" in pr.items


async def test_a_command_in_a_review_gets_a_reply(repo, pr):
    await pr.review("approved", body="@backendbot label module: rocm")
    assert "module: rocm" in pr.labels
    assert "Done: `label module: rocm`" in pr.reply()


@pytest.mark.parametrize("body", ["> @backendbot help", "```\n@backendbot help\n```", "<!--\n@backendbot help\n-->"])
async def test_hidden_commands_do_nothing(world, pr, body):
    world.requests.clear()
    await pr.comment(body)
    assert world.writes == []


async def test_an_edit_runs_nothing(pr):
    comment = await pr.comment("@backendbot help")
    pr.reply()
    await comment.edit("@backendbot label module: rocm")
    assert "module: rocm" not in pr.labels


async def test_a_command_takes_effect_once_across_redelivery_and_a_crash(world, pr):
    world.webhooks.double = True
    world.faults.after("POST */comments", world.crash)
    await pr.comment("@backendbot help")
    await world.start_bot()
    await world.advance(120)
    assert len(pr.replies()) == 1


async def test_bots_are_obeyed_only_by_list(repo, pr):
    other = repo.user("helper[bot]")
    await pr.comment("@backendbot label module: rocm", by=other)
    assert "module: rocm" not in pr.labels
    await repo.configure("commands: {bots: helper}")
    await pr.comment("@backendbot label module: rocm", by=other)
    assert "module: rocm" in pr.labels


async def test_every_line_is_answered_in_one_reply(pr):
    comment = await pr.comment('@backendbot verfy\n@backendbot label module: rocm\n@backendbot require "open')
    reply = pr.reply()
    assert "Did you mean `@backendbot verify`?" in reply
    assert "not closed. Usage: `@backendbot require" in reply
    assert comment.reactions == ["+1"]


async def test_help_lists_commands_and_does_not_trigger_itself(repo, pr):
    await pr.comment("@backendbot help", by=repo.outsider)
    [reply] = pr.replies()
    assert "`verify [ITEM or BACKEND] [FILE.yml] [COMMIT]`" in reply
    assert "`cuda-tests`" in reply


async def test_explain_gives_the_evidence(repo, pr):
    await pr.comment("@backendbot explain", by=repo.outsider)
    assert "src/add.cu" in pr.reply()


@pytest.mark.parametrize("verb", ["refresh", "drci"])
async def test_refresh_finds_what_a_lost_webhook_would_have_told(world, repo, pr, verb):
    world.webhooks.hold()
    await pr.run_ci({"cuda test": "success"})
    world.webhooks.drop()
    await world.release()
    assert pr.item("cuda-tests").state == "open"
    await pr.comment(f"@backendbot {verb}", by=repo.outsider)
    assert pr.item("cuda-tests").state == "passed"


@pytest.mark.parametrize("verb", ["help", "explain", "refresh", "waive cuda-tests because"])
async def test_open_commands_and_refusals_are_rate_limited(world, repo, pr, verb):
    for _ in range(5):
        await pr.comment(f"@backendbot {verb}", by=repo.outsider)
    assert not any("over the limit" in reply for reply in pr.replies())
    await pr.comment(f"@backendbot {verb}", by=repo.outsider)
    assert "over the limit" in pr.reply()
    world.requests.clear()
    await pr.comment(f"@backendbot {verb}", by=repo.outsider)
    assert world.writes == []
    await world.advance(600)
    await pr.comment("@backendbot help", by=repo.outsider)
    assert "Begin a line" in pr.reply()


async def test_a_required_backend_outlasts_pushes(repo):
    await repo.configure("gate: required")
    pr = await repo.open_pr(HIP_KERNEL, by=repo.contributor)
    await pr.comment("@backendbot require cuda", by=repo.contributor)
    assert "it needs: write" in pr.reply()
    await pr.comment("@backendbot require CUDA too", by=repo.reviewer)
    await pr.push({"src/add.hip": None, **DOCUMENT})
    assert {name: item.required for name, item in pr.items.items()} == {"cuda-tests": True}
    assert pr.check.conclusion == "action_required"
    await pr.run_ci({"cuda test": "success"})
    assert pr.check.conclusion == "success"


async def test_required_text_becomes_a_manual_item_and_pings_nobody(repo, pr):
    await pr.comment("@backendbot require “Ask @acme/perf if it's slower”", by=repo.reviewer)
    item = pr.item("ask-acme-perf-if")
    assert item.required
    assert "@acme" not in item.text
    await pr.comment("@backendbot check ask-acme-perf-if")
    assert pr.item("ask-acme-perf-if").state == "passed"


async def test_require_raises_a_configured_item_and_refuses_unknown_words(repo, pr):
    await repo.configure("checklist: [{id: bench, text: Benchmarks hold, when: {backends: xpu}, required: false}]")
    await pr.comment("@backendbot require bench", by=repo.reviewer)
    assert pr.item("bench").required
    await pr.comment("@backendbot require measure the latency", by=repo.reviewer)
    assert '`@backendbot require "measure the latency"`' in pr.reply()


async def test_the_author_checks_and_unchecks_a_manual_item(repo):
    await with_item(repo, "")
    pr = await repo.open_pr(KERNEL, by=repo.contributor)
    await pr.comment("@backendbot check gpu", by=repo.triager)
    assert "author, or write" in pr.reply()
    await pr.comment("@backendbot check gpu")
    assert (pr.item("gpu").state, pr.item("gpu").ticked, pr.check.conclusion) == ("passed", True, "success")
    assert f"ticked by contributor on `{pr.head[:7]}`" in pr.item("gpu").text
    await pr.comment("@backendbot uncheck gpu", by=repo.outsider)
    assert "author, or write" in pr.reply()
    await pr.comment("@backendbot uncheck gpu")
    assert (pr.item("gpu").state, pr.check.conclusion) == ("open", "action_required")


async def test_the_later_of_check_and_uncheck_wins_in_any_order(world, repo):
    await with_item(repo, "")
    pr = await repo.open_pr(KERNEL)
    world.webhooks.hold()
    await pr.comment("@backendbot check gpu")
    await pr.comment("@backendbot uncheck gpu")
    await world.release(reverse=True)
    assert pr.item("gpu").state == "open"


async def test_check_cannot_stand_in_for_proof(repo, pr):
    await pr.comment("@backendbot check cuda-tests\n@backendbot check cuda-test", by=repo.maintainer)
    reply = pr.reply()
    assert "ticks itself on proof" in reply
    assert "Did you mean `cuda-tests`?" in reply
    assert pr.item("cuda-tests").state == "open"


async def test_a_waiver_is_on_the_record(repo):
    await repo.configure("gate: required")
    pr = await repo.open_pr(KERNEL, by=repo.contributor)
    await pr.comment("@backendbot waive cuda-tests trust me")
    assert "it needs: write" in pr.reply()
    await pr.comment("@backendbot waive cuda-tests", by=repo.maintainer)
    assert "Usage:" in pr.reply()
    await pr.comment("@backendbot waive cuda it's only a *rename*, @author", by=repo.maintainer)
    assert pr.item("cuda-tests").state == "waived"
    assert "by maintainer" in pr.item("cuda-tests").text
    assert "it's only a \\*rename\\*, @\u200bauthor" in pr.item("cuda-tests").text
    assert pr.check.conclusion == "success"
    await pr.comment("@backendbot require cuda", by=repo.reviewer)
    assert pr.check.conclusion == "action_required"


async def test_the_config_narrows_who_may_waive(repo, pr):
    repo.team("leads", [repo.reviewer])
    await repo.configure('commands: {waivers: "@acme/leads"}')
    await pr.comment("@backendbot waive cuda-tests no GPU", by=repo.maintainer)
    assert "Only `acme/leads` may waive" in pr.reply()
    await pr.comment("@backendbot waive cuda-tests no GPU", by=repo.reviewer)
    assert pr.item("cuda-tests").state == "waived"


async def test_rerun_restarts_failed_runs_or_all(repo):
    pr = await repo.open_pr(KERNEL, by=repo.contributor)
    good = await pr.run_ci({"lint": "success"}, workflow="lint.yml")
    await pr.comment("@backendbot rerun failed", by=repo.maintainer)
    assert "No workflow run on this commit has failed" in pr.reply()
    bad = await pr.run_ci({"cuda test": "failure"})
    await pr.comment("@backendbot rerun failed")
    assert "it needs: write" in pr.reply()
    await pr.comment("@backendbot rerun failed", by=repo.maintainer)
    assert (good.attempt, bad.attempt, pr.item("cuda-tests").state) == (1, 2, "running")
    await bad.finish("success")
    await pr.comment("@backendbot rerun", by=repo.maintainer)
    assert (good.attempt, bad.attempt) == (2, 3)


async def test_a_rerun_whose_reply_is_lost_is_not_repeated(world, repo, pr):
    world.allow("errors")
    run = await pr.run_ci({"cuda test": "failure"})
    world.faults.lose_reply("POST */rerun-failed-jobs")
    world.faults.after("POST */rerun-failed-jobs", lambda: run.end("failure", {}))
    comment = await pr.comment("@backendbot rerun failed", by=repo.maintainer)
    await world.advance(60)
    assert (run.attempt, comment.reactions) == (2, ["+1"])


async def test_cancel_is_for_writers_and_whoever_asked(repo):
    await with_release_item(repo)
    pr = await repo.open_pr(skipping("gfx900"))
    await pr.comment("@backendbot cancel", by=repo.maintainer)
    assert "Nothing that I started is running" in pr.reply()
    await pr.comment("@backendbot verify", by=repo.reviewer)
    await pr.comment("@backendbot cancel", by=repo.triager)
    assert "needs write access" in pr.reply()
    assert repo.last_run.conclusion is None
    repo.user("reviewer", role="read")
    await pr.comment("@backendbot cancel", by=repo.reviewer)
    assert repo.last_run.conclusion == "cancelled"
    assert "cancelled by reviewer" in pr.item("release").text


async def test_a_cancel_is_not_denied_after_a_crash(world, repo):
    await with_release_item(repo)
    pr = await repo.open_pr(skipping("gfx900"))
    await pr.comment("@backendbot verify", by=repo.reviewer)
    world.faults.after("POST */cancel", world.crash)
    comment = await pr.comment("@backendbot cancel", by=repo.reviewer)
    await world.start_bot()
    assert (comment.reactions, pr.replies()) == (["+1"], [])
    assert "cancelled by reviewer" in pr.item("release").text


async def test_a_closed_pull_request_takes_no_verify(repo, pr):
    await pr.close()
    await pr.comment("@backendbot verify", by=repo.maintainer)
    assert "is closed" in pr.reply()


async def test_a_command_that_arrives_hours_late_is_refused_aloud(world, repo, pr):
    world.webhooks.hold()
    await pr.comment("@backendbot label module: rocm")
    await world.advance(2 * 3600)
    await world.release()
    assert "ask again" in pr.reply()
    assert "module: rocm" not in pr.labels


async def test_a_second_verb_does_not_lift_the_rate_limit(repo, pr):
    for _ in range(8):
        await pr.comment("@backendbot help\n@backendbot label module: rocm")
    assert len(pr.replies()) == 6


async def test_past_the_rate_limit_a_command_that_changes_something_still_works(repo):
    await with_item(repo, "")
    pr = await repo.open_pr(KERNEL, by=repo.contributor)
    for _ in range(6):
        await pr.comment("@backendbot refresh")
    assert "over the limit" in pr.reply()
    await pr.comment("@backendbot check gpu")
    assert pr.item("gpu").ticked


async def test_rerun_waits_out_a_fault_in_reading_ci(world, repo, pr):
    world.allow("errors")
    run = await pr.run_ci({"cuda test": "failure"})
    world.faults.fail("GET */commits/*/status", 502, times=4)
    await pr.comment("@backendbot rerun failed", by=repo.maintainer)
    await world.advance(120)
    assert run.attempt == 2


async def test_a_review_edited_before_its_late_delivery_runs_nothing(world, pr):
    world.webhooks.hold()
    review = await pr.review("commented", body="@backendbot label module: rocm")
    await review.edit("Never mind.")
    await world.advance(120)
    await world.release()
    assert "module: rocm" not in pr.labels


async def test_access_is_what_github_grants_that_very_account(world, repo, pr):
    world.webhooks.hold()
    await pr.comment("@backendbot waive cuda-tests fine", by=repo.user("reused"))
    del world.github.accounts["reused"]
    repo.user("reused", role="write")
    await world.release()
    assert "it needs: write" in pr.reply()
    await pr.comment("@backendbot waive cuda-tests fine", by=repo.user("private-member", role="maintain"))
    assert pr.item("cuda-tests").state == "waived"


async def test_only_a_command_that_changed_something_causes_a_new_evaluation(repo, monkeypatch):
    evaluations = []

    async def counted(visit):
        evaluations.append(visit.pull.number)
        return await evaluate(visit)

    monkeypatch.setattr("bot.features.commands.running.evaluate", counted)
    pr = await repo.open_pr(KERNEL)
    await pr.comment("@backendbot refresh\n@backendbot help\n@backendbot nonsense")
    assert "is not a command" in pr.reply()
    assert evaluations == []
    await pr.comment("@backendbot require rocm\n@backendbot waive cuda no such card")
    assert (pr.item("rocm-tests").state, pr.item("cuda-tests").state) == ("open", "waived")
    assert len(evaluations) == 2


@pytest.mark.parametrize(
    ("conclusion", "event", "cause"),
    [("skipped", "pull_request", "be skipped again"), ("success", "workflow_dispatch", "I repeat a passed run only")],
)
async def test_rerun_says_why_it_leaves_an_ended_run_alone(repo, pr, conclusion, event, cause):
    run = await pr.run_ci({"cuda test": conclusion}, conclusion=conclusion, event=event)
    await pr.comment("@backendbot rerun", by=repo.maintainer)
    assert cause in pr.reply()
    assert run.attempt == 1
