import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.detect.catalogue import load_catalogue
from bot.detect.comments import without_comments
from bot.detect.conditions import read_condition
from bot.detect.directives import Directives
from tests.support.edits import detect, direct

quick = settings(derandomize=True, deadline=None, database=None, max_examples=150)

PREPROCESSOR = {
    "inside": ("#ifdef USE_ROCM\na;\n+b;\n#endif", "rocm"),
    "after the endif": ("#ifdef USE_ROCM\na;\n#endif\n+b;", ""),
    "excluded side": ("#ifndef USE_ROCM\n+b;\n#endif", ""),
    "else": ("#ifdef USE_ROCM\na;\n#else\n+b;\n#endif", ""),
    "else of a negation": ("#if !defined(USE_ROCM)\na;\n#else\n+b;\n#endif", "rocm"),
    "negated group": ("#if !(defined(USE_ROCM) && WIDE)\na;\n#else\n+b;\n#endif", "rocm"),
    "off switch": ("#ifndef LIB_NO_CUDA\n+b;\n#endif", "cuda"),
    "elif": ("#if defined(__AVX2__)\na;\n#elif defined(__ARM_NEON)\n+b;\n#endif", "arm"),
    "unrelated elif": ("#if defined(__ARM_NEON)\na;\n+#elif defined(__wasm__)\n+b;\n#endif", ""),
    "nested": ("#ifdef USE_XPU\n#  if WIDE\na;\n#  else\n+b;\n#  endif\n#endif", "xpu"),
    "borrower inside": ("#ifdef USE_CUDA\n#ifdef USE_ROCM\n+b;\n#endif\n#endif", "rocm"),
    "lender inside": ("#ifdef USE_ROCM\n#ifdef __CUDA_ARCH__\n+b;\n#endif\n#endif", "rocm"),
    "either": ("#if defined(USE_CUDA) || defined(USE_ROCM)\n+b;\n#endif", "cuda rocm"),
    "or anything": ("#if defined(USE_ROCM) || defined(DEBUG)\n+b;\n#endif", ""),
    "continued": ("#if defined(WIDE) && \\\n    defined(USE_ROCM)\n+b;\n#endif", "rocm"),
    "removed line": ("#ifdef USE_ROCM\na;\n-b;\n#endif", "rocm"),
    "removed before a guard": ("-b;\n#ifdef USE_ROCM\na;\n#endif", ""),
    "guard in a comment": ("/*\n#ifdef USE_ROCM\n*/\n+b;\n/*\n#endif\n*/", ""),
    "32-bit arm": ("#ifdef __ARM_NEON\n#ifndef __aarch64__\n+b;\n#endif\n#endif", "arm"),
    "endif far below": ("#ifdef USE_ROCM\n+b;\n" + "a;\n" * 200 + "#endif", "rocm"),
    "missing endif": ("#ifdef USE_ROCM\na;\n+b;", ""),
    "stray endif": ("#endif\n#else\n#ifdef USE_ROCM\n+b;\n#endif", "rocm"),
    "template": ("{%- if is_rocm %}\n+b;\n{%- endif %}", "rocm"),
    "at run time": ("void f() {\n  if (x.is_mps()) {\n+    b();\n  }\n}", "mps"),
    "after a block": ("void f() {\n  if (x.is_mps()) {\n    a();\n  }\n+  b();\n}", ""),
    "function name": ("void add_xpu(int a,\n             int b)\n{\n+  b();\n}", "xpu"),
}


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize(("text", "backends"), PREPROCESSOR.values(), ids=PREPROCESSOR)
async def test_c_family(text, backends, newline):
    assert await direct("src/shared.cpp", text, newline=newline) == backends


@pytest.mark.parametrize(
    ("path", "text", "backends"),
    [
        ("a.cu", "#ifdef USE_ROCM\n+cudaFree(a);\n#endif", "rocm"),
        ("a.cu", "#ifdef USE_ROCM\na;\n#else\n+b;\n#endif", "cuda"),
        ("a.cu", "#ifndef CUDA_FAST_PATH\n+b;\n#endif", "cuda"),
        ("a.cu", "#ifdef __aarch64__\n+b;\n#endif", "cuda arm"),
        ("cuda/stub.cpp", "#ifndef USE_CUDA\n+b;\n#endif", ""),
        ("a.hip", "a;\n+#ifndef CUDA_SUCCESS\n+#define CUDA_SUCCESS 0\n+#endif", "rocm"),
        ("a.cl", "#ifdef INTEL_GPU\n+b;\n#endif", "opencl"),
        ("gemm_avx2.cc", "#ifdef __aarch64__\n+b;\n#endif", "arm"),
    ],
)
async def test_guards_in_a_backends_own_file(path, text, backends):
    assert await direct(path, text) == backends


@pytest.mark.parametrize(
    ("text", "backends"),
    [
        ("if(USE_ROCM)\n+set(A 1)\nendif()", "rocm"),
        ("IF (NOT USE_ROCM)\n+set(A 1)\nENDIF()", ""),
        ("if(NOT USE_ROCM)\nelse()\n+set(A 1)\nendif()", "rocm"),
        ("if(USE_CUDA)\nelseif(WIN32 AND\n   USE_XPU)\n+set(A 1)\nendif()", "xpu"),
        ('if(VARIANT STREQUAL "rocm")\n+set(A 1)\nendif()', "rocm"),
        ("if(USE_ROCM)\nendif()\n+set(A 1)", ""),
    ],
)
async def test_cmake(text, backends):
    assert await direct("CMakeLists.txt", text) == backends


@pytest.mark.parametrize(
    ("text", "backends"),
    [
        ("if torch.version.hip:\n    a()\n+    b()", "rocm"),
        ("if torch.version.hip:\n    a()\n+b()", ""),
        ("if torch.version.hip is None:\n+    b()", ""),
        ("if torch.version.hip is not None:\n+    b()", "rocm"),
        ("if not is_hip():\n    a()\nelse:\n+    b()", "rocm"),
        ('if device != "mps":\n    a()\nelif wide:\n+    b()', "mps"),
        ("if (\n    wide\n    and torch.xpu.is_available()\n):\n    for a in b:\n+        c()", "xpu"),
        ("if is_hip:\n    a()\n-    b()\nc()", "rocm"),
        ('@unittest.skipUnless(TEST_WITH_ROCM, "needs it")\ndef test_a():\n+    b()', "rocm"),
        ('@pytest.mark.skipif(\n    not has_xpu(), reason="no cuda"\n)\n@slow\ndef test_a():\n+    b()', "xpu"),
        ("@onlyCUDA\ndef test_a():\n+    b()", "cuda"),
        ("@skipIfRocm\ndef test_a():\n+    b()", ""),
        ("@skipIfRocm\ndef test_a():\n    a()\n\ndef test_b():\n+    b()", ""),
        ("+@skipIfRocm\ndef test_a():\n    b()", "rocm"),
        ("class HpuRunner:\n    def run(self):\n+        b()", "hpu"),
        ('def f():\n    """Text.\n\n+    Also on ROCm.\n    """', ""),
        ('KERNEL = """\n+hipFree(a);\n"""', "rocm"),
        ("def broken(:\n  ]]\nif is_hip:\n+    b(", "rocm"),
    ],
)
async def test_python(text, backends):
    assert await direct("lib/ops.py", text) == backends


@pytest.mark.parametrize(
    ("path", "text", "backends"),
    [
        ("run.sh", 'if [[ "$VARIANT" == *rocm* ]]; then\n+  a\nfi', "rocm"),
        ("run.sh", 'if [ "$VARIANT" != "rocm" ]; then\n+  a\nfi', ""),
        ("BUILD", 'deps = if_rocm([\n+    ":a",\n])', "rocm"),
        ("a.rs", '#[cfg(feature = "metal")]\nfn f() {\n+    b();\n}', "mps"),
        ("Makefile", "ifdef USE_VULKAN\n+FLAGS += -O2\nendif", "vulkan"),
        ("ci.yml", "jobs:\n  test-rocm:\n    steps:\n    - run: a\n+    - run: b\n  lint:\n    a: b", "rocm"),
        ("ci.yml", "jobs:\n  test-rocm:\n    a: b\n  lint:\n+    a: c", ""),
    ],
)
async def test_scripts_and_workflows(path, text, backends):
    assert await direct(path, text) == backends


async def test_evidence_names_the_guard_and_the_changed_line():
    (evidence,) = (await detect({"a.cpp": "#ifdef __HIP_PLATFORM_AMD__\na;\n+b;\n#endif"})).evidence
    assert (evidence.kind, evidence.subject, evidence.path, evidence.line) == (
        "guard",
        "__HIP_PLATFORM_AMD__",
        "a.cpp",
        3,
    )


SWITCHES = {"USE_ROCM": "rocm", "USE_XPU": "xpu", "USE_MPS": "mps", "DEBUG": None}
expressions = st.recursive(
    st.sampled_from([f"defined({name})" for name in SWITCHES]),
    lambda inner: (
        inner.map("!({})".format) | st.builds("({} {} {})".format, inner, st.sampled_from(["&&", "||"]), inner)
    ),
    max_leaves=6,
)


@quick
@given(expressions, st.sets(st.sampled_from(list(SWITCHES))))
def test_a_condition_never_claims_more_than_is_true(expression, defined):
    python = expression.replace("&&", "and").replace("||", "or").replace("!", "not ")
    holds = eval(python, {name: name for name in SWITCHES} | {"defined": defined.__contains__})
    condition = read_condition(expression, load_catalogue())
    scope = condition.when_true if holds else condition.when_false
    built = {SWITCHES[name] for name in defined}
    assert not scope.excluded & built
    assert not scope.only or scope.only & built


FRAGMENTS = [
    "#ifdef USE_ROCM",
    "#if !(",
    "#elif USE_XPU \\",
    "#else",
    "#endif",
    "a;",
    "/*",
    "*/",
    '"',
    "'''",
    "# x",
    "",
]


@quick
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=14), st.sampled_from(["c", "cmake", "python", "make", "yaml"]))
def test_any_lines_keep_their_places_and_get_a_scope(lines, language):
    code = without_comments(lines, language)
    assert len(code) == len(lines)
    directives = Directives(code, language, load_catalogue())
    assert all(directives.scope_at(index).only <= {"rocm", "xpu"} for index in range(len(lines)))


@pytest.mark.parametrize("path", ["src/solver.F90", "src/mesh.cppm", "src/ops.def"])
async def test_other_files_that_the_preprocessor_reads(path):
    assert await direct(path, "#ifdef USE_CUDA\na\n+b\n#endif") == "cuda"


async def test_a_change_cannot_mark_its_own_file_as_generated():
    code = "// @generated\nx;\n#ifdef USE_CUDA\na;\n+b;\n#endif"
    assert (await direct("src/a.cpp", code), await direct("src/a.cpp", f"+{code}")) == ("", "cuda")
