"""A failure is excused only when all that looks like failure in its log is in the other log too."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from bot.config.ci_section import CiConfig
from bot.features.ci.rules import signs
from bot.features.ci.rules.classify import FailuresElsewhere, Sighting, accounted_for, classify
from bot.features.ci.rules.logs import read_log
from bot.features.ci.rules.patterns import load_patterns
from bot.features.ci.rules.signatures import MAX_COMPARED
from bot.model.ci import FailureClass, Job, Outcome
from tests.support.ci_logs import step

JOB = Job("test", "test", Outcome.FAILED, "https://ci.test/job")
KNOWN = "FAILED test_fft.py::test_odd - assert False"
LONG = "x " * (MAX_COMPARED // 2)
LOST = "##[error]The runner has received a shutdown signal."


def read(*lines, **options):
    return read_log([step(*lines, **options).encode()], load_patterns())


def verdict(findings, *, trunk=(), flakes=(), rule=None):
    evidence = FailuresElsewhere(*([Sighting(each, "", "a" * 40) for each in seen] for seen in (trunk, flakes)))
    return classify(JOB, findings, evidence, CiConfig(flaky=[{"matches": rule}] if rule else []), "")


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("", "spectrum check: FAIL"),
        ("", "not ok 4 - window"),
        ("", "the output differs from golden.wav"),
        ("", "✗ resamples"),
        ("", "=== 2 checks failed ==="),
        ("FAILED", "FAILED\nFAILED"),
        ("case 3 failed", "case 2 failed"),
        ("[radix] FAILED", "[window] FAILED"),
        ("size=8 FAIL", "size=16 FAIL"),
        ("checks: 9 run, 2 failed", "checks: 9 run, 3 failed"),
        ("Failures: 0, Skipped: 1", "Failures: 1, Skipped: 1"),
        ("8/9 tests passed", "8/10 tests passed"),
        ("a.cpp:4: FAILED:\n  CHECK( ok )", "a.cpp:4: FAILED:\n  CHECK( ok )\na.cpp:9: FAILED:\n  CHECK( ok )"),
        ("OSError: busy\nRuntimeError: no worker", "TypeError: odd\nRuntimeError: no worker"),
        ("FAILED t.py::test_b - OSError: busy", "FAILED t.py::test_b - NameError: n"),
        ("", "[ RUN      ] A.B\nother suite: FAIL\n[       OK ] A.B"),
        ("", "PASSED 3, FAILED 2"),
        ("", "PASSED tests: 3, FAILED tests: 2"),
        ("", "   3 | conv2d | FAILED"),
        ("", "fft.py:3:1: F401 'os' imported but unused"),
        ("would reformat a.py", "would reformat a.py\nwould reformat b.py"),
        pytest.param("", f"{LONG} mismatch", id="late in a line"),
        pytest.param(f"error: {LONG} one", f"error: {LONG} two", id="long error"),
        pytest.param(f"FAILED t.py::test_b - {LONG} one", f"FAILED t.py::test_b - {LONG} two", id="long reason"),
    ],
)
def test_one_more_sign_of_failure_is_new(theirs, ours):
    known, found = read(KNOWN, theirs), read(KNOWN, ours)
    assert verdict(known, trunk=[known]).kind is FailureClass.BROKEN_TRUNK
    assert verdict(found, trunk=[known, known], flakes=[known]).kind is FailureClass.NEW
    assert verdict(found, rule="test_odd").kind is FailureClass.NEW


def test_another_failing_target_of_make_is_new():
    assert verdict(read(KNOWN, "make: *** [Makefile:9: docs] Error 2"), trunk=[read(KNOWN)]).kind is FailureClass.NEW


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("pytest --device cpu --shard 1", FailureClass.NEW),
        ("pytest --device cuda --shard 2", FailureClass.BROKEN_TRUNK),
    ],
)
def test_the_same_test_failing_in_another_step_is_new(command, kind):
    trunk = read(KNOWN, command="pytest --device cuda --shard 1")
    assert verdict(read(KNOWN, command=command), trunk=[trunk]).kind is kind


@pytest.mark.parametrize(("code", "kind"), [(2, FailureClass.FLAKY), (124, FailureClass.NEW), (139, FailureClass.NEW)])
def test_a_rule_for_a_test_does_not_cover_a_step_that_was_killed(code, kind):
    found = read(KNOWN, f"##[error]Process completed with exit code {code}.", failed=False)
    assert verdict(found, rule="test_odd").kind is kind


def test_the_new_sign_is_the_one_shown():
    assert verdict(read(KNOWN, "spectrum: FAIL"), trunk=[read(KNOWN)]).detail == "spectrum: FAIL"


SAME = [
    ("09:00:01 upload failed after 3.2s (pid 71)", "11:42:59 upload failed after 12s (pid 9004)"),
    (
        "E0105 09:00:01.123 71 rpc.cc:8] cannot reach 10.0.0.1:4312",
        "E0211 10:00:07.9 802 rpc.cc:9] cannot reach 10.0.3.7:99",
    ),
    ("cannot open /w/1/tmpab12cd_x/a.wav", "cannot open /home/ci/tmpzz81k2q0/a.wav"),
    ("container 3fa9c01b77de crashed", "container 90be12aa45c1 crashed"),
    ("[rank0]: mismatch of 0.031", "[rank1]: mismatch of 0.5\n[rank0]: mismatch of 0.25"),
    ("not ok 4 - window", "not ok 5 - window"),
    ("[3/9] radix FAILED (12 ms)", "[4/10] radix FAILED (7 ms)"),
    ("cases: 1 | 1 failed", "cases: 2 | 1 passed | 1 failed"),
    ("Executed 2 out of 2 tests: 1 test passes and 1 fails.", "Executed 3 out of 3 tests: 2 tests pass and 1 fails."),
    ("checks: 9 run, 3 failed", "checks: 9 run, 2 failed"),
    ("8/9 tests passed", "9/10 tests passed"),
    ("FAILED: a.cu.o\n1 error generated.", "FAILED: b.cu.o\n1 error generated.\nFAILED: c.cu.o\n1 error generated."),
    ("", "test_fft.py::test_error[invalid size] PASSED"),
    ("", "[ RUN      ] Plan.Invalid\ninvalid size, as expected\n[       OK ] Plan.Invalid (0 ms)"),
    ("", "=== PASSES ===\n___ test_b ___\nERROR root: invalid size\n=== short test summary info ==="),
    ("", "    Start 4: error\n4/4 Test #4: error ......   Passed    0.01 sec"),
    ("", "ok 9 - reports an error\ntest plan::error ... ok\n//fft:error   PASSED in 0.1s"),
    ("", "PASSED tests: 3, FAILED tests: 0\n   12 |   return flags | FAILED;"),
    ("", "new suite: 4 passed, 0 failed, 0 errors\n4/4 tests passed"),
    ("", "[3/9] Building CXX object src/error.cpp.o\nc++ -Werror -c error.cpp\nWARNING: retrying after an error"),
]


@pytest.mark.parametrize(("theirs", "ours"), SAME)
def test_what_differs_between_runs_of_one_fault_does_not_count(theirs, ours):
    assert verdict(read(KNOWN, ours), trunk=[read(KNOWN, theirs)]).kind is FailureClass.BROKEN_TRUNK


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.permutations(SAME))
def test_order_does_not_count(shuffled):
    trunk = read(KNOWN, *(theirs for theirs, _ in SAME))
    assert verdict(read(*(ours for _, ours in shuffled), KNOWN), trunk=[trunk]).kind is FailureClass.BROKEN_TRUNK


def pytest_run(*tests):
    reports = [f"_____ Fft.{name} _____\n>   check()\nE   AssertionError: peers differ" for name in tests]
    listed = [f"FAILED t.py::Fft::{name} - AssertionError" for name in tests]
    total = f"=== {len(tests)} failed in 1.0s ==="
    return ["=== FAILURES ===", *reports, "=== short test summary info ===", *listed, total]


def test_reports_may_be_spread_over_trunks_shards():
    shards = [read(*pytest_run("test_a")), read(*pytest_run("test_b"))]
    assert verdict(read(*pytest_run("test_a", "test_b")), trunk=shards).kind is FailureClass.BROKEN_TRUNK


@pytest.mark.parametrize(
    "lines",
    [
        pytest_run("test_ring"),
        ["[ RUN      ] Net.test_ring", "net.cc:4: Failure", "[  FAILED  ] Net.test_ring (1 ms)", " 1 FAILED TEST"],
        ["1/1 Test #1: test_ring ...***Failed  0.1 sec", "wrong sum", "0% tests passed, 1 tests failed out of 1"],
        ["//net:test_ring   FAILED in 2.0s", "Executed 4 out of 4 tests: 3 tests pass and 1 fails locally."],
    ],
    ids=["pytest", "GoogleTest", "CTest", "Bazel"],
)
def test_a_rule_for_a_test_covers_its_report_and_no_more(lines):
    closing = "make: *** [Makefile:2: test] Error 1"
    assert verdict(read(*lines, closing), rule="test_ring").kind is FailureClass.FLAKY
    assert verdict(read(*lines, "cannot write docs", closing), rule="test_ring").kind is FailureClass.NEW


def test_a_lost_runner_does_not_excuse_an_unknown_tools_failure():
    assert verdict(read("spectrum: FAIL", LOST, failed=False)).kind is FailureClass.NEW


@pytest.mark.parametrize(("limit", "line"), [("MAX_SIGNS", "wrong size_{}"), ("MAX_SPELLINGS", "wrong size {}")])
def test_more_signs_than_are_kept_excuse_nothing(monkeypatch, limit, line):
    monkeypatch.setattr(signs, limit, 10)
    found = read(KNOWN, *map(line.format, range(12)))
    assert found.partial and verdict(found, trunk=[found], rule=".").kind is FailureClass.NEW


def test_a_line_too_long_to_compare_excuses_nothing():
    found = read(KNOWN, "error: " + "x " * 17_000)
    assert verdict(found, trunk=[found]).kind is FailureClass.NEW


def test_findings_of_an_older_format_neither_excuse_nor_are_excused():
    new = read(KNOWN)
    old = replace(new, signs=(), format=0)
    assert verdict(old, trunk=[new], rule="test_odd").kind is FailureClass.NEW
    assert verdict(new, trunk=[old], flakes=[old]).kind is FailureClass.NEW
    assert accounted_for(old, [Sighting(old, "", "")]) is None
