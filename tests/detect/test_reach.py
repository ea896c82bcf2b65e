"""Which indirect backends compile an edit, and which edits change how a backend ships."""

import pytest

from bot.detect.catalogue import load_catalogue
from tests.support.edits import detect
from tests.support.trees import analysed

GPUS = {"cuda/a.cu": "a;\n", "hip/a.hip": "a;\n", "sycl/a.cpp": "a;\n", "arm/a.cpp": "neon;\n"}
SHARED_HEADERS = {f"{name}.h": f"{name};\n+more;" for name in "abc"}


async def test_a_guard_for_any_gpu_reaches_each_that_the_project_supports():
    found = await analysed(GPUS, {"mesh/sum.h": "#ifdef MESH_USE_GPU\na;\n+b;\n#endif"})
    assert (found.direct, found.compiled) == ((), ("cuda", "rocm", "xpu"))
    assert (await analysed(GPUS, {"mesh/sum.h": "#ifndef MESH_USE_GPU\na;\n+b;\n#endif"})).compiled == ()


async def test_a_name_elsewhere_in_the_file_is_indirect_but_not_compiled():
    found = await analysed(GPUS, {"CMakeLists.txt": "if(USE_CUDA)\n  add_subdirectory(cuda)\nendif()\n+set(A b)"})
    assert (found.indirect, found.compiled) == (("cuda",), ())


async def test_a_header_that_a_backend_includes_is_compiled_for_it():
    found = await analysed({"cuda/b.cu": '#include "sum.h"\n'}, {"sum.h": "a;\n+b;"})
    assert found.compiled == ("cuda",)


async def test_rocm_does_not_compile_a_cuda_file_that_has_its_own_twin():
    tree = {"tools/hipify.py": "a\n", "src/hip/sum.hip": "a;\n"}
    twinned, alone = [await analysed(tree, {f"src/cuda/{name}.cu": "a;\n+b;"}) for name in ("sum", "sort")]
    assert (twinned.indirect, twinned.compiled, alone.compiled) == (("rocm",), (), ("rocm",))


@pytest.mark.parametrize(
    ("path", "edit", "ships"),
    [
        ("CMakeLists.txt", "if(USE_CUDA)\n+  target_link_libraries(mesh cublas)\nendif()", True),
        ("CMakeLists.txt", "if(USE_CUDA)\n+  add_executable(sum_test sum_test.cu)\nendif()", False),
        ("cuda/CMakeLists.txt", "set(SOURCES\n+  sort.cu\n)", False),
        ("cuda/CMakeLists.txt", "target_sources(mesh\n+  searchsorted.cu\n)", False),
        ("cuda/CMakeLists.txt", "target_link_libraries(mesh\n+  nvrtc\n)", True),
        (".github/workflows/publish.yml", '-TORCH_CUDA_ARCH_LIST: "8.0"\n+TORCH_CUDA_ARCH_LIST: "8.0;9.0"', True),
        (".github/workflows/build.yml", "a: b\n+image: nvidia/cuda:13.0", False),
        ("packaging/wheels.py", 'a\n+TARGETS = ["sm_100"]', True),
        ("mesh/errors.py", 'a\n+fail("sm_100")', False),
        ("tests/build_test.py", 'a\n+TARGETS = ["sm_100"]', False),
    ],
)
async def test_what_changes_how_a_backend_ships(path, edit, ships):
    found = await detect({path: edit})
    assert (found.direct, "cuda" in found.build_paths) == (("cuda",), ships)


async def test_what_earns_no_label_is_still_indirect():
    bump = "".join(
        f"  {name}:\n-    image: ubuntu:22.04\n+    image: ubuntu:24.04\n" for name in ("cuda", "rocm", "xpu")
    )
    swept = await analysed(GPUS, {".github/workflows/ci.yml": f"jobs:\n{bump}"})
    assert (swept.direct, swept.indirect, swept.compiled) == ((), ("cuda", "rocm", "xpu"), ())
    deleted = await analysed(GPUS, {"mesh/fix.cpp": "-#ifdef USE_ROCM\n-fix();\n-#endif"})
    assert (deleted.direct, deleted.compiled) == ((), ("rocm",))


async def test_many_backends_do_not_thin_out_the_sample_of_each():
    names = [name for name in load_catalogue().backends if name != "power"]
    tree = {f"{name}/{file}.cpp": f"// {name} {file}\n" for name in names for file in "abc"}
    found = await analysed(tree | {f"xpu/{file}.cpp": f'#include "{file}.h"\n' for file in "abc"}, SHARED_HEADERS)
    assert set(found.paths["xpu"]) == set(SHARED_HEADERS)
