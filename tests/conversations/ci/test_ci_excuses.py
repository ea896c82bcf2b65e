"""Which failures are not the pull request's, and what that does to its checklist."""

import pytest

from bot.features.ci.rules.findings import LogFindings
from bot.model.record import run_scope
from bot.store.ledger import Ledger
from tests.support.ci_logs import failing, step
from tests.support.summaries import KERNEL, PLAIN, entry, headline

LOST = "The self-hosted runner: gpu-7 lost communication with the server."


async def fail(place, *tests, job="cuda / test", **details):
    return await place.run_ci({job: "failure"}, logs={job: failing(*tests)}, **details)


async def flake(place, *tests):
    run = await fail(place, *tests)
    failed = run.jobs["cuda / test"]
    await run.rerun()
    await run.finish("success")
    return failed


async def lose(run, *names):
    for name in names:
        await run.finish_job(name, "failure", None, annotations=[LOST])
    await run.finish()


async def test_broken_trunk_in_another_shard_links_its_evidence(repo):
    on_trunk = await fail(repo, "test_a", "test_b", job="cuda / test (default, 1, 4, linux.g5)")
    pr = await repo.open_pr(PLAIN)
    await fail(pr, "test_a", job="cuda / test (default, 3, 4, linux.g6)")
    (job,) = on_trunk.jobs.values()
    assert headline(pr) == "1 broken trunk"
    assert f"[also on {on_trunk.head_sha[:7]}]({on_trunk.url}/job/{job.id})" in entry(pr, "Broken trunk")


async def test_the_nearest_earlier_commit_where_the_job_ran_decides(repo):
    await fail(repo, "test_a", event="schedule")
    await repo.commit({"a.txt": "1"})
    await repo.run_ci({"lint": "success", "cuda / test": "skipped"})
    await repo.commit({"a.txt": "2"})
    before_the_fix = await repo.open_pr(PLAIN)
    await repo.commit({"a.txt": "3"})
    await repo.run_ci({"cuda / test": "success"})
    after_the_fix = await repo.open_pr(PLAIN)
    await repo.commit({"a.txt": "4"})
    await fail(repo, "test_a")
    await fail(before_the_fix, "test_a")
    await fail(after_the_fix, "test_a")
    assert (headline(before_the_fix), headline(after_the_fix)) == ("1 broken trunk", "1 new failure")


async def test_a_merge_base_older_than_the_list_of_runs(repo, monkeypatch):
    monkeypatch.setattr("bot.features.ci.elsewhere.RECENT_RUNS", 2)
    await fail(repo, "test_a")
    pr = await repo.open_pr(PLAIN)
    for number in range(2):
        await repo.commit({"a.txt": str(number)})
        await repo.run_ci({"cuda / test": "success"})
    await fail(pr, "test_a")
    assert headline(pr) == "1 broken trunk"


@pytest.mark.parametrize(
    "details",
    [
        {"event": "workflow_dispatch"},
        {"event": "pull_request"},
        {"ref": "other"},
        {"job": "rocm / test"},
        {"workflow": "b.yml"},
    ],
    ids=str,
)
async def test_what_is_not_trunk_evidence(repo, details):
    await repo.create_branch("other")
    await fail(repo, "test_a", **details)
    pr = await repo.open_pr(PLAIN)
    await fail(pr, "test_a")
    assert headline(pr) == "1 new failure"


@pytest.mark.parametrize("log", [None, step()], ids=["missing", "exit code 1"])
async def test_a_missing_or_generic_log_excuses_nothing(repo, log):
    await repo.run_ci({"test": "failure"}, logs={"test": log})
    pr = await repo.open_pr(PLAIN)
    await pr.run_ci({"test": "failure"}, logs={"test": log})
    assert headline(pr) == "1 new failure"


async def test_one_known_and_one_new_test_is_a_new_failure(repo):
    await fail(repo, "test_known")
    pr = await repo.open_pr(PLAIN)
    await fail(pr, "test_known", "test_mine")
    assert "`test_ops.py::test_mine`" in entry(pr, "New failure")


async def test_an_unstable_backend_does_not_excuse_the_same_failure_on_another(repo):
    await repo.configure("ci: {unstable: 'xpu *'}")
    pr = await repo.open_pr(PLAIN)
    names = ["rocm / test (unstable)", "xpu / test", "cuda / test"]
    await pr.run_ci(dict.fromkeys(names, "failure"), logs=dict.fromkeys(names, failing("test_a")))
    assert headline(pr) == "1 new failure, 2 unstable"
    assert "cuda / test" in entry(pr, "New failure")
    assert f"[the config says so]({repo.url}/blob/HEAD/.github/backendbot.yml)" in pr.sticky


async def test_passing_on_a_rerun_is_flaky_and_is_proof(repo):
    pr = await repo.open_pr(KERNEL)
    await flake(pr, "test_a")
    assert headline(pr) == "1 flaky"
    assert "`test_ops.py::test_a` ([passed on a re-run]" in entry(pr, "Flaky")
    assert pr.item("cuda-tests").state == "passed"


async def test_a_flake_on_another_pull_request_excuses_for_a_week(repo, world):
    seen = await flake(await repo.open_pr(KERNEL, by=repo.reviewer), "test_a")
    pr = await repo.open_pr(PLAIN)
    await fail(pr, "test_a")
    assert f"/job/{seen.id})" in entry(pr, "Flaky")
    await world.advance(8 * 86_400)
    await pr.comment("@backendbot refresh")
    assert headline(pr) == "1 new failure"


async def test_a_flake_on_trunk_excuses(repo):
    pr = await repo.open_pr(PLAIN)
    await repo.commit({"a.txt": "1"})
    await flake(repo, "test_a")
    await fail(pr, "test_a")
    assert headline(pr) == "1 flaky"


async def test_its_own_earlier_flake_and_anothers_plain_failure_excuse_nothing(repo):
    await fail(await repo.open_pr(KERNEL, by=repo.reviewer), "test_a")
    pr = await repo.open_pr(PLAIN)
    await flake(pr, "test_a")
    await pr.push({"b.py": "1"})
    await fail(pr, "test_a")
    assert headline(pr) == "1 new failure"


async def test_a_configured_rule_links_its_issue(repo):
    await repo.configure("ci: {flaky: [{matches: test_a, jobs: 'cuda *', link: 'https://bugs.example.test/1'}]}")
    pr = await repo.open_pr(PLAIN)
    await fail(pr, "test_a")
    assert "[configured rule](https://bugs.example.test/1)" in entry(pr, "Flaky")


async def test_a_lost_runner_and_a_job_that_never_started_are_infrastructure(repo):
    pr = await repo.open_pr(PLAIN)
    run = await pr.start_ci(["lost", "queued"])
    await run.finish_job("queued", "failure", runner=None)
    await lose(run, "lost")
    assert headline(pr) == "2 infrastructure"
    assert "lost communication" in pr.sticky and "never started" in pr.sticky
    assert run.attempt == 1


async def test_infrastructure_is_retried_once(repo, world):
    await repo.configure("ci: {retry_infrastructure: true}")
    pr = await repo.open_pr(PLAIN)
    run = await pr.start_ci(["one", "two"])
    await lose(run, "one", "two")
    assert (run.attempt, run.conclusion) == (2, None)
    await world.restart(lose_database=True)
    await lose(run, "one", "two")
    await pr.comment("@backendbot refresh")
    assert (run.attempt, headline(pr)) == (2, "2 infrastructure")


async def test_a_retry_leaves_real_failures_alone(repo):
    await repo.configure("ci: {retry_infrastructure: true}")
    pr = await repo.open_pr(PLAIN)
    run = await pr.start_ci(["real", "lost"])
    await run.finish_job("real", "failure", failing("test_a"))
    await lose(run, "lost")
    assert {name: job.conclusion for name, job in run.jobs.items()} == {"real": "failure", "lost": None}


@pytest.mark.parametrize(
    ("opening", "event"),
    [({"draft": True}, "pull_request"), ({}, "workflow_dispatch"), ({"fork": True}, "pull_request_target")],
)
async def test_what_is_never_retried(repo, opening, event):
    await repo.configure("ci: {retry_infrastructure: true}")
    pr = await repo.open_pr(PLAIN, **opening)
    run = await pr.start_ci(["lost"], event=event)
    await lose(run, "lost")
    assert (run.attempt, headline(pr)) == (1, "1 infrastructure")


@pytest.mark.parametrize(("config", "words"), [("", "blocked by trunk"), ("ci: {flaky: [{matches: test_b}]}", "flaky")])
async def test_an_excused_failure_is_not_proof(repo, config, words):
    await repo.configure(f"gate: required\n{config}")
    await fail(repo, "test_a")
    pr = await repo.open_pr(KERNEL)
    await fail(pr, "test_b" if config else "test_a")
    assert pr.item("cuda-tests").state != "passed"
    assert words in pr.item("cuda-tests").text.lower()
    assert "`@backendbot waive cuda-tests" in pr.item("cuda-tests").text
    assert pr.check.conclusion != "success"


async def test_allow_excused_passes_and_lists_them(repo):
    await repo.configure("gate: required\nchecklist: [{id: cuda-tests, allow_excused: true}]")
    await fail(repo, "test_a", job="cuda / test ops")
    pr = await repo.open_pr(KERNEL)
    jobs = {"cuda / test ops": "failure", "cuda / test nn": "success"}
    await pr.run_ci(jobs, logs={"cuda / test ops": failing("test_a")})
    assert pr.item("cuda-tests").state == "passed"
    assert "cuda / test ops" in pr.item("cuda-tests").text
    assert pr.check.conclusion == "success"


async def test_findings_that_an_older_version_stored_are_read_again(repo, world):
    await fail(repo, "test_a")
    pr = await repo.open_pr(PLAIN)
    log = step("FAILED test_ops.py::test_a - assert False", "golden image: FAIL")
    run = await pr.run_ci({"cuda / test": "failure"}, logs={"cuda / test": log})
    ledger = await Ledger.open(world.bot.services.store, repo.id, run_scope(run.id))
    (key,) = ledger.all(LogFindings)
    await ledger.put(LogFindings(tests={"test_ops.py::test_a": "assert False"}), key)
    await world.restart()
    await pr.comment("@backendbot refresh")
    assert "golden image: FAIL" in entry(pr, "New failure")
