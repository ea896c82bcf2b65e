"""Names that a change holds without being about their backends."""

import pytest

from tests.support.edits import detect, direct

PORTABLE_TEST = "\n".join(f"+    check({number})" for number in range(12))


def jobs(step):
    return "jobs:\n" + "".join(f"  {name}:\n    steps:\n{step}\n" for name in ("cuda", "rocm", "xpu"))


async def test_a_skip_in_a_new_portable_test():
    test = f'a\n+def test_sum(device):\n+    if device == "hpu":\n+        pytest.skip()\n{PORTABLE_TEST}'
    assert (await detect({"sum.py": "a\n+b", "tests/test_sum.py": test})).direct == ()
    assert await direct("tests/test_sum.py", f"a\n+def test_sum_on_hpu():\n{PORTABLE_TEST}") == "hpu"


async def test_one_edit_in_every_job_is_about_none():
    bump = "-      - uses: actions/cache@v3\n+      - uses: actions/cache@v4"
    assert await direct(".github/workflows/ci.yml", jobs(bump)) == ""
    one = jobs("      - run: make") + f"  vulkan:\n    steps:\n{bump}"
    assert await direct(".github/workflows/ci.yml", one) == "vulkan"


async def test_one_edit_in_every_backends_source_changes_each():
    files = {f"src/{name}/sum.cpp": "-sum(a);\n+sum(a, b);" for name in ("xpu", "mps", "vulkan")}
    assert (await detect(files)).direct == ("xpu", "mps", "vulkan")


async def test_a_new_switch_that_is_off_differs_from_one_that_is_turned_off():
    assert await direct("demo/GNUmakefile", "+DIM = 3\n+USE_HIP = FALSE") == ""
    assert await direct("demo/GNUmakefile", "DIM = 3\n-USE_HIP = TRUE\n+USE_HIP = FALSE") == "rocm"


@pytest.mark.parametrize(
    ("path", "line"),
    [
        (".github/workflows/notes.yml", "  The wheels for ROCm are on the download page."),
        ("pyproject.toml", 'description = "Fast sums, ROCm included"'),
    ],
)
async def test_prose(path, line):
    assert await direct(path, f"a\n+{line}") == ""


async def test_a_deleted_file_counts_by_its_path():
    assert await direct("tools/old.py", "-if is_rocm():\n-    run()") == ""
    assert await direct("src/rocm/old.cpp", "-run();") == "rocm"


@pytest.mark.parametrize(
    ("title", "body"), [("Count the last batch", "Fixes the count. Tested on an H100."), ("Add NVFP4 rounding", "")]
)
async def test_where_it_was_tried_or_a_number_format(title, body):
    assert (await detect({"sum.py": "a\n+b"}, title=title, body=body)).mentioned == ()


async def test_code_that_is_named_for_cuda_and_hip_is_both_backends():
    assert await direct("common/cuda_hip/sum.hpp", "a;\n+b;") == "cuda rocm"


async def test_lines_that_are_only_wrapped_anew():
    wrapped = "if(USE_HIP)\n-  link(mesh hipblas)\n+  link(\n+    mesh\n+    {}\n+  )\nendif()"
    assert await direct("CMakeLists.txt", wrapped.format("hipblas")) == ""
    assert await direct("CMakeLists.txt", wrapped.format("rocblas")) == "rocm"
    assert await direct("CMakeLists.txt", 'if(USE_HIP)\n-set(F "${F} -O3")\n+set(F "${F}-O3")\nendif()') == "rocm"


@pytest.mark.parametrize(
    "path", ["requirements/{}.txt", ".devops/{}.Dockerfile", "src/{}/CMakeLists.txt", "src/{}/solver.F90"]
)
async def test_one_edit_in_every_backends_own_files_changes_each(path):
    files = {path.format(name): "-level 2\n+level 3" for name in ("xpu", "mps", "vulkan")}
    assert (await detect(files)).direct == ("xpu", "mps", "vulkan")


async def test_a_build_that_gains_an_off_switch_loses_the_backend():
    assert await direct("ci/build.sh", "cmake \\\n+  -DUSE_CUDA=OFF \\\n  .") == "cuda"


async def test_spaces_at_the_ends_of_lines_differ_from_indentation():
    assert await direct("rocm/run.py", "-run()  \n+run()\n+") == ""
    assert await direct("rocm/run.py", "if ready:\n    a()\n-run()\n+    run()") == "rocm"


async def test_a_processor_that_only_hosts_a_script():
    script = {"ci/fetch.sh": "a\n+fetch tool-aarch64"}
    both = script | {"hip/sum.cpp": "a;\n+b;"}
    assert ((await detect(script)).direct, (await detect(both)).direct) == (("arm",), ("rocm",))
    assert (await detect(both, title="Build on aarch64")).direct == ("rocm", "arm")
    assert (await detect({"a.py": "a\n+b"}, title="Drop CUDA 11 from the x86 wheels")).mentioned == ("cuda",)


async def test_a_setting_that_goes_on_naming_several_backends():
    assert await direct(".github/workflows/clean.yml", "-after: [cuda, hip]\n+after: [cuda, hip, lint]") == ""
