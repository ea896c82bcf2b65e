import re

import pytest
from typer.testing import CliRunner

from bot.cli import app
from bot.config.load import CONFIG_PATH, parse_config
from bot.config.model import Config
from tests.support.local_repo import LocalRepo

KERNELS = {f"src/{name}": "int x;\n" for name in ("cuda/a.cu", "cuda/b.cu", "hip/a.hip", "hip/b.hip")}
RELEASE = ".github/workflows/release.yml"


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def local(tmp_path):
    repo = LocalRepo(tmp_path / "widgets")
    repo.commit(KERNELS)
    return repo


def propose(local, files):
    """Every proposal passes check-config without a warning."""
    local.write(files)
    assert invoke("init", local.path).exit_code == 0
    checked = invoke("check-config", local.path)
    assert (checked.exit_code, checked.stderr) == (0, "")
    text = (local.path / CONFIG_PATH).read_text()
    return text, parse_config(text.encode())


def uncommented(text):
    return parse_config(re.sub(r"(?m)^  # (?=- id|  )", "  ", text).encode())


def release_with(inputs, step="make"):
    return f"on:\n  workflow_dispatch:\n    inputs: {{{inputs}}}\njobs: {{build: {{steps: [run: {step}]}}}}"


def test_it_finds_the_backends(local):
    _, config = propose(local, {})
    assert list(config.backends) == ["cuda", "rocm"]
    assert (config.gate, config.merge.enabled, config.checklist) == ("advisory", False, ())


def test_it_never_overwrites(local):
    local.write({CONFIG_PATH: "# mine"})
    result = invoke("init", local.path)
    assert (local.path / CONFIG_PATH).read_text() == "# mine"
    assert "already exists" in result.stderr
    assert "backends:" in result.stdout


def test_it_does_not_write_through_a_dangling_link(local, tmp_path):
    (local.path / ".github").mkdir()
    (local.path / CONFIG_PATH).symlink_to(tmp_path / "elsewhere")
    assert "already exists" in invoke("init", local.path).stderr
    assert not (tmp_path / "elsewhere").exists()


def test_for_a_bare_repository_it_only_prints(local, tmp_path):
    local.commit({RELEASE: release_with("")})
    local.git("clone", "--bare", ".", tmp_path / "bare")
    before = set((tmp_path / "bare").rglob("*"))
    result = invoke("init", tmp_path / "bare")
    assert parse_config(result.stdout_bytes).checklist[0].workflow == "release.yml"
    assert set((tmp_path / "bare").rglob("*")) == before


def test_a_repository_without_commits(tmp_path):
    assert propose(LocalRepo(tmp_path), {})[1] == Config()


def test_a_missing_folder_is_one_line(tmp_path):
    result = invoke("init", tmp_path / "nothing")
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)


def test_the_label_of_a_backend_that_most_commits_touch_is_off(local):
    for number in range(10):
        local.commit({"src/hip/a.hip": f"int x{number};\n"})
    _, config = propose(local, {})
    assert (config.backends["rocm"].label, config.backends["cuda"].label) == (False, None)


def test_a_backend_without_ci_or_recent_commits_gets_no_entry(local):
    for _ in range(50):
        local.git("commit", "--allow-empty", "--message", "Tidy")
    _, config = propose(local, {".github/workflows/ci.yml": "on: pull_request\njobs: {rocm: {steps: [run: make]}}"})
    assert list(config.backends) == ["rocm"]


def test_it_takes_labels_in_use_but_none_that_starts_a_workflow(local):
    text, config = propose(
        local,
        {
            ".github/ISSUE_TEMPLATE/gpu.yml": "labels: ['ciflow/rocm', 'rocm regression', 'module: rocm']",
            ".github/workflows/ci.yml": "jobs: {a: {if: github.event.label.name == 'cuda'}}",
        },
    )
    assert (config.backends["rocm"].label, config.backends["cuda"].label) == ("module: rocm", None)
    assert "ci.yml reacts to it" in text


def test_it_leaves_to_a_running_labeler_what_that_does(local):
    _, config = propose(
        local,
        {
            ".github/labeler.yml": "'module: rocm': src/hip/**",
            ".github/workflows/label.yml": "jobs: {a: {steps: [uses: actions/labeler@v4]}}",
        },
    )
    assert (config.labeler, config.backends["rocm"].label, config.backends["cuda"].label) == (False, False, None)


def test_it_leaves_to_pytorchbot_what_that_does(local):
    files = {".github/pytorch-probot.yml": "ciflow_push_tags: [ciflow/rocm-mi300, ciflow/rocm]"}
    text, config = propose(local, {**files, ".github/nitpicks.yml": ""})
    assert not (config.pytorch_probot or config.nitpicks or config.ci.summary or config.merge.enabled)
    assert (config.commands.aliases, config.checklist) == ((), ())
    assert [(item.id, item.ciflow) for item in uncommented(text).checklist] == [("rocm-tests", "rocm")]


def test_it_says_what_ci_does_and_lists_no_checks(local):
    local.commit({"ci/run.sh": "cmake -DUSE_HIP=ON . && make"})
    jobs = (
        "{a: {runs-on: [self-hosted, nvidia], steps: [run: pytest]},"
        " rocm-tests: {runs-on: ubuntu-latest, steps: [run: ci/run.sh]}}"
    )
    text, _ = propose(local, {".github/workflows/ci.yml": f"on: pull_request\njobs: {jobs}"})
    assert "CUDA: tested by ci.yml" in text
    assert "ROCm: built by ci.yml" in text
    assert uncommented(text).checklist == ()


def test_a_release_workflow_is_proposed_only_for_the_backends_that_it_builds(local):
    files = {
        RELEASE: release_with("", "make USE_VULKAN=1"),
        ".github/workflows/wheels.yml": release_with("", "make USE_CUDA=1"),
    }
    _, config = propose(local, files)
    assert {item.workflow: item.when.backends for item in config.checklist} == {
        "wheels.yml": ("cuda",),
        "release.yml": ("vulkan",),
    }


def test_a_free_text_input_takes_every_architecture_that_the_workflows_name(local):
    step = "make ARCHS=gfx900,gfx942,gfx1101 FAMILY=gfx110X"
    _, config = propose(local, {RELEASE: release_with("family: {default: gfx94x}", step)})
    assert config.checklist[0].archs == {"gfx942": "gfx94x", "gfx1101": "gfx110x", "gfx900": "gfx900"}


def test_a_release_item_turns_off_whatever_publishes(local):
    inputs = (
        "publish_to_pypi: {type: boolean, default: true}, dry_run: {type: boolean, default: false}, "
        "release_type: {type: choice, options: [nightly, dev], default: nightly}, "
        "family: {type: choice, options: [gfx900, gfx94X-dcgpu]}, python: {default: 3.10}"
    )
    text, config = propose(local, {RELEASE: release_with(inputs, "twine upload --for gfx942")})
    [item] = config.checklist
    assert item.inputs == {"publish_to_pypi": False, "dry_run": True, "release_type": "dev", "family": "{arch}"}
    assert item.archs == {"gfx900": "gfx900", "gfx942": "gfx94X-dcgpu"}
    assert "python (3.10)" in text


@pytest.mark.parametrize(
    "workflow",
    [
        release_with("", "twine upload dist"),
        release_with("release_type: {default: nightly}"),
        release_with("upload_to: {default: pypi}"),
        release_with("version: {required: true}"),
    ],
)
def test_a_release_that_may_publish_or_needs_a_value_is_only_a_comment(local, workflow):
    text, config = propose(local, {RELEASE: workflow})
    assert config.checklist == ()
    assert uncommented(text).checklist[0].workflow == "release.yml"


def test_a_backends_own_release_workflow_proves_that_backend_alone(local):
    _, config = propose(local, {f".github/workflows/release_{name}.yml": release_with("") for name in ("cuda", "rocm")})
    assert [(item.id, item.when.backends, item.workflow) for item in config.checklist] == [
        ("release", ("cuda",), "release_cuda.yml"),
        ("rocm-release", ("rocm",), "release_rocm.yml"),
    ]


def test_text_from_a_workflow_cannot_add_keys(local):
    inputs = 'note: {default: "a\\nmerge: {enabled: true}\\u2028labels: false"}'
    _, config = propose(local, {RELEASE: release_with(inputs)})
    assert (config.merge.enabled, config.labels, len(config.checklist)) == (False, True, 1)


def test_a_broken_workflow_is_passed_over_with_a_warning(local):
    local.write({RELEASE: "a: ["})
    result = invoke("init", local.path)
    assert result.exit_code == 0
    assert f"passed over {RELEASE}:1" in result.stderr


def test_it_lists_the_backends_of_the_layout(local):
    local.commit({f"backends/{name}/ops.cpp": "int ops;\n" for name in ("cuda", "nxp", "qualcomm", "transforms")})
    text, config = propose(local, {})
    assert "by the repository's layout: nxp." in text
    assert "qnn" in config.backends
