from tests.support.actions import cuda_tests, workflow
from tests.support.code import KERNEL


async def test_plain_words_are_answered_and_never_run(repo):
    on = {"pull_request": {"paths": ["kernels/**"]}, "workflow_dispatch": None}
    await repo.commit(workflow("gpu.yml", {"gpu": cuda_tests()}, on=on))
    pr = await repo.open_pr(KERNEL)
    for words, answer in {
        "please run the CUDA tests": "`@backendbot verify cuda`",
        "verify cuda please": "`@backendbot verify cuda`",
        "need to do ROCm too": "`@backendbot require rocm`",
        "what do I need to do?": "A maintainer can comment `@backendbot verify cuda`",
        "please rebase": "I cannot do that here",
        "mrege": "not a command",
    }.items():
        comment = await pr.comment(f"@backendbot {words}", by=repo.maintainer)
        reply = pr.reply()
        assert answer in reply
        assert "@backendbot rebase" not in reply and "@backendbot merge" not in reply
        assert comment.reactions == []
    await pr.comment("@backendbot thanks!")
    assert (pr.replies(), repo.dispatches, set(pr.items)) == ([], [], {"cuda-tests"})


async def test_a_required_product_is_its_backend_on_that_architecture(repo):
    pr = await repo.open_pr(KERNEL)
    await pr.comment("@backendbot require mi300", by=repo.maintainer)
    await pr.run_ci({"rocm test (gfx90a)": "success"})
    item = pr.item("rocm-tests")
    assert (item.required, item.state) == (True, "open")
    assert "no CI job builds or tests gfx942" in item.text
    await pr.comment("@backendbot require rocm on gfx90a", by=repo.maintainer)
    assert "**ROCm** (gfx942 and gfx90a)" in pr.item("rocm-tests").text
    await pr.run_ci({"rocm test (gfx942)": "success"}, "mi300.yml")
    assert pr.item("rocm-tests").state == "passed"
