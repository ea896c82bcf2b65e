import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.detect.cochange import MAX_HISTORIES
from bot.detect.functions import Functions
from bot.detect.profile.families import MAX_MEMBER_BYTES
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


async def test_a_new_check_is_asked_of_a_twin_that_has_the_value_and_does_not_check_it():
    check = '  TORCH_CHECK(rows >= 0, "rows must not be negative on CUDA");'
    changed = {CUDA: function("foo_cuda", f"{LONG_BODY}+{check}\n  launch(rows);")}
    for body, expected in [("  fill(rows);", [(CPU, "foo")]), ("  fill();", []), ("  assert(rows > 0);", [])]:
        assert asked(await analysed({CPU: OTHER_FUNCTIONS + function("foo", body)}, changed)) == expected


async def test_a_twin_that_still_uses_what_shared_code_replaced_is_named():
    tree = {CPU: OTHER_FUNCTIONS + function("foo", f"{LONG_BODY}  ADD_NOTE(cores);")}
    edit = {CUDA: function("foo_cuda", f"{LONG_BODY}-  ADD_NOTE(warps);\n+  ADD_LASTING_NOTE(warps);")}
    assert asked(await analysed(tree, edit)) == []
    assert asked(await analysed(tree, edit | {"log.h": "+#define ADD_LASTING_NOTE(x)"})) == [(CPU, "foo")]


async def test_what_two_backends_gained_is_asked_of_the_third():
    gain, xpu, mps = f"{LONG_BODY}+  out += n_offset;", "native/xpu/Foo.cpp", "native/mps/Foo.mm"
    changed = {CUDA: function("foo_cuda", gain), xpu: function("foo_xpu", gain)}
    for name, expected in [("foo_mps", "foo_mps"), ("encode", None)]:
        tree = {mps: OTHER_FUNCTIONS + function(name, "  encode();")}
        assert asked(await analysed(tree, changed)) == [(mps, expected)]
        assert asked(await analysed(tree, {CUDA: changed[CUDA]})) == []
    assert asked(await analysed({mps: function("encode", "  use(n_offset);")}, changed)) == []


async def test_a_new_case_in_the_list_of_what_the_cpu_supports_asks_nothing():
    cases = "".join(f"  case OP_{n}: return true;\n" for n in range(6))
    tree = {CUDA: OTHER_FUNCTIONS + function("supports_cuda", cases)}
    assert asked(await analysed(tree, {CPU: function("supports_cpu", f"{cases}+  case OP_NEW: return true;")})) == []


async def test_files_with_a_generic_name_are_matched_by_their_functions():
    tree = {"csrc/kernels.hip": before(function("quantize"))}
    assert asked(await analysed(tree, {"csrc/kernels.cu": function("quantize")})) == [("csrc/kernels.hip", "quantize")]


class Past:
    """Each file's commits are letters, and later letters are newer."""

    def __init__(self, commits):
        self.commits, self.reads = commits, []

    async def __call__(self, paths):
        self.reads += paths
        return {path: {one: ord(one) for one in self.commits[path]} for path in paths if path in self.commits}


@pytest.mark.parametrize(
    ("ours", "theirs", "named"),
    [
        ("abc", "abc", True),
        ("abcdef", "abdexyz", True),
        ("abcdef", "adf", False),
        pytest.param("ab", "ab", False, id="too few"),
        pytest.param("abcdefghi", "ghi", True, id="the other file is younger"),
        pytest.param("abcdefghijklmnopqrstuvwxyz", "abcdefghijklmnopqrs", False, id="a past habit"),
        pytest.param("abc", None, False, id="unreadable"),
    ],
)
async def test_history_decides_where_the_code_leaves_a_doubt(ours, theirs, named):
    past = Past({CUDA: ours} | ({CPU: theirs} if theirs else {}))
    detection = await analysed({CPU: "run();\n"}, {CUDA: "run();\n+flush();"}, histories=past)
    assert asked(detection) == ([(CPU, None)] if named else [])


async def test_a_file_too_large_to_read_is_named_if_it_usually_changed_when_several_others_did():
    cuda, xpu, mps, vulkan = (f"src/{name}/device.cpp" for name in ("cuda", "xpu", "mps", "vulkan"))
    tree = dict.fromkeys((mps, vulkan), "x;\n" * MAX_MEMBER_BYTES)
    past = Past({cuda: "abcdefgh", xpu: "abcuvwxy", mps: "adefgh", vulkan: "abc"})
    edits = dict.fromkeys((cuda, xpu), "x;\n+y;")
    assert asked(await analysed(tree, edits, histories=past)) == [(vulkan, None)]


async def test_history_is_read_only_for_a_doubt_and_within_the_budget():
    past = Past({})
    await analysed({CPU: "run();\n"}, {"native/cuda/Bar.cu": "run();\n+flush();"}, histories=past)
    await analysed({CPU: "limit = 1;\n"}, {CUDA: "-limit = 1;\n+limit = 2;"}, histories=past)
    assert past.reads == []
    tree = {f"native/cpu/op{n}.cpp": f"run({n});\n" for n in range(9)}
    await analysed(tree, {f"native/cuda/op{n}.cu": f"run({n});\n+flush();" for n in range(9)}, histories=past)
    assert len(past.reads) == MAX_HISTORIES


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
