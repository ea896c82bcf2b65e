"""Which indirect backends compile an edit, and which edits change how a backend ships."""

import pytest

from tests.support.edits import detect
from tests.support.trees import analysed

GPUS = {"cuda/a.cu": "a;\n", "hip/a.hip": "a;\n", "sycl/a.cpp": "a;\n", "arm/a.cpp": "neon;\n"}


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
        ("packaging/wheels.py", 'a\n+TARGETS = ["sm_100"]', True),
        ("mesh/errors.py", 'a\n+fail("sm_100")', False),
        ("tests/build_test.py", 'a\n+TARGETS = ["sm_100"]', False),
    ],
)
async def test_what_changes_how_a_backend_ships(path, edit, ships):
    found = await detect({path: edit})
    assert (found.direct, "cuda" in found.build_paths) == (("cuda",), ships)
