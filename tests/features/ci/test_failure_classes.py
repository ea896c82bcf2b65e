import pytest

from bot.config.ci_section import CiConfig
from bot.detect.catalogue import load_catalogue
from bot.features.ci.rules.classify import FailuresElsewhere, Sighting, classify
from bot.features.ci.rules.identity import identity
from bot.features.ci.rules.logs import read_log
from bot.features.ci.rules.patterns import load_patterns
from bot.model.ci import FailureClass, Job, Outcome
from tests.support.ci_logs import failing, step

LOST = "##[error]The runner has received a shutdown signal."


def job(name="test"):
    return Job(name, name, Outcome.FAILED, "https://ci.test/job")


def findings(log):
    return read_log([log.encode()], load_patterns())


def verdict(log, *, trunk=(), flakes=(), name="test", **config):
    def seen(logs):
        return [Sighting(findings(each), f"https://ci.test/{place}", "a" * 40) for place, each in enumerate(logs)]

    evidence = FailuresElsewhere(seen(trunk), seen(flakes))
    return classify(job(name), findings(log), evidence, CiConfig(**config), "https://ci.test/config")


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("cuda / test (default, 3, 4, linux.g5.4xlarge)", "cuda / test (default, 1, 5, lf.linux.g6)", True),
        ("test (default, 1, 2, runner, unstable)", "test (default, 2, 2, runner)", True),
        ("Test rocblas (shard 1 of 4)", "Test rocblas (shard 4 of 4)", True),
        ("test 1/3", "test 2/3", True),
        ("test (default, 1, 2, runner)", "test (distributed, 1, 2, runner)", False),
        ("test (default, 1, 2, linux.rocm.gpu)", "test (default, 1, 2, linux.cuda.gpu)", False),
        ("build (3.11, 12.4)", "build (3.11, 12.6)", False),
        ("build (ubuntu-22.04)", "build (windows-2022)", False),
        ("test (gfx942)", "test (gfx1100)", False),
    ],
)
def test_the_same_job_ignores_only_shard_and_runner(one, other, same):
    catalogue = load_catalogue()
    assert (identity(job(one), catalogue) == identity(job(other), catalogue)) is same


def test_tests_may_be_spread_over_trunks_shards():
    failure = verdict(failing("test_a", "test_b", "test_c"), trunk=[failing("test_a"), failing("test_b", "test_c")])
    assert (failure.kind, failure.evidence_url, failure.more) == (FailureClass.BROKEN_TRUNK, "https://ci.test/1", 2)


def test_one_known_and_one_new_test_names_the_new_one():
    failure = verdict(failing("test_a", "test_b"), trunk=[failing("test_a")], flaky=[{"matches": "test_a"}])
    assert (failure.kind, failure.detail) == (FailureClass.NEW, "test_ops.py::test_b")


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (step(), step()),
        (step("Segmentation fault"), step("Segmentation fault")),
        (step("RuntimeError: CUDA out of memory"), step("RuntimeError: CUDA out of memory")),
        (step("a.c:1:1: error: old", "a.c:2:1: error: new"), step("a.c:1:1: error: old")),
        (step("FAILED test_ops.py::test_a", "Segmentation fault"), failing("test_a")),
        (step("FAILED test_ops.py::test_a", "=== 2 failed in 1.0s ==="), failing("test_a")),
        (failing("test_a") + step(command="./lint"), failing("test_a")),
        (step("FAILED test_ops.py::test_b - OSError: x"), step("FAILED test_ops.py::test_a - OSError: x")),
    ],
    ids=["exit code", "signal", "memory", "more errors", "also crashes", "partial", "another step", "another test"],
)
def test_what_is_not_shown_to_be_the_same_is_new(ours, theirs):
    assert verdict(ours, trunk=[theirs], flakes=[theirs]).kind is FailureClass.NEW


def test_the_same_error_on_another_line_is_broken_trunk():
    assert verdict(step("a.c:9:1: error: old"), trunk=[step("a.c:1:1: error: old")]).kind is FailureClass.BROKEN_TRUNK


def test_broken_and_flaky_tests_together_are_flaky():
    failure = verdict(failing("test_a", "test_b"), trunk=[failing("test_a")], flakes=[failing("test_b")])
    assert failure.kind is FailureClass.FLAKY


@pytest.mark.parametrize(
    ("log", "rule", "flaky"),
    [
        (failing("test_a"), {"matches": "test_a"}, True),
        (failing("test_a"), {"matches": "assert False"}, True),
        (failing("test_a"), {"matches": "test_a", "jobs": "rocm*"}, False),
        (step("CUDA out of memory"), {"matches": "out of memory"}, True),
        (step(), {"matches": ".*"}, False),
        ("", {"matches": ".*"}, False),
    ],
)
def test_configured_rules(log, rule, flaky):
    assert verdict(log, flaky=[rule]).kind is (FailureClass.FLAKY if flaky else FailureClass.NEW)


def test_a_lost_runner_does_not_excuse_a_test_that_had_failed():
    assert verdict(step(LOST, failed=False)).kind is FailureClass.INFRASTRUCTURE
    assert verdict(step("FAILED test_ops.py::test_a", LOST, failed=False)).kind is FailureClass.NEW
