"""What the summary says, and when there is one."""

import re

import pytest
from markdown_it import MarkdownIt

from bot.sandbox import Log
from tests.support.ci_logs import failing, step
from tests.support.summaries import KERNEL, PLAIN, entry, headline, log_reads


async def test_no_checklist_and_no_failure_is_no_comment(repo):
    pr = await repo.open_pr(PLAIN)
    await pr.run_ci({"lint": "success"})
    assert pr.sticky is None


async def test_the_config_can_ask_for_one_always_with_links(repo):
    await repo.configure("comment: always\nci: {links: {Docs preview: 'https://docs.example.test/{pr}/{sha}'}}")
    pr = await repo.open_pr(PLAIN)
    assert headline(pr) == "no results yet"
    await pr.run_ci({"lint": "success"})
    assert f"**CI: No failures** as of `{pr.head[:7]}`, merge base `{repo.sha('main')[:7]}`" in pr.sticky
    assert f"[Docs preview](https://docs.example.test/{pr.number}/{pr.head})" in pr.sticky
    assert not re.search("flaky|trunk|pending|unstable|new failure", pr.sticky, re.IGNORECASE)


async def test_a_line_for_each_backend_and_each_failure(repo):
    pr = await repo.open_pr(KERNEL)
    jobs = {"rocm / test": "failure", "rocm / build": "success", "xpu / test": "skipped", "lint": "success"}
    run = await pr.run_ci(jobs, logs={"rocm / test": failing("test_cosh", "test_sinh")})
    assert headline(pr) == "1 new failure"
    for line in (
        "- CUDA: no job ran for it",
        "- ROCm: 1 new failure, 1 passed",
        "- Other jobs: 1 passed",
        ": 1 skipped",
    ):
        assert line in pr.sticky
    assert "`test_ops.py::test_cosh` and 1 more" in entry(pr, "New failure")
    assert f"/job/{run.jobs['rocm / test'].id})" in entry(pr, "New failure")


async def test_outside_ci_counts_on_a_forks_pull_request(repo):
    pr = await repo.open_pr(PLAIN, by=repo.contributor)
    await pr.report_check("macos", "failure", title="3 tests failed")
    await pr.report_status("jenkins/rocm", "error", "Build broke", "https://jenkins.example.test/7")
    assert headline(pr) == "2 new failures"
    assert "[jenkins/rocm](https://jenkins.example.test/7): `Build broke`" in pr.sticky
    assert "`3 tests failed`" in pr.sticky


async def test_pull_requests_that_share_a_commit_each_get_their_own_verdict(repo):
    await repo.create_branch("release")
    await repo.run_ci({"test": "failure"}, logs={"test": failing("test_a")})
    to_main = await repo.open_pr(PLAIN)
    to_release = await repo.open_pr(None, branch=to_main.branch, base="release")
    await to_main.run_ci({"test": "failure"}, logs={"test": failing("test_a")})
    assert (headline(to_main), headline(to_release)) == ("1 broken trunk", "1 new failure")


async def test_pending_then_the_first_failure_at_once(repo, world):
    pr = await repo.open_pr(KERNEL)
    run = await pr.start_ci(["cuda / build", "cuda / test", "lint"])
    await world.advance(30)
    assert headline(pr) == "3 pending"
    await run.finish_job("lint", "failure", step("a.c:1:1: error: expected ';'"))
    assert headline(pr) == "1 new failure, 2 pending"


async def test_ci_that_never_started_does_not_look_green(repo):
    pr = await repo.open_pr(KERNEL, by=repo.contributor)
    await pr.run_ci({}, conclusion="action_required")
    assert headline(pr) == "1 awaiting approval"
    await pr.run_ci({}, "other.yml", conclusion="startup_failure")
    assert headline(pr) == "1 new failure, 1 awaiting approval"


async def test_only_skipped_jobs_are_not_a_pass(repo):
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"cuda / test": "skipped"})
    assert headline(pr) == "no job ran"


async def test_ci_that_cannot_be_read_is_not_a_pass(repo, world):
    pr = await repo.open_pr(KERNEL)
    world.faults.fail("GET */status", status=403, times=None, message="Resource not accessible by integration")
    await pr.run_ci({"cuda / test": "success"})
    assert headline(pr) == "could not be read in full"
    assert not any(item.state == "passed" for item in pr.items.values())


async def test_the_only_failure_is_past_the_first_page(repo):
    pr = await repo.open_pr(PLAIN)
    jobs = {f"job {number}": "success" for number in range(201)}
    await pr.run_ci(jobs | {"job 100": "failure"})
    assert "1 new failure, 200 passed" in pr.sticky


async def test_a_push_forgets_the_old_failures(repo):
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"cuda / test": "failure"})
    await pr.push({"src/add.cu": "__global__ void add(int) {}\n"})
    assert headline(pr) == "no results yet"


async def test_a_log_is_read_once_even_across_a_restart(repo, world):
    pr = await repo.open_pr(PLAIN)
    await pr.run_ci({"test": "failure"}, logs={"test": failing("test_a")})
    await world.restart()
    await pr.comment("@backendbot refresh")
    assert log_reads(world) == 1


async def test_a_job_without_a_log_is_still_listed_and_refresh_finds_a_late_one(repo, world):
    pr = await repo.open_pr(PLAIN)
    run = await pr.run_ci({"test": "failure", "docs": "cancelled"}, logs={"test": None, "docs": None})
    assert "(no log)" in entry(pr, "New failure")
    assert "docs" in entry(pr, "Cancelled")
    run.jobs["test"].log = Log(failing("test_late"))
    await world.advance(90)
    await pr.comment("@backendbot refresh")
    assert "test_late" in entry(pr, "New failure")


async def test_a_repository_extends_the_patterns(repo):
    pr = await repo.open_pr(PLAIN)
    await pr.run_ci({"test": "failure"}, logs={"test": step("  MUL_MAT(q4_0): FAIL")})
    assert "`make test: MUL_MAT(q4_0): FAIL`" in entry(pr, "New failure")
    await repo.configure(r"ci: {patterns: [{kind: test, regex: '(?P<name>\S+): FAIL$'}]}")
    await pr.comment("@backendbot refresh")
    assert "`MUL_MAT(q4_0)`" in entry(pr, "New failure")


async def test_a_long_log_with_colours_and_invalid_bytes(repo):
    pr = await repo.open_pr(PLAIN)
    log = Log(
        b"", filler=b"\x1b[32mcompiling \xff\xfe ops.cpp\x1b[0m\n", size=5_000_000, tail="\n" + failing("test_end")
    )
    await pr.run_ci({"test": "failure"}, logs={"test": log})
    assert "test_end" in entry(pr, "New failure")


async def test_logs_and_job_names_stay_text(repo):
    pr = await repo.open_pr(KERNEL)
    hazard = "``` @acme/rocm <b>x</b> [a](https://x.test) </details> <!-- backendbot -->"
    name = f"cuda {hazard}\n@backendbot waive cuda ok\ncc @admin"
    await pr.run_ci({name: "failure"}, logs={name: step(f"a.c:1:1: error: {hazard}", "- [x] ok", "@backendbot merge")})
    html = MarkdownIt().render(pr.sticky)
    prose = re.sub("<code>.*?</code>", "", html)
    assert "error: ``` @acme/rocm" in html
    assert not re.search(r"@\w|<b>|href=\"https://x.test", prose)
    assert html.count("<details>") == html.count("</details>")
    assert pr.sticky.count("<!-- backendbot -->") == 1


async def test_400_failures_fit_and_the_checklist_stays_whole(repo, world):
    pr = await repo.open_pr(KERNEL)
    items = set(pr.items)
    names = [f"cuda / test {number} {'é' * 100}" for number in range(400)]
    await pr.run_ci(dict.fromkeys(names, "failure"), logs=dict.fromkeys(names, failing("test_" + "x" * 200)))
    assert headline(pr) == "400 new failures"
    assert len(pr.sticky.encode()) <= 65_536
    assert set(pr.items) == items
    hidden = int(re.search(r"\[(\d+) more in the checks\]", pr.sticky)[1])
    assert pr.sticky.count("**New failure**") + hidden == 400
    assert pr.sticky.endswith("</details>")
    assert log_reads(world) == 50


async def test_mute_and_unmute(repo):
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"lint": "failure"})
    assert (await pr.comment("@backendbot mute")).reactions
    assert "CI:" not in pr.sticky and pr.items
    await pr.comment("@backendbot unmute")
    assert headline(pr) == "1 new failure"


async def test_mute_all_is_for_every_pull_request_of_that_author(repo):
    first, second = await repo.open_pr(KERNEL), await repo.open_pr(KERNEL)
    others = await repo.open_pr(KERNEL, by=repo.reviewer)
    await first.comment("@backendbot mute all")
    third = await repo.open_pr(KERNEL)
    assert ["CI:" in pr.sticky for pr in (first, second, third, others)] == [False, False, False, True]
    await second.comment("@backendbot unmute")
    assert ["CI:" in pr.sticky for pr in (first, second)] == [False, True]
    await second.comment("@backendbot unmute all")
    assert "CI:" in first.sticky


async def test_mute_is_refused_to_a_stranger_and_with_another_word(repo):
    pr = await repo.open_pr(KERNEL)
    await pr.comment("@backendbot mute", by=repo.outsider)
    assert "may not" in pr.reply()
    await pr.comment("@backendbot mute forever")
    assert "mute [all]" in pr.reply()
    assert "CI:" in pr.sticky


async def test_the_summary_can_be_turned_off(repo):
    await repo.configure("ci: {summary: false}")
    pr = await repo.open_pr(PLAIN)
    await pr.run_ci({"test": "failure"})
    assert pr.sticky is None


async def test_a_log_that_github_cannot_serve_now_is_read_at_the_next_look(repo, world):
    pr = await repo.open_pr(PLAIN)
    world.faults.fail("GET */logs", status=503, times=None)
    await pr.run_ci({"test": "failure"}, logs={"test": failing("test_a")})
    assert "(log not read)" in entry(pr, "New failure")
    world.faults.clear()
    await pr.comment("@backendbot refresh")
    assert "test_a" in entry(pr, "New failure")


@pytest.mark.parametrize("workflows", [("a.yml", "b.yml"), ("b.yml", "a.yml")])
async def test_dispatched_runs_are_listed_by_name_whichever_began_first(repo, workflows):
    pr = await repo.open_pr({"src/add.cu": "int x;\n"})
    for workflow in workflows:
        await pr.run_ci({"build": "cancelled"}, workflow, event="workflow_dispatch")
    assert pr.sticky.rindex("[a / build]") < pr.sticky.rindex("[b / build]")
