import pytest

from bot.sandbox import Rename
from tests.support.code import DOCUMENT, HIP_KERNEL, KERNEL, skipping

RESTARTS_ON_LABEL = """\
on: {pull_request: {types: [opened, synchronize, labeled]}}
concurrency: {group: "${{ github.ref }}", cancel-in-progress: true}
jobs: {build: {runs-on: x, steps: [{run: make}]}}
"""


def label_writes(world):
    return [request for request in world.writes if "/issues/" in request.path and "/labels" in request.path]


async def test_labels_are_created_and_added_in_one_call(world, repo):
    pr = await repo.open_pr(KERNEL | {"src/metal/add.metal": "kernel void add() {}\n"})
    assert pr.labels == {"backend: cuda", "backend: mps"}
    assert [request.method for request in label_writes(world)] == ["POST"]
    assert repo.labels["backend: cuda"].description == "Affects the CUDA backend"
    assert repo.labels["backend: cuda"].color != repo.labels["backend: mps"].color


async def test_the_label_and_the_comment_go_when_the_change_goes(repo):
    pr = await repo.open_pr(KERNEL | DOCUMENT)
    await pr.push({"src/add.cu": None})
    assert (pr.labels, pr.sticky, pr.check.conclusion) == (set(), None, "success")
    await pr.push(KERNEL)
    assert pr.labels == {"backend: cuda"}


async def test_a_persons_label_stays_and_raises_its_backend(repo):
    pr = await repo.open_pr(DOCUMENT)
    await pr.add_label("backend: rocm", by=repo.maintainer)
    await pr.push({"docs/more.md": "More.\n"})
    assert pr.labels == {"backend: rocm"}
    assert pr.item("rocm-tests").state == "open"


async def test_a_label_added_while_the_bot_works_is_kept(world, repo):
    async def add_urgent():
        await repo.pull(1).add_label("urgent", by=repo.maintainer)

    world.faults.before("POST */issues/1/labels", add_urgent)
    pr = await repo.open_pr(KERNEL)
    assert pr.labels == {"backend: cuda", "urgent"}


async def test_a_persons_removal_holds_until_a_person_adds_it_again(repo):
    pr = await repo.open_pr(KERNEL | DOCUMENT)
    await pr.remove_label("backend: cuda", by=repo.maintainer)
    await pr.push({"src/add.cu": "__global__ void add() {}\n"}, force=True)
    assert pr.labels == set()
    assert pr.item("cuda-tests").required
    await pr.add_label("backend: cuda", by=repo.maintainer)
    await pr.push({"src/add.cu": None})
    assert pr.labels == {"backend: cuda"}


async def test_removing_a_label_dismisses_a_mere_mention(repo):
    pr = await repo.open_pr({"src/util.py": "x = 1\n"}, title="Tidy up before the ROCm work")
    assert not pr.item("rocm-tests").required
    await pr.remove_label("backend: rocm", by=repo.maintainer)
    assert pr.items == {}


async def test_only_as_many_labels_as_fit_are_sent(world, repo):
    repo.create_label("backend: cuda")
    crowd = [f"a{number}" for number in range(99)]
    for number in range(120):
        repo.create_label(f"a{number}")
    pr = await repo.open_pr(KERNEL | {"src/metal/add.metal": "kernel void add() {}\n"}, labels=crowd)
    assert pr.labels == {*crowd, "backend: cuda"}
    assert "No room for `backend: mps`" in pr.sticky
    assert not [request for request in world.writes if request.path.endswith("widgets/labels")]


async def test_an_archived_label_is_left_out(repo):
    repo.create_label("backend: cuda", archived=True)
    pr = await repo.open_pr(KERNEL)
    assert pr.labels == set()
    assert "cuda-tests" in pr.items


async def test_a_diff_cut_short_is_reported_and_removes_no_label(repo):
    await repo.configure("gate: required\nbuiltin_items: false")
    pr = await repo.open_pr(KERNEL)
    await pr.push({f"docs/{number}.md": "x\n" for number in range(3000)})
    assert pr.labels == {"backend: cuda"}
    assert "incomplete: GitHub listed 3,000 of 3,001 files" in pr.sticky
    assert pr.check.conclusion == "action_required"


async def test_a_diff_that_github_refuses_is_incomplete(world, repo):
    pr = await repo.open_pr(KERNEL)
    world.faults.fail("GET */files", status=422, times=None)
    await pr.push({"src/add.cu": None, **DOCUMENT})
    assert pr.labels == {"backend: cuda"}
    assert "incomplete" in pr.sticky
    assert pr.check.conclusion == "neutral"


async def test_renames_count_once_and_match_on_both_names(repo):
    files = {f"notes/{number}.md": f"note {number}\n" for number in range(1600)}
    await repo.commit(files | {"aten/cuda/x.cpp": "int x;\n"})
    moves = {f"moved/{path}": Rename(path) for path in files}
    pr = await repo.open_pr(moves | {"misc/x.cpp": Rename("aten/cuda/x.cpp")})
    assert pr.labels == {"backend: cuda"}
    assert "incomplete" not in pr.sticky


async def test_a_kernel_after_2499_documents_costs_under_45_requests(world, repo):
    pr = await repo.open_pr({f"docs/{number}.md": "x\n" for number in range(2499)} | KERNEL)
    assert pr.labels == {"backend: cuda"}
    assert len(world.requests) < 45


async def test_a_bad_rebase_holds_labels_until_the_next_push(repo):
    await repo.configure("max_commits: 2")
    pr = await repo.open_pr(KERNEL)
    good = await pr.push(DOCUMENT)
    await pr.push(HIP_KERNEL)
    assert pr.labels == {"backend: cuda"}
    assert pr.sticky.count("rebase gone wrong") == 1
    await pr.reset(good)
    await pr.push(HIP_KERNEL, force=True)
    assert pr.labels == {"backend: cuda", "backend: rocm"}
    assert "rebase" not in pr.sticky


@pytest.mark.parametrize("title", ["Fix ProcMesh", "Faster dumps"])
async def test_a_word_inside_a_word_earns_no_label(repo, title):
    pr = await repo.open_pr({"src/util.py": "x = 1\n"}, title=title)
    assert (pr.labels, pr.sticky) == (set(), None)


async def test_a_configured_name_with_a_slash_is_added_and_removed(repo):
    await repo.configure('backends: {cuda: {label: "module: gpu/cuda 100%"}}')
    pr = await repo.open_pr(KERNEL | DOCUMENT)
    assert pr.labels == {"module: gpu/cuda 100%"}
    await pr.push({"src/add.cu": None})
    assert pr.labels == set()


async def test_a_renamed_label_replaces_the_old_one(repo):
    await repo.configure("backends: {cuda: {label: gpu}}")
    pr = await repo.open_pr(KERNEL)
    await repo.configure("backends: {cuda: {label: nvidia}}")
    await pr.push(DOCUMENT)
    assert pr.labels == {"nvidia"}


async def test_architectures_get_labels_only_when_mapped(repo):
    await repo.commit(skipping())
    pr = await repo.open_pr(skipping("gfx942"))
    assert pr.labels == {"backend: rocm"}
    await repo.configure("arch_labels: {gfx942: gfx94x}")
    await pr.push(DOCUMENT)
    assert pr.labels == {"backend: rocm", "gfx94x"}


async def test_a_label_that_starts_ci_waits_for_a_draft_to_be_ready(repo):
    await repo.configure("arch_labels: {gfx942: gfx94x}")
    pr = await repo.open_pr(skipping("gfx942"), draft=True)
    assert pr.labels == {"backend: rocm"}
    assert "until this is ready for review" in pr.sticky
    await pr.ready()
    assert pr.labels == {"backend: rocm", "gfx94x"}


async def test_where_labels_restart_ci_they_change_only_just_after_a_push(world, repo):
    await repo.commit({".github/workflows/ci.yml": RESTARTS_ON_LABEL})
    pr = await repo.open_pr(KERNEL)
    assert pr.labels == {"backend: cuda"}
    await world.advance(61)
    await pr.edit(title="Also for Vulkan")
    assert pr.labels == {"backend: cuda"}
    assert "waits for the next push: add `backend: vulkan`" in pr.sticky
    await pr.push(DOCUMENT)
    assert pr.labels == {"backend: cuda", "backend: vulkan"}
    assert "next push" not in pr.sticky


async def test_elsewhere_a_late_label_is_added_at_once(world, repo):
    await repo.commit({".github/workflows/ci.yml": RESTARTS_ON_LABEL.replace(", labeled", "")})
    pr = await repo.open_pr(KERNEL)
    await world.advance(61)
    await pr.edit(title="Also for Vulkan")
    assert pr.labels == {"backend: cuda", "backend: vulkan"}


async def test_labeler_rules_apply_only_when_turned_on(repo):
    await repo.commit({".github/labeler.yml": "kernels:\n- changed-files:\n  - any-glob-to-any-file: 'src/**'\n"})
    pr = await repo.open_pr(KERNEL | DOCUMENT)
    assert "kernels" not in pr.labels
    await repo.configure("labeler: true")
    await pr.push({"docs/more.md": "More.\n"})
    assert "kernels" in pr.labels
    await pr.push({"src/add.cu": None})
    assert pr.labels == set()


async def test_labels_can_be_turned_off(world, repo):
    await repo.configure("labels: false")
    pr = await repo.open_pr(KERNEL)
    assert not label_writes(world)
    assert "cuda-tests" in pr.items


async def test_a_small_lint_that_restarts_on_labels_holds_no_label_back(world, repo):
    lint = RESTARTS_ON_LABEL.replace("build:", "title:").replace("run: make", "run: ./check_title.sh")
    await repo.commit({".github/workflows/title.yml": lint})
    pr = await repo.open_pr(KERNEL)
    await world.advance(61)
    await pr.edit(title="Also for Vulkan")
    assert pr.labels == {"backend: cuda", "backend: vulkan"}
