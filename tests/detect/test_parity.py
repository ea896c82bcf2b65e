import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.detect.functions import Functions
from bot.model.detection import Sibling
from tests.support.trees import analysed, before

CPU, CUDA = "native/cpu/FooKernel.cpp", "native/cuda/FooKernel.cu"
OTHER_FUNCTIONS = "".join(f"void other{n}() {{\n  work({n});\n}}\n" for n in range(50))
LONG_BODY = "  step();\n" * 20


def function(name, edit="-  out = clamp(in, low);\n+  out = clamp(in, low, high);"):
    return f"void {name}(Iterator& it) {{\n{edit}\n}}\n"


def asked(detection):
    return [(one.path, one.function) for one in detection.siblings if not one.also_changed]


async def test_a_cpu_kernel_that_changes_alone_names_its_cuda_counterpart():
    detection = await analysed({CUDA: before(function("foo_kernel_cuda"))}, {CPU: function("foo_kernel")})
    assert detection.siblings == (Sibling(CPU, CUDA, "cuda", False, "foo_kernel_cuda"),)


@pytest.mark.parametrize(
    ("changed", "other", "backend"),
    [
        (CUDA, CPU, "cpu"),
        ("src/lib-cuda/rope.cu", "src/lib-sycl/rope.cpp", "xpu"),
        ("src/pool_cpu.cpp", "src/pool.cu", "cuda"),
        ("src/PackAvx2.cc", "src/PackNeon.cc", "arm"),
        ("ops/cuda/norm.py", "ops/mps/norm.py", "mps"),
    ],
)
async def test_short_files_of_one_name_are_counterparts(changed, other, backend):
    detection = await analysed({other: "limit = 1;\n"}, {changed: "-limit = 1;\n+limit = 2;"})
    assert detection.siblings == (Sibling(changed, other, backend, False),)


async def test_a_counterpart_that_changed_too_is_reported_and_nothing_is_asked():
    """The CUDA half lives in a file of another name, and the file of the same name was rightly left alone."""
    retyped = "-void {0}(TensorIterator& iter) {{\n+void {0}(TensorIteratorBase& iter) {{\n  run(iter);\n}}"
    cpu, cuda = "native/cpu/UnaryOpsKernel.cpp", "native/cuda/UnaryGeometricKernels.cu"
    tree = {"native/cuda/UnaryOpsKernel.cu": before(function("exp_kernel_cuda"))}
    detection = await analysed(tree, {cpu: retyped.format("cosh_kernel"), cuda: retyped.format("cosh_kernel_cuda")})
    assert detection.siblings == (Sibling(cpu, cuda, "cuda", True, "cosh_kernel_cuda"),)

    tree[cuda] = before(retyped.format("sinh_kernel_cuda"))
    assert asked(await analysed(tree, {cpu: retyped.format("sinh_kernel")})) == [(cuda, "sinh_kernel_cuda")]


async def test_a_namesake_is_not_named_when_its_backend_changed_a_file_of_another_name():
    edit = "-limit = 1;\n+limit = 2;"
    tree = {CUDA: "limit = 1;\n"}
    assert asked(await analysed(tree, {CPU: edit, "native/cuda/Limits.cu": edit})) == []
    pair = {"native/cpu/Bar.cpp": edit, "native/cuda/Bar.cu": edit}
    assert asked(await analysed(tree, {CPU: edit} | pair)) == [(CUDA, None)]


async def test_only_the_backend_that_was_left_out_is_named():
    tree = {"native/mps/FooKernel.mm": before(function("foo_mps"))}
    detection = await analysed(tree, {CPU: function("foo_kernel"), CUDA: function("foo_cuda")})
    assert asked(detection) == [("native/mps/FooKernel.mm", "foo_mps")]
    assert [one.path for one in detection.siblings if one.also_changed] == [CUDA]


async def test_functions_of_one_file_are_counterparts():
    untouched = before(function("foo_cuda"))
    assert asked(await analysed({}, {"ops.cpp": function("foo_cpu") + untouched})) == [("ops.cpp", "foo_cuda")]
    assert asked(await analysed({}, {"ops.cpp": function("foo_cpu") + function("foo_cuda")})) == []


async def test_in_long_files_the_twin_must_still_have_the_replaced_code():
    edit = f"{LONG_BODY}-  int total = rows * width;\n+  long total = rows * width;"
    changed = {CUDA: OTHER_FUNCTIONS + function("foo_cuda", edit)}
    stale = OTHER_FUNCTIONS + before(function("foo_cpu", edit))
    assert asked(await analysed({CPU: stale}, changed)) == [(CPU, "foo_cpu")]
    assert asked(await analysed({CPU: stale.replace("int total", "long total")}, changed)) == []
    assert asked(await analysed({CPU: OTHER_FUNCTIONS}, changed)) == []


@pytest.mark.parametrize(
    "edit",
    [
        "+  // Clamps.",
        "-  out=clamp(in);\n+  out = clamp(in);",
        "-  run(n);\n+  run(min(n, gridDim.x));",
        "+  cudaDeviceSynchronize();",
        "#ifdef USE_ROCM\n+  pause();\n#endif",
    ],
)
async def test_an_edit_that_no_other_backend_could_copy_asks_nothing(edit):
    assert asked(await analysed({CPU: before(function("foo_cpu"))}, {CUDA: function("foo_cuda", edit)})) == []


@pytest.mark.parametrize(
    ("changed", "other"),
    [
        ("src/cuda/utils.cu", "src/cpu/utils.cpp"),
        ("tests/cuda/foo.cu", "tests/cpu/foo.cpp"),
        ("audio/cuda/foo.cu", "video/cpu/foo.cpp"),
        ("src/cuda/foo.cu", "src/cuda/foo.cpp"),
        ("src/foo.cu", "src/foo.h"),
    ],
)
async def test_files_that_only_look_alike_are_not_counterparts(changed, other):
    assert (await analysed({other: "limit = 1;\n"}, {changed: "-limit = 1;\n+limit = 2;"})).siblings == ()


async def test_a_new_file_asks_nothing():
    assert (await analysed({CPU: before(function("foo_cpu"))}, {CUDA: "+void foo_cuda() {}"})).siblings == ()


def test_functions_are_found_through_templates_attributes_and_namespaces():
    text = (
        "namespace at {\nvoid declared(int);\ntemplate <typename T>\n__global__ __launch_bounds__(256) void\n"
        "scan(T* in, // old(in)\n     int n) {\n  if (n) {\n  }\n}\n\nint Pool::size() const { return 1; }\n}\n"
    )
    functions = Functions("a.cu", text)
    assert [(one.name, one.first, one.opens) for one in functions.all] == [("scan", 3, 6), ("size", 11, 11)]
    assert [functions.at(line) and functions.at(line).name for line in (2, 3, 9, 10)] == [None, "scan", "scan", None]


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    st.sampled_from(["a.cpp", "a.py"]),
    st.lists(st.sampled_from(["\n", "\r\n", "{", "}", ";", "(", ")", "void f", "def g(", "/*", "#", " ", "class "])),
)
def test_functions_never_overlap_and_hold_their_own_lines(path, pieces):
    text = "".join(pieces)
    previous = 0
    for found in Functions(path, text).all:
        assert previous < found.first <= found.last
        assert "\n".join(text.split("\n")[found.first - 1 : found.last]).startswith(found.text)
        previous = found.last
