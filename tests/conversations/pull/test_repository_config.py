from tests.support.code import DOCUMENT, HIP_KERNEL, KERNEL, skipping

CONFIG = ".github/backendbot.yml"


async def test_items_are_added_on_conditions(repo):
    await repo.create_branch("release/2.5")
    await repo.configure("""
checklist:
  - {id: bench, text: "Benchmarks hold on {backend}", when: {backends: [rocm]}}
  - {id: abi, text: The ABI is unchanged, when: {paths: ["include/**", "!include/detail/**"]}, required: false}
  - {id: backport, text: It is on main already, when: {base: "release/*"}}
""")
    plain = await repo.open_pr(KERNEL | {"include/detail/a.h": "int a;\n"})
    assert set(plain.items) == {"cuda-tests"}
    every = await repo.open_pr(HIP_KERNEL | {"include/.hidden/a.h": "int a;\n"}, base="release/2.5")
    assert {name: item.required for name, item in every.items.items()} == {
        "rocm-tests": True,
        "bench": True,
        "backport": True,
        "abi": False,
    }
    assert "Benchmarks hold on ROCm" in every.item("bench").text


async def test_an_id_overrides_a_built_in_item(repo):
    await repo.configure("""
checklist:
  - {id: tests, text: "{backend} is green"}
  - {id: rocm-tests, required: false}
  - {id: release, text: "Ship {arch}"}
""")
    pr = await repo.open_pr(KERNEL | HIP_KERNEL)
    assert "CUDA is green" in pr.item("cuda-tests").text
    assert {name: item.required for name, item in pr.items.items()} == {"cuda-tests": True, "rocm-tests": False}
    await pr.push(skipping("gfx900"))
    assert "Ship gfx900" in pr.item("release").text


async def test_built_in_items_can_be_picked(repo):
    await repo.configure("builtin_items: release")
    pr = await repo.open_pr(skipping("gfx900"))
    assert set(pr.items) == {"release"}


async def test_a_repository_adds_a_backend_of_its_own(repo):
    await repo.configure("backends: {dsp: {name: Signal DSP, paths: 'dsp/**'}}")
    pr = await repo.open_pr({"dsp/fir.c": "int fir;\n"})
    assert pr.labels == {"backend: dsp"}
    assert "**Signal DSP**" in pr.item("dsp-tests").text


async def test_a_pull_request_cannot_bring_its_own_policy(repo):
    await repo.configure("gate: required")
    pr = await repo.open_pr(KERNEL | {CONFIG: "builtin_items: false\n"})
    assert pr.check.conclusion == "action_required"


async def test_a_pull_request_that_breaks_the_config_gets_the_errors(repo):
    pr = await repo.open_pr({CONFIG: "gate: required\nchecklst: []\n"})
    assert pr.check.conclusion == "failure"
    assert f"`{CONFIG}:2`" in pr.check.summary
    assert "checklist" in pr.check.summary
    await pr.push({CONFIG: "gate: required\n"})
    assert pr.check.conclusion == "success"


async def test_an_invalid_config_is_told_and_keeps_a_required_gate_shut(repo):
    await repo.configure("gate: required\nlabeler: true\nlabeler: false\n")
    pr = await repo.open_pr(DOCUMENT)
    assert f"is invalid: `{CONFIG}:3`" in pr.sticky
    assert pr.check.conclusion == "action_required"


async def test_the_organisation_supplies_the_config_where_there_is_none(world, repo):
    shared = await world.create_repo("acme/.github", files={CONFIG: "backends: {cuda: {label: shared}}"})
    pr = await repo.open_pr(KERNEL)
    assert pr.labels == {"shared"}
    await shared.configure("backends: {cuda: {label: newer}}")
    await world.advance(61)
    await pr.push(DOCUMENT)
    assert pr.labels == {"newer"}
    await repo.configure("backends: {cuda: {label: own}}")
    await pr.push({"docs/b.md": "b\n"})
    assert pr.labels == {"own"}


async def test_the_comment_can_be_turned_off(repo):
    await repo.configure("comment: false")
    pr = await repo.open_pr(KERNEL)
    assert (pr.labels, pr.sticky) == ({"backend: cuda"}, None)
    assert "**CUDA**" in pr.check.summary


async def test_a_dry_run_writes_only_a_neutral_check(world, repo):
    await repo.configure("dry_run: true\ngate: required")
    world.requests.clear()
    pr = await repo.open_pr(KERNEL)
    await pr.comment("@backendbot help")
    assert [request.path.rpartition("/")[2] for request in world.writes] == ["check-runs"]
    assert pr.check.conclusion == "neutral"
    assert "would have added `backend: cuda` and kept a comment" in pr.check.summary


async def test_nitpicks_become_suggestions(repo):
    nitpick = "- markdown: Tell @acme/kernels about <b>this</b>.\n  pathFilter: ['src/**']\n"
    await repo.commit({CONFIG: "nitpicks: true\nbuiltin_items: false", ".github/nitpicks.yml": nitpick})
    pr = await repo.open_pr(KERNEL)
    [item] = pr.items.values()
    assert not item.required
    assert "Tell @\u200bacme/kernels about &lt;b>" in item.text


async def test_a_built_in_item_raised_by_other_conditions_keeps_its_proof(repo):
    await repo.configure("checklist: [{id: rocm-tests, when: {paths: 'src/**'}}]")
    pr = await repo.open_pr({"src/util.py": "x = 1\n"})
    assert pr.item("rocm-tests").required
    assert "no CI job builds or tests ROCm" in pr.item("rocm-tests").text
