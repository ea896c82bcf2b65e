"""The three PyTorch pull requests, through to landing."""

from bot.sandbox.driver.landing import open_ghstack
from tests.scenarios import pulls
from tests.support.landing import MERGE, approve_and_test, assert_merged, assert_refused, files, outcome, subjects

CONFIG = """\
commands: {aliases: [pytorchbot]}
people: {required_label: ["release notes: *", "topic: not user facing"]}
checklist: [{id: cuda-toolkit, required: true}]
merge: {enabled: true, merge_rules: true}
"""
RULES = """\
- name: Core Reviewers
  patterns: ['*']
  approved_by: [acme/core]
  mandatory_checks_name: [EasyCLA, Lint, pull]
"""
LABEL = "topic: not user facing"


async def as_pytorch(repo):
    repo.team("core", [repo.reviewer])
    repo.create_label(LABEL)
    await repo.commit({".github/backendbot.yml": CONFIG, ".github/merge_rules.yaml": RULES})


async def run_usual_ci(pr, jobs):
    await pr.report_status("EasyCLA", "success")
    await pr.run_ci({"lintrunner": "success"}, workflow="lint.yml", name="Lint")
    await pr.run_ci(dict.fromkeys(jobs, "success"), workflow="pull.yml", name="pull")


async def test_pytorch_161166_lands_once_it_has_its_label_and_the_mi300_run_ends(repo, world):
    await as_pytorch(repo)
    pr = await pulls.pytorch_161166(repo, by=repo.contributor)
    await run_usual_ci(pr, ["linux-py3.10 / test"])
    await pr.review()
    await pr.comment("@pytorchbot merge", by=repo.contributor)
    assert_refused(pr, "`label` is open")

    run = await pr.start_ci(["linux-rocm-mi300 / test (inductor)"], workflow="rocm.yml")
    await pr.comment(f'@pytorchbot label "{LABEL}"\n@pytorchbot merge', by=repo.contributor)
    await run.finish("success")
    assert_merged(pr)
    assert "OpsValue" in files(repo)[pulls.SHAPES]
    assert repo.message() == (
        "forward fix of #152198 (#1)\n\nThat change broke the fp8 test on ROCm, on MI300.\n\n"
        f"Pull Request resolved: {pr.url}\nApproved by: {world.url}/reviewer\nVerified: ROCm by rocm-tests\n"
    )


async def test_pytorch_160499_lands_only_with_both_toolkits_on_the_force_pushed_commit(repo):
    await as_pytorch(repo)
    modern, old = "linux-cuda12.8 / test (h100)", "linux-cuda11.8 / build"
    pr = await pulls.pytorch_160499(repo, labels=[LABEL])
    await run_usual_ci(pr, [modern, old])
    await pr.review()
    reworked = {path: f"{text}void more() {{}}\n" for path, text in pulls.symmetric_memory().items()}
    await pr.push(reworked, force=True)
    await run_usual_ci(pr, [modern])
    await pr.comment(MERGE)
    assert_refused(pr, "a different diff", "`cuda-toolkit`")

    await pr.review()
    await pr.run_ci({old: "success"}, workflow="periodic.yml")
    await pr.comment(MERGE)
    assert_merged(pr)
    assert files(repo) == reworked
    assert "Verified: CUDA by cuda-tests, cuda-toolkit" in repo.message()


async def test_pytorch_55563_lands_as_a_ghstack_once_the_member_below_compiles(repo):
    await as_pytorch(repo)

    def kernel(operator, iterator):
        source = f"void {operator}_kernel_cuda({iterator}& iter) {{\n  gpu_kernel(iter);\n}}\n"
        return {f"{pulls.NATIVE}/cuda/Unary{operator.title()}Kernel.cu": source}

    operators = ("sinh", "cosh", "tanh")
    for operator in operators:
        start = await repo.commit(kernel(operator, "TensorIterator"))
    members = {f"Port {operator} to structured": kernel(operator, "TensorIteratorBase") for operator in operators}
    sinh, _, tanh = stack = await open_ghstack(repo, members)
    for pr in stack:
        await pr.add_label(LABEL, by=repo.maintainer)
        await run_usual_ci(pr, ["linux-cuda11.1 / test"])
        await pr.review()
    log = "UnarySinhKernel.cu(1): error: no instance of function matches the argument list\n"
    await sinh.run_ci({"win-cuda11.1 / build": "failure"}, logs={"win-cuda11.1 / build": log})
    await tanh.comment(MERGE)
    assert_refused(tanh, "#1: CI has 1 new failure")
    assert repo.sha() == start

    await approve_and_test(sinh, jobs={"win-cuda11.1 / build": "success"})
    await tanh.comment(MERGE)
    for pr in stack:
        assert outcome(pr).startswith("**Merged** into `main`")
        assert (pr.state, "Merged" in pr.labels) == ("closed", True)
    assert subjects(repo, since=start) == [f"{title} (#{number})" for number, title in enumerate(members, 1)]
    assert files(repo) == {path: text for changed in members.values() for path, text in changed.items()}
    assert repo.message().endswith("ghstack dependencies: #1, #2\nVerified: CUDA by cuda-tests\n")
    assert "Stack from" not in repo.message()
