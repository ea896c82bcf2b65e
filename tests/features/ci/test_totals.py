import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.features.ci.rules.totals import MAX_FAILED_STEPS, TotalsReader

LOGS = {
    "\x1b[32m==== \x1b[1m12 passed\x1b[0m, \x1b[33m3 skipped\x1b[0m, 1 warning\x1b[32m in 61.20s (0:01:01)": (12, 0, 3),
    "2 failed, 5 passed, 1 error in 0.52s": (5, 3, 0),
    "==== 40 deselected in 0.02s ====": (0, 0, 40),
    "==== no tests ran in 0.01s ====": (0, 0, 0),
    "Ran 7 tests in 0.004s\n\nOK (skipped=7)": (0, 0, 7),
    "Ran 7 tests in 0.004s\n\nOK": (7, 0, 0),
    "Ran 7 tests in 1.1s\nFAILED (failures=1, errors=1, expected failures=2)": (5, 2, 0),
    "[  PASSED  ] 0 tests.\n[  SKIPPED ] 4 tests, listed below:\n[  SKIPPED ] Add.Big": (0, 0, 4),
    "1/2 Test #1: add ....***Skipped   0.01 sec\n100% tests passed, 0 tests failed out of 2": (1, 0, 1),
    "50% tests passed, 1 tests failed out of 2": (1, 1, 0),
    "No tests were found!!!": (0, 0, 0),
    "test result: ok. 0 passed; 0 failed; 6 ignored; 0 measured; 0 filtered out; finished in 0.00s": (0, 0, 6),
    "All tests passed (31 assertions in 4 test cases)": (4, 0, 0),
    "test cases: 3 | 3 skipped": (0, 0, 3),
    "Executed 2 out of 5 tests: 4 tests pass and 1 fails locally.": (4, 1, 0),
}
NO_TOTALS = [
    "t/test_a.py::test_3 PASSED",
    "Retry 1 failed, trying again",
    'echo "3 tests failed"',
    "1 error generated.",
]


def read(chunks):
    reader = TotalsReader()
    for chunk in chunks:
        reader.feed(chunk)
    reader.finish()
    return tuple(reader.counts[kind] for kind in ("passed", "failed", "skipped")) if reader.found else None


@pytest.mark.parametrize(("log", "counts"), LOGS.items())
def test_each_tools_totals(log, counts):
    stamped = "".join(f"2026-03-02T10:00:00.0000000Z {line}\r\n" for line in log.split("\n"))
    assert read([log.encode()]) == read([stamped.encode()]) == counts


@pytest.mark.parametrize("line", NO_TOTALS)
def test_other_lines_are_no_totals(line):
    assert read([line.encode()]) is None


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(list(LOGS)), min_size=1, max_size=4), st.integers(1, 60), st.binary(max_size=40))
def test_totals_add_up_however_the_log_is_cut(logs, size, noise):
    data = b"\n".join([noise, *(log.encode() for log in logs)])
    expected = tuple(map(sum, zip(*(LOGS[log] for log in logs), strict=True)))
    assert read(data[start : start + size] for start in range(0, len(data), size)) == expected


def test_failed_steps_past_the_limit_leave_a_nameless_entry():
    reader = TotalsReader()
    reader.feed(b"##[group]Run upload\n##[error]Process completed with exit code 1.\n" * (MAX_FAILED_STEPS + 1))
    assert reader.failed_steps == ["upload"] * MAX_FAILED_STEPS + [""]
