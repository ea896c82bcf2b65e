import tomllib
import tracemalloc
from itertools import chain, repeat
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.config.ci_section import LogPattern
from bot.config.load import ConfigError, parse_config
from bot.features.ci.rules import logs
from bot.features.ci.rules.logs import read_log
from bot.features.ci.rules.patterns import load_patterns
from bot.features.ci.rules.signatures import signature
from tests.support.ci_logs import failing, step

CORPUS = Path(__file__).parents[3] / "benchmarks" / "extractor"
TUNING = tomllib.loads((CORPUS / "tuning.toml").read_text())


def read(log, *custom):
    return read_log([log if isinstance(log, bytes) else log.encode()], load_patterns(custom))


@pytest.mark.parametrize("name", TUNING)
def test_names_the_test_or_error_of_a_tools_log(name):
    shown = read((CORPUS / "tuning" / f"{name}.txt").read_bytes()).headline
    assert any(expected in shown for expected in TUNING[name]["expect"]), shown


def test_lists_every_failing_test_once():
    found = read(
        step("test_ops.py::test_a FAILED [ 50%]", "FAILED [0.2s] test_ops.py::test_a", "FAILED test_ops.py::test_b")
    )
    assert list(found.tests) == ["test_ops.py::test_a", "test_ops.py::test_b"]
    assert found.specific and not found.partial


@pytest.mark.parametrize("line", ["", "make: *** [Makefile:2: all] Error 1", "Error: something", "Segmentation fault"])
def test_a_generic_end_is_not_specific(line):
    found = read(step(line))
    assert not found.specific
    assert found.headline == (line or "Process completed with exit code 1.")


def test_the_echoed_script_and_steps_that_passed_are_not_the_failure():
    log = step("probe.c:1:1: error: no such type", failed=False) + step(
        "a.c:2:1: error: real", command="echo b.c:1: error: x"
    )
    assert read(log).errors == ("a.c: error: real",)


def test_a_compiler_that_crashes():
    died = "[blas] clang++: error: clang frontend command failed due to signal (use -v to see invocation)"
    assert read(step(died)).crashes and not read(step(died)).specific
    assert read(step("fatal error: error in backend: Cannot select: 0x563c", died)).specific


def test_a_group_that_the_script_opens_is_not_a_step():
    groups = [f"##[group]Run {name} tests\nFAILED test_ops.py::test_{name}\n##[endgroup]" for name in ("unit", "slow")]
    assert list(read(step(*groups)).tests) == ["test_ops.py::test_unit", "test_ops.py::test_slow"]


def test_tests_of_a_step_that_passed_are_shown_but_never_trusted():
    found = read(step("FAILED test_ops.py::test_a", failed=False) + step(command="./check-results"))
    assert found.headline == "test_ops.py::test_a"
    assert found.partial


def test_a_second_step_that_fails_silently_is_part_of_the_failure():
    assert read(failing("test_a") + step(command="./upload")).silent_steps == (
        "./upload: Process completed with exit code 1.",
    )


def test_fewer_names_than_the_total_is_partial():
    assert read(step("FAILED test_ops.py::test_a", "=== 2 failed, 9 passed in 0.31s ===")).partial


def test_too_many_tests_is_partial():
    found = read(failing(*(f"test_{number}" for number in range(logs.MAX_TESTS + 1))))
    assert (len(found.tests), found.partial) == (logs.MAX_TESTS, True)


@pytest.mark.parametrize("limit", ["MAX_LOG_BYTES", "MAX_MATCHING_LINES"])
def test_stops_at_its_limits_and_says_so(monkeypatch, limit):
    monkeypatch.setattr(logs, limit, 1000)
    found = read(failing("test_a") * 5000 + failing("test_late"))
    assert (list(found.tests), found.partial) == (["test_ops.py::test_a"], True)


def test_a_lost_runner_is_not_blamed_on_the_running_test():
    found = read(step("[ RUN      ] Gemm.Big", "##[error]The runner has received a shutdown signal.", failed=False))
    assert found.infrastructure and not found.specific


@pytest.mark.parametrize(
    "log",
    [
        b"\xef\xbb\xbf2026-01-05T10:00:00.0000000Z --- FAIL: TestAdd (0.0s)\r\n",
        b"\xff\x80 junk \xc3\n\x1b[31m--- FAIL: \x1b[1mTestAdd\x1b[0m\n",
        b"10%\r20%\r--- FAIL: TestAdd",
        "--- FAIL: TestAdd\r\n".encode("utf-16"),
    ],
)
def test_encodings_colours_and_line_endings(log):
    assert list(read(log).tests) == ["TestAdd"]


def test_a_repositorys_patterns_come_first():
    custom = (
        LogPattern(kind="test", regex=r"^\s*(?P<name>\w+\(.*\)): FAIL$"),
        LogPattern(kind="ignore", regex="test_expected"),
        LogPattern(regex="^PANIC"),
    )
    found = read(step("  MUL_MAT(type=q4): FAIL", "FAILED test_ops.py::test_expected", "PANIC now"), *custom)
    assert (list(found.tests), found.errors) == (["MUL_MAT(type=q4)"], ("PANIC now",))


def test_a_pattern_that_matches_everything_ends():
    assert read(step("a", "", "b"), LogPattern(regex="x*")).specific


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("/a/b/k.cu:10:3: error: no 'x'", "/c/k.cu:99:1: error: no 'x'", True),
        ("fault at 0x7f31 after 1.5 s", "fault at 0x55aa after 20 s", True),
        ("k.cu:1: error: no 'x'", "k.cu:1: error: no 'y'", False),
        ("cuda/k.cc:1: error: no 'x'", "rocm/k.cc:1: error: no 'x'", False),
        ("unsupported gfx900", "unsupported gfx906", False),
        ("undefined reference to `ccache_lookup'", "undefined reference to `ccache_insert'", False),
    ],
)
def test_signatures_drop_only_what_differs_between_runs(one, other, same):
    assert (signature(one) == signature(other)) is same


@pytest.mark.parametrize("filler", [b"test_ops.py::test_fine PASSED \xff\n", b"x" * 32])
def test_memory_is_flat(filler):
    patterns, chunk = load_patterns(), filler * 2048
    tracemalloc.start()
    found = read_log(chain(repeat(chunk, 300), [b"\n" + failing("test_last").encode()]), patterns)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.headline == "test_ops.py::test_last"
    assert peak < 300 * len(chunk) / 5


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(logs._BLOCK - 2500, logs._BLOCK + 100), st.integers(1000, 70_000))
def test_block_and_chunk_boundaries_change_nothing(padding, size):
    failure = step("[ RUN      ] Pool.Null", "CMake Error at a.cmake:3 (message):", "  Unknown family", "x" * 3000)
    log = (b"-" * 99 + b"\n") * (padding // 100) + b"." * (padding % 100) + b"\n" + failure.encode()
    assert read_log((log[at : at + size] for at in range(0, len(log), size)), load_patterns()) == read(failure)


PIECES = [
    b"\n",
    b"\r",
    b"\x1b[",
    b"\x1b]",
    b"\xff",
    b"\x00",
    b"##[error]",
    b"##[group]Run ",
    b"FAILED a.py::",
    b"[ RUN      ] ",
]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=20), max_size=20))
def test_any_bytes_give_short_single_lines(chunks):
    found = read_log(chunks, load_patterns())
    for text in (*found.tests, *found.errors, found.error):
        assert len(text) <= logs.MAX_TEXT
        assert not set(text) & set("\n\r\x1b\x00")


@pytest.mark.parametrize(("regex", "words"), [(r"\Qa+b", "do not compile together"), (r"\pL{100}", "too large")])
def test_patterns_that_cannot_be_searched_together_are_a_config_error(regex, words):
    with pytest.raises(ConfigError, match=words):
        parse_config(f"ci: {{patterns: [{{regex: '{regex}'}}]}}".encode())
