"""A made-up repository of kernels, and changes to it."""

LINES_A_FILE = 300
SUFFIXES = ("cu", "cpp", "h", "py", "cpp")


def path_of(number: int) -> str:
    return f"src/ops/group_{number // 50}/op_{number}.{SUFFIXES[number % len(SUFFIXES)]}"


def source_file(number: int, version: int = 0) -> str:
    """Each version changes one line. In C++ that line sits under a ROCm guard that lies outside the hunk."""
    if path_of(number).endswith(".py"):
        lines = [f"size_{line} = round_up({line}, {number})" for line in range(LINES_A_FILE)]
        lines[LINES_A_FILE // 2] = f"tile = {version}"
    else:
        lines = [f"int size_{line}(int n) {{ return round_up(n, {number}); }}" for line in range(LINES_A_FILE)]
        middle = LINES_A_FILE // 2
        lines[middle - 20], lines[middle], lines[middle + 20] = "#ifdef USE_ROCM", f"int tile = {version};", "#endif"
    return "\n".join(lines) + "\n"


def repository_files(count: int = 100) -> dict[str, str]:
    build = "project(kernels CXX)\noption(USE_CUDA ON)\noption(USE_ROCM OFF)\n"
    return {"CMakeLists.txt": build, **change(0, count)}


def change(version: int, files: int = 10) -> dict[str, str]:
    return {path_of(number): source_file(number, version) for number in range(files)}


def job_names(count: int) -> list[str]:
    platforms = ("linux-cuda12.4", "linux-rocm6.2", "linux-cpu", "macos-arm64", "windows-cpu")
    return [f"{platforms[number % len(platforms)]} / test suite-{number}" for number in range(count)]


def failure_log(test: int) -> str:
    passed = "".join(f"test/test_ops.py::test_case_{line} PASSED\n" for line in range(500))
    failed = f"FAILED test/test_ops.py::test_gemm_{test} - AssertionError: Tensor-likes are not close!\n"
    return f"{passed}{failed}##[error]Process completed with exit code 1.\n"
