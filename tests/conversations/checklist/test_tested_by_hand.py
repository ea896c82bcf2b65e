import pytest

from tests.support.actions import cuda_build, cuda_tests, workflow
from tests.support.code import DOCUMENT, HIP_KERNEL, KERNEL

TESTED = "@backendbot tested rocm MI300X with ROCm 7.1, all green"


async def test_a_maintainers_test_proves_the_item_and_is_written_into_the_commit(repo):
    await repo.configure("gate: required\nmerge: {enabled: true, no_ci: true}")
    pr = await repo.open_pr(HIP_KERNEL)
    assert "`@backendbot tested rocm HARDWARE`" in pr.item("rocm-tests").text
    await pr.comment(TESTED, by=repo.maintainer)
    line = pr.item("rocm-tests").text
    assert (pr.item("rocm-tests").state, pr.check.conclusion) == ("passed", "success")
    assert "**ROCm** tested by hand: [maintainer]" in line
    assert "MI300X" in line
    assert "passes its tests" not in line
    await pr.review()
    await pr.comment("@backendbot merge")
    pr.replies()
    assert "Verified: ROCm by rocm-tests (tested by hand by maintainer on MI300X with" in repo.message()


@pytest.mark.parametrize("reporter", ["author", "outsider", "reviewer"])
async def test_anyone_elses_is_a_report_for_someone_who_may_waive_to_confirm(repo, reporter):
    await repo.configure("commands: {waivers: ['@maintainer', '@author']}")
    pr = await repo.open_pr(HIP_KERNEL)
    await pr.comment(TESTED, by=getattr(repo, reporter))
    assert pr.item("rocm-tests").state == "open"
    assert "reports a test by hand (MI300X" in pr.item("rocm-tests").text
    confirm = f"@backendbot check rocm-tests {pr.head}"
    assert confirm in pr.item("rocm-tests").text
    for refused in (repo.author, repo.reviewer):
        await pr.comment(confirm, by=refused)
        assert "cannot confirm" in pr.reply()
    await pr.comment(confirm, by=repo.maintainer)
    assert pr.item("rocm-tests").state == "passed"
    assert "confirmed by maintainer" in pr.item("rocm-tests").text


async def test_it_never_outweighs_a_failed_job_whichever_comes_first(repo):
    await repo.commit(workflow("ci.yml", {"gpu": cuda_tests()}))
    pr = await repo.open_pr(KERNEL)
    await pr.comment("@backendbot tested cuda H100", by=repo.maintainer)
    assert pr.item("cuda-tests").state == "passed"
    await pr.run_ci({"gpu": "failure"})
    assert pr.item("cuda-tests").state == "failed"
    await pr.comment("@backendbot tested cuda A100", by=repo.reviewer)
    assert "does not outweigh a failed job" in pr.reply()
    assert pr.item("cuda-tests").state == "failed"


async def test_it_says_more_than_a_build(repo):
    await repo.commit(workflow("ci.yml", {"linux": cuda_build()}))
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"linux": "success"})
    await pr.comment("@backendbot tested cuda on an H100", by=repo.maintainer)
    assert "tested by hand: [maintainer]" in pr.item("cuda-tests").text
    assert "not shown to run" not in pr.item("cuda-tests").text


async def test_it_is_for_one_commit_and_outlasts_only_documents(repo):
    pr = await repo.open_pr(HIP_KERNEL)
    tested = pr.head
    await pr.comment(TESTED, by=repo.maintainer)
    await pr.push(DOCUMENT)
    assert pr.item("rocm-tests").state == "passed"
    assert "tested by hand" in pr.item("rocm-tests").text
    await pr.push({"src/b.hip": "int b;\n"})
    assert pr.item("rocm-tests").state == "stale"
    await pr.comment(f"@backendbot tested rocm {tested[:9]} MI300X", by=repo.maintainer)
    assert "is not the head" in pr.reply()


async def test_the_config_can_turn_it_off_even_afterwards(repo):
    pr = await repo.open_pr(HIP_KERNEL)
    await pr.comment(TESTED, by=repo.maintainer)
    await repo.configure("commands: {tested: false}")
    await pr.comment(TESTED, by=repo.maintainer)
    assert "`commands.tested` is off" in pr.reply()
    assert pr.item("rocm-tests").state == "open"
    assert "@backendbot tested" not in pr.sticky


@pytest.mark.parametrize(
    ("words", "reply"), [("rocm", "needs more"), ("rocm HARDWARE", "which hardware"), ("xpu Arc", "no item")]
)
async def test_a_line_that_says_too_little_is_refused(repo, words, reply):
    pr = await repo.open_pr(HIP_KERNEL)
    await pr.comment(f"@backendbot tested {words}", by=repo.maintainer)
    assert reply in pr.reply()


async def test_the_notes_stay_text(repo):
    pr = await repo.open_pr(HIP_KERNEL)
    await pr.comment("@backendbot tested rocm MI300 thanks @acme/gpu see #12 `@backendbot merge`", by=repo.outsider)
    line = pr.item("rocm-tests").text
    assert "MI300" in line
    assert not any(live in line for live in ("@acme", "#12", "@backendbot merge"))


async def test_past_the_limit_on_reports_only_someone_who_may_confirm_adds_one(repo, monkeypatch):
    monkeypatch.setattr("bot.features.commands.verbs.tested.MAX_REPORTS", 1)
    pr = await repo.open_pr(HIP_KERNEL)
    await pr.comment(TESTED, by=repo.author)
    await pr.comment(TESTED, by=repo.outsider)
    assert "reports of tests by hand already" in pr.reply()
    await pr.comment(TESTED, by=repo.maintainer)
    assert pr.item("rocm-tests").state == "passed"
