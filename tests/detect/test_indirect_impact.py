import pytest

from bot.detect.analyse import analyse
from bot.detect.catalogue import load_catalogue
from bot.detect.indirect import MAX_EXTRA_READS
from bot.detect.profile import MAX_READS
from bot.detect.reading import MAX_FILES_READ
from bot.model.change import Change, FileChange
from bot.model.detection import CustomSigns
from tests.support.trees import Files, analysed

EDIT = "int limit() {\n-  return 1;\n+  return 2;\n}"
HIPIFIED = {"CMakeLists.txt": "if(USE_ROCM)\n  hipify(SOURCE_DIR src)\nendif()\n", "src/scan.cu": "int scan;\n"}
SEPARATE = {"src/cuda/trace.cpp": "int one;\n", "src/rocm/trace_all.cpp": "int two;\n"}


def reasons(detection):
    return {one.backend: (one.subject, one.path, one.line) for one in detection.evidence if one.kind == "shared"}


@pytest.mark.parametrize(
    ("tree", "witness"),
    [
        (HIPIFIED, "CMakeLists.txt"),
        ({"tools/hipify.py": "pass\n"}, "tools/hipify.py"),
        ({"hip/CMakeLists.txt": 'file(GLOB SOURCES "../src/*.cu")\n'}, "hip/CMakeLists.txt"),
        ({"CMakeLists.txt": "if(WITH_HIP)\r\n  add_library(x\r\n    src/sum.cu)\r\nendif()\r\n"}, "CMakeLists.txt"),
        ({"cuda/vendors/hip.h": "#define cudaMalloc hipMalloc\n"}, "cuda/vendors/hip.h"),
        ({"setup.py": "if USE_ROCM: pass\n", "src/a.cu": "#ifdef __HIP_PLATFORM_AMD__\n#endif\n"}, "src/a.cu"),
    ],
)
async def test_a_cuda_source_raises_rocm_where_the_repository_translates_it(tree, witness):
    detection = await analysed(tree, {"src/sum.cu": EDIT})
    assert (detection.direct, detection.indirect) == (("cuda",), ("rocm",))
    assert reasons(detection) == {"rocm": (witness, "src/sum.cu", 2)}
    assert detection.paths["rocm"] == ("src/sum.cu",)


@pytest.mark.parametrize(
    ("tree", "path", "edit"),
    [
        (SEPARATE, "src/sum.cu", EDIT),
        ({"docs/hipify.md": "How we might port.\n"}, "src/sum.cu", EDIT),
        (HIPIFIED, "src/cutlass_gemm/sum.cu", EDIT),
        (HIPIFIED, "src/sum.cu", f"#ifndef USE_ROCM\n\n\n\n\n{EDIT}\n#endif"),
        (HIPIFIED, "src/sum.cu", f"#if CUDART_VERSION >= 12030\n{EDIT}\n#endif"),
        (HIPIFIED, "src/sum.cu", "int sum;\n+// Adds up."),
        (HIPIFIED, "ci/cuda_image.sh", "-echo 1\n+echo 2"),
        (HIPIFIED, "third_party/zip/sum.cu", EDIT),
        (HIPIFIED, "src/parser.cpp", EDIT),
        (HIPIFIED, "src/README.md", "+More."),
    ],
)
async def test_code_that_is_not_built_for_rocm_does_not_raise_it(tree, path, edit):
    assert (await analysed(tree, {path: edit})).level("rocm") is None


async def test_code_under_a_test_at_run_time_is_still_compiled_for_rocm():
    marked = "void run() {\n  if (device.is_cuda()) {\n+    wait();\n  }\n}"
    assert (await analysed(HIPIFIED, {"src/sum.cu": marked})).indirect == ("rocm",)


async def test_a_backend_that_is_direct_or_mentioned_is_not_also_indirect():
    detection = await analysed(HIPIFIED, {"src/sum.cu": EDIT}, title="[ROCm] Raise the limit")
    assert (detection.mentioned, detection.indirect) == (("rocm",), ())


async def test_a_header_raises_the_backends_whose_sources_include_it():
    tree = {
        "src/cuda/run.cu": '#include "lib/tensor.h"\n',
        "src/metal/run.mm": '#import "../../include/lib/shape.h"\n',
        "src/vulkan/run.cpp": '// #include "lib/shape.h"\n#ifdef USE_CUDA\n#include "lib/shape.h"\n#endif\n',
        "src/opencl/run.cpp": "#include <shape.h>\n",
        "include/lib/tensor.h": '#include "shape.h"\n#include "tensor.h"\n',
    }
    detection = await analysed(tree, {"include/lib/shape.h": EDIT})
    assert reasons(detection) == {
        "cuda": ("src/cuda/run.cu", "include/lib/shape.h", 2),
        "mps": ("src/metal/run.mm", "include/lib/shape.h", 2),
    }
    assert (await analysed(tree, {"include/lib/unused.h": EDIT})).indirect == ()


async def test_a_header_of_translated_sources_raises_both_backends():
    detection = await analysed(HIPIFIED | {"src/sum.cu": '#include "limit.h"\n'}, {"src/limit.h": EDIT})
    assert detection.indirect == ("cuda", "rocm")


async def test_a_generator_raises_the_backends_of_its_kernels():
    tree = HIPIFIED | {"codegen/sum_template.cu": "{{ body }}\n"}
    assert (await analysed(tree, {"codegen/options.py": "-N = 1\n+N = 2"})).indirect == ("cuda", "rocm")
    assert (await analysed(tree, {"codegen/sum_cpu_template.cpp": EDIT})).indirect == ()
    script = 'write("sum.metal")\n-N = 1\n+N = 2'
    detection = await analysed({"kernels/a.metal": "int a;\n"}, {"tools/generate_kernels.py": script})
    assert reasons(detection) == {"mps": ("sum.metal", "tools/generate_kernels.py", 2)}


@pytest.mark.parametrize(
    ("edit", "indirect"),
    [
        ("+add_compile_options(-Werror)", ("cuda", "rocm")),
        ("-set(WIDGETS_VERSION 1.2)\n+set(WIDGETS_VERSION 1.3)", ()),
        ("if(USE_CUDA)\n+  add_compile_options(-Werror)\nendif()", ()),
        ("+# Options.", ()),
    ],
)
async def test_a_shared_build_file_raises_the_backends_that_it_sets_up(edit, indirect):
    marked = f'option(USE_CUDA "")\noption(USE_ROCM "")\n# Vulkan is planned.\n{edit}'
    assert (await analysed(SEPARATE, {"CMakeLists.txt": marked})).indirect == indirect


@pytest.mark.parametrize(
    "build",
    [
        {"CMakeLists.txt": "set(SYCL_SOURCES\n  src/pool.cpp)\nset(SOURCES src/parser.cpp)\n"},
        {"CMakeLists.txt": "if(USE_XPU)\n  set(X src/pool.cpp)\nelse()\n  set(X src/parser.cpp)\nendif()\n"},
        {"src/xpu/CMakeLists.txt": "add_library(x ../pool.cpp)\n"},
    ],
)
async def test_a_source_that_a_backends_build_lists_raises_it(build):
    detection = await analysed(build, {"src/pool.cpp": EDIT, "src/parser.cpp": EDIT})
    assert detection.indirect == ("xpu",)
    assert detection.paths["xpu"] == ("src/pool.cpp",)


async def test_a_source_with_a_branch_for_a_supported_backend_raises_it():
    marked = f"#ifdef USE_ROCM\n#endif\n#ifdef USE_VULKAN\n#endif\n{EDIT}"
    assert reasons(await analysed(SEPARATE, {"src/pool.cpp": marked})) == {"rocm": ("USE_ROCM", "src/pool.cpp", 6)}


async def test_portable_code_beside_a_processors_kernels_raises_the_processor():
    tree = {"src/cpu/arch/arm/dot.c": "int a;\n", "src/cpu/dot_avx2.c": "int b;\n"}
    assert (await analysed(tree, {"src/cpu/pool.c": EDIT})).indirect == ("x86", "arm")
    assert (await analysed(tree | {"src/cpu/pool.c": "int c;\n"}, {"src/parser.c": EDIT})).indirect == ()


async def test_moving_a_shared_header_raises_its_users():
    files = Files({"cuda/run.cu": '#include "limit.h"\n', "include/limit.h": "int limit;\n"})
    change = Change((FileChange("misc/limits.h", "renamed", None, "include/limit.h"),))
    assert (await analyse(change, load_catalogue(), files, await files.learn())).indirect == ("cuda",)


async def test_ignored_paths_raise_nothing():
    detection = await analysed(HIPIFIED, {"src/sum.cu": EDIT}, title="CUDA: tidy", ignore_paths=["src/**"])
    assert (detection.direct, detection.mentioned, detection.indirect) == ((), (), ())


async def test_supported_backends_come_from_sources_and_build_files_but_not_documents():
    tree = {"setup.py": "if USE_XPU: pass  # Not Metal.\n", "a.cu": "int a;\n", "docs/vulkan.md": "No.\n"}
    files = Files(tree | {".github/workflows/wheels-x86.yml": "on: push\n", "fpga/a.cpp": "int a;\n"})
    assert (await files.learn()).backends == ("cuda", "xpu")
    custom = (CustomSigns("xpu", enabled=False), CustomSigns("fpga", paths=("fpga/**",)))
    assert (await files.learn(custom)).backends == ("cuda", "fpga")


async def test_a_small_repository_costs_few_reads():
    files = Files(HIPIFIED | {f"src/k{number}.cu": f"int k{number};\n" for number in range(50)})
    await files.learn()
    assert len(files.reads) == 1


def large_tree():
    tree = {f"part{n}/CMakeLists.txt": f"add_library(part{n})\n" for n in range(60)}
    tree |= {f"include/h{n}.h": f'#include "h{n + 1}.h"\n' for n in range(200)}
    return tree | {f"{name}/k{n}.cpp": f'#include "h{n}.h" // {name}\n' for name in ("cuda", "xpu") for n in range(150)}


async def test_a_large_repository_stays_in_budget_and_its_next_tree_reads_the_same_files():
    tree = large_tree()
    first, shuffled = Files(tree), Files(dict(reversed(tree.items())))
    assert await first.learn() == await shuffled.learn()
    assert len(first.reads) == len(set(first.reads)) == MAX_READS
    later = Files(tree | {"cuda/added.cpp": "int added;\n", "README.md": "New.\n"})
    await later.learn()
    assert len(set(later.reads) - set(first.reads)) <= 5


async def test_a_change_reads_no_file_twice_and_only_a_few_more_than_direct_detection():
    files = Files(SEPARATE)
    profile = await files.learn()
    files.reads.clear()
    change = Change(tuple(files.edit(f"lib/f{n}.cpp", f"int f{n};\n{EDIT}") for n in range(MAX_FILES_READ + 40)))
    await analyse(change, load_catalogue(), files, None)
    direct = len(files.reads)
    files.reads.clear()
    await analyse(change, load_catalogue(), files, profile)
    assert len(files.reads) == len(set(files.reads)) == direct + MAX_EXTRA_READS
