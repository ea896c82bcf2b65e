"""The line that is shown for each family of tools, and for a tool that no pattern knows."""

import pytest

from bot.features.ci.rules.logs import read_log
from bot.features.ci.rules.patterns import load_patterns
from tests.support.ci_logs import step

FAMILIES = {
    "Bazel": ("//fft:plan_test   PASSED in 0.4s\n//fft:radix_test   TIMEOUT in 60.1s", "//fft:radix_test"),
    "Catch2": ("/src/t/fft.cpp:71: FAILED:\n  CHECK( bins == 8 )\nwith expansion:", "fft.cpp:71: FAILED: CHECK( bins"),
    "doctest": ("t/fft.cpp:9: ERROR: CHECK( n == 2 ) is NOT correct!", "CHECK( n == 2 )"),
    "Boost.Test": ('fft.cpp(4): error: in "plans/odd": check n == 2 has failed', "plans/odd"),
    "Meson": (" 4/9 fft:unit / radix     FAIL     0.31s   exit status 1", "fft:unit / radix"),
    "nextest": ("        FAIL [   0.210s] gpu plans::odd", "gpu plans::odd"),
    "lit": ("Unsupported Tests (1):\n  Fft :: half.cpp\nTimed Out Tests (1):\n  Fft :: big.cpp", "Fft :: big.cpp"),
    "CTest": ("3/3 Test #3: radix ....***Failed  Error regular expression found in output. Regex=[nan", "radix"),
    "a list of files": ("FAILED:\n  t/test_plan.py (exit code 2)\ndone", "t/test_plan.py"),
    "Compute Sanitizer": ("========= Uninitialized __global__ memory read of size 4\n=========  at fft()", "at fft()"),
    "uv": ("  \u00d7 No solution found when resolving dependencies:\n  ╰─▶ Because fftlib has no wheels", "fftlib"),
    "conda": ("PackagesNotFoundError: These are not available:\n\n  - fftlib=4", "fftlib=4"),
    "apt": ("Reading state information...\nE: Unable to locate package rocfft", "locate package rocfft"),
    "Docker": (
        "docker: Error response from daemon: unknown runtime nvidia.\nSee 'docker run --help'.",
        "unknown runtime",
    ),
    "a full disk": ("tar: write a.o: no space left on device\nCMake Error: cannot copy a.o", "no space left"),
    "NVML": ("Failed to initialize NVML: Driver/library version mismatch\nNVML library version: 550", "NVML: Driver"),
    "NCCL": ("gpu3: Test NCCL failure common.cu:12 'unhandled system error'", "NCCL failure common.cu"),
    "SYCL": ("UR CUDA ERROR:\n\tValue: 700\n\tName: CUDA_ERROR_ILLEGAL_ADDRESS", "CUDA_ERROR_ILLEGAL_ADDRESS"),
    "glslang": (
        "ERROR: fft.comp:12: 'subgroupAdd' : no matching function\nERROR: 1 compilation errors.",
        "subgroupAdd",
    ),
    "a tool's own fault": ("spirv-opt: internal error: bad id\nld: a.o: undefined reference to `fft_spv'", "bad id"),
    "Apple's assert": ("Assertion failed: (queue), function run, file fft.mm, line 3.\nAbort trap: 6", "(queue)"),
    "Rust": ("thread 'gpu' (41) panicked at src/plan.rs:8:1:\nodd size\nnote: run with", "plan.rs:8:1: odd size"),
    "dash": ("./gen.sh: 4: dxc: not found\nmake: *** [Makefile:3: fft.dxil] Error 127", "dxc: not found"),
    "a message below its exception": (
        "  OSError:\n  no toolkit here\nERROR: Failed building wheel for fft",
        "no toolkit",
    ),
}


def shown(*lines, command="make test"):
    return read_log([step(*lines, command=command).encode()], load_patterns()).headline


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("prefix", ["", "#14 8.215 ", "7: ", "[rank3]: ", "(Engine pid=51) ", "09:15:02 "])
def test_names_the_cause_behind_any_prefix(family, prefix):
    log, cause = FAMILIES[family]
    headline = shown(*(prefix + line for line in log.split("\n")))
    assert cause in headline and not headline.startswith("make test")


def test_pytests_explanation_of_a_module_that_cannot_be_imported():
    assert shown("E   ImportError:", "E   libfft.so is missing") == "ImportError: libfft.so is missing"


@pytest.mark.parametrize(
    "cause",
    ["hipFFT error: no plan for size 7", "ValueError: odd size", "error: odd size", "could not open the device"],
)
def test_a_cause_is_shown_rather_than_the_abort_after_it(cause):
    assert shown(cause, "./run.sh: line 3:  812 Aborted    (core dumped) ./fft").startswith(cause)


def test_an_unknown_tool_shows_its_command_and_last_lines():
    lines = ["loading", "size 1", "size 2", "-----", "3 dB too loud", "make: *** [Makefile:2: all] Error 1"]
    assert shown(*lines, command="./listen") == "./listen: size 1 … size 2 … 3 dB too loud"


def test_an_unknown_tools_sign_of_failure_is_shown_though_more_follows():
    assert shown("unable to tune", "a", "b", "c", "bye", command="./listen") == "./listen: unable to tune … bye"


def test_long_last_lines_all_show():
    headline = shown("a" * 500, "b" * 500, "the end")
    assert len(headline) <= 300 and "bbb" in headline and headline.endswith("the end")


def test_a_list_of_tests_too_long_to_read_is_partial():
    names = [f"  t/test_number_{number}.py" for number in range(300)]
    assert read_log([step("FAILED:", *names).encode()], load_patterns()).partial
