"""Logs as long jobs print them: with noise from tests that pass, retries, and more than one thing wrong."""

import pytest

from bot.config.ci_section import CiConfig, LogPattern
from bot.features.ci.rules.classify import FailuresElsewhere, Sighting, classify
from bot.features.ci.rules.logs import read_log
from bot.features.ci.rules.patterns import load_patterns
from bot.model.ci import FailureClass, Job, Outcome
from tests.support.ci_logs import failing, step

JOB = Job("test", "test", Outcome.FAILED, "https://ci.test/job")
LOST = "##[error]The runner has received a shutdown signal."
KNOWN = "FAILED test_ops.py::test_known - assert False"
BUILDING = [f"[{number}/900] Building CXX object src/CMakeFiles/ops.dir/op_{number}.cpp.o" for number in range(900)]


def read(log, *custom):
    return read_log([log.encode()], load_patterns(custom))


def verdict(log, trunk=None, *custom):
    seen = [Sighting(read(trunk), "https://ci.test/trunk", "a" * 40)] if trunk else []
    return classify(JOB, read(log, *custom), FailuresElsewhere(seen), CiConfig(), "")


def run_test_py(*, broken, retried=(), file="test_ops", shard="1/3"):
    lines = [f"Running {file} {shard} ... [2026-01-05 10:00:00.000000]"]
    for name in (*retried, *broken):
        test = f"{file}.py::TestCUDA::{name}"
        attempt = [
            f"{test} ('RERUN', {{'yellow': True}}) [0.0132s] [  4%]",
            f"{test} FAILED [0.0119s] [  4%]",
            "AssertionError: Tensor-likes are not close!",
            f"FAILED [0.0119s] {test} - AssertionError: Tensor-likes are not close!",
            "=============== 1 failed, 212 passed, 31 skipped, 2 rerun in 41.02s ===============",
            "Got exit code 1",
            "Retrying single test...",
        ]
        passing = [f"{test} PASSED [0.0101s] [100%]", "Test succeeded in new process, continuing with the rest"]
        lines += attempt + (passing if name in retried else [*attempt, f"FAILED CONSISTENTLY: test/{test}"])
    if retried:
        listed = [f"test/{file}.py::TestCUDA::{name}" for name in retried]
        lines.append(f"The following tests failed and then succeeded when run in a new process{listed}")
    return [*lines, f"{file} {shard} failed!", f"RuntimeError: {file} {shard} failed!"]


@pytest.mark.parametrize(
    "noise",
    [
        ["ValueError: bad shape", "test_ops.py::test_rejects PASSED [ 10%]"],
        ["[ RUN      ] Gpu.BadLaunch", "CUDA error: invalid configuration argument", "[       OK ] Gpu.BadLaunch"],
        ["probe.c:1:10: fatal error: numa.h: No such file or directory", "-- Configuring done (3.1s)"],
        ["ModuleNotFoundError: No module named 'triton'", *BUILDING],
        ["test_ops.py::test_message[CUDA error: invalid device] PASSED [ 10%]"],
        ["test_ops.py::test_peer SKIPPED (HIP error: peer access is not supported) [ 11%]"],
        ["[gw2] [ 12%] PASSED test_ops.py::test_message[a.c:1:1: error: x]"],
        ["test_ops.py::test_logs ERROR:root:as expected", "PASSED"],
        ["=== warnings summary ===", "test_ops.py::test_message[CUDA error: invalid device]"],
        ["RuntimeError: Error compiling objects for extension"],
    ],
    ids=lambda lines: lines[0][:40],
)
def test_noise_that_trunk_prints_too_excuses_nothing(noise):
    ours, theirs = (step(*noise, f"golden file {name} differs") for name in ("mine.txt", "other.txt"))
    assert verdict(ours, theirs).kind is FailureClass.NEW


def test_the_line_shown_is_not_one_that_the_job_got_past():
    noise = ["CUDA error: invalid argument", "test_bad_launch (t.Gpu.test_bad_launch) ... ok", "OK"]
    assert read(step(*noise, "ImportError: no name 'cosh'")).headline == "ImportError: no name 'cosh'"
    assert read(step(*noise, "error: wheel is too large")).headline == "error: wheel is too large"


def test_a_parallel_build_still_names_its_error_and_matches_trunk():
    def build(folder, finishing):
        error = f'{folder}/src/add.cu(31): error: identifier "half2" is undefined'
        warning = f"{folder}/src/error.h:3:9: warning: unused variable 'error' [-Wunused-variable]"
        return step(warning, "FAILED: src/add.cu.o", error, *finishing, "ninja: build stopped: subcommand failed.")

    failure = verdict(build("/work/1", BUILDING), build("/work/2", BUILDING[:3]))
    assert failure.kind is FailureClass.BROKEN_TRUNK and "half2" in failure.detail


@pytest.mark.parametrize(
    "more",
    [
        ["=== 1 failed, 9 passed in 3.1s ===", "Traceback (most recent call last):", "ImportError: no name 'cosh'"],
        ["=== 1 failed, 9 passed, 2 errors in 3.1s ==="],
        ["FAILED (failures=1, errors=1, skipped=3)"],
        ["[  FAILED  ] Gemm: SetUpTestSuite or TearDownTestSuite"],
        ["test_nn 2/2 failed! Received signal: SIGSEGV"],
        ["FAILED CONSISTENTLY: test/test_ops.py::test_known_too"],
    ],
    ids=lambda lines: lines[-1][:40],
)
def test_a_known_test_does_not_cover_what_else_failed_in_its_step(more):
    assert verdict(step(KNOWN, *more), step(KNOWN)).kind is FailureClass.NEW


def test_a_bare_exit_code_beside_a_known_test_is_not_shown_to_be_the_same():
    log = failing("test_known") + step("a.py is not formatted", command="./lint")
    assert verdict(log, log).kind is FailureClass.NEW


def test_a_reporting_step_that_says_the_same_on_trunk_is():
    log = failing("test_known") + step("##[error]Failed tests were found", command="acme/report@v1", failed=False)
    assert verdict(log, log).kind is FailureClass.BROKEN_TRUNK


def test_what_a_step_that_passed_printed_is_never_evidence():
    tolerated = step(KNOWN, failed=False)
    assert verdict(step(KNOWN), tolerated + step(command="./upload")).kind is FailureClass.NEW
    cut_off = tolerated + step("collecting ...", command="./gpu-tests", failed=False)
    assert verdict(cut_off, step(KNOWN)).kind is FailureClass.NEW


def test_long_names_and_errors_that_differ_only_at_the_end():
    for line in ("FAILED test_ops.py::test_a[" + "x" * 400 + "{}]", "a.cc:1:1: error: " + "T<" * 200 + "{}"):
        assert verdict(step(line.format("new")), step(line.format("old"))).kind is FailureClass.NEW


def test_run_test_py_names_the_test_that_failed_every_time():
    ours = step(*run_test_py(broken=["test_cosh"], retried=["test_cos"]))
    assert list(read(ours).tests) == ["test_ops.py::TestCUDA::test_cosh"]
    assert verdict(ours, step(*run_test_py(broken=["test_cosh"], shard="2/5"))).kind is FailureClass.BROKEN_TRUNK


def test_a_test_that_passed_on_trunks_retry_is_not_broken_there():
    trunk = step(*run_test_py(broken=["test_sinh"], retried=["test_cosh"]))
    assert verdict(step(*run_test_py(broken=["test_cosh"])), trunk).kind is FailureClass.NEW


def test_ctest_repeats_until_a_test_passes():
    log = step(
        "1/2 Test #1: racy .............................***Failed    0.01 sec",
        "    Test #1: racy .............................   Passed    0.01 sec",
        "2/2 Test #2: broken ...........................***Failed    0.01 sec",
        "    Test #2: broken ...........................***Failed    0.01 sec",
        "50% tests passed, 1 tests failed out of 2",
    )
    assert (list(read(log).tests), read(log).partial) == (["broken"], False)


def test_each_subtest_is_a_failure_of_its_own():
    def subtests(*sizes):
        lines = [f"SUBFAILED(n={size}, m=1) test_ops.py::T::test_a - AssertionError" for size in sizes]
        return step(*lines, f"{len(sizes)} failed, 7 passed, 2 subtests passed in 0.08s")

    assert verdict(subtests(1, 2), subtests(1, 2)).kind is FailureClass.BROKEN_TRUNK
    assert verdict(subtests(3), subtests(1)).kind is FailureClass.NEW


def test_a_progress_line_of_a_test_with_parameters():
    assert list(read(step("test_ops.py::test_a[1] FAILED [ 50%]")).tests) == ["test_ops.py::test_a[1]"]


def test_xdist_with_a_worker_that_crashed():
    log = step(
        "[gw0] [ 10%] PASSED test_ops.py::test_error_message ",
        "[gw1] [ 20%] RERUN test_ops.py::test_racy ",
        "[gw1] [ 20%] PASSED test_ops.py::test_racy ",
        "[gw2] node down: Not properly terminated",
        "[gw2] [ 30%] FAILED test_ops.py::test_big[a b-1] ",
        "FAILED test_ops.py::test_big[a b-1] - worker 'gw2' crashed while running 'test_ops.py::test_big[a b-1]'",
        "====== 1 failed, 2 passed, 1 rerun in 65.20s (0:01:05) ======",
    )
    assert (list(read(log).tests), read(log).partial) == (["test_ops.py::test_big[a b-1]"], False)


@pytest.mark.parametrize("before", [step(command="./lint"), step("Segmentation fault (core dumped)")])
def test_a_lost_runner_does_not_excuse_a_step_that_had_failed(before):
    assert verdict(before + step(LOST, command="./upload", failed=False)).kind is FailureClass.NEW


def test_a_repositorys_infrastructure_pattern_counts_only_in_the_step_that_failed():
    pattern, outage = LogPattern(kind="infrastructure", regex="Connection reset"), "Connection reset by peer"
    assert verdict(step(outage), None, pattern).kind is FailureClass.INFRASTRUCTURE
    assert verdict(step(outage, failed=False) + step(command="./lint"), None, pattern).kind is FailureClass.NEW
