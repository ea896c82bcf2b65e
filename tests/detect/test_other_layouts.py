"""Ways of laying out and guarding backend code that are common outside the repositories that the docs measure."""

import pytest

from bot.detect.analyse import analyse
from bot.detect.catalogue import load_catalogue
from bot.detect.profile import learn_profile
from bot.model.change import Change
from bot.model.source import Tree, TreeEntry
from tests.support.edits import Blobs, direct


@pytest.mark.parametrize(
    ("path", "backends"),
    [
        ("lib/amd64/Gemm.asm", "x86"),
        ("lib/gemm_sse.cpp", "x86"),
        ("server/sse.ts", ""),
        ("lib/gemm_smmla.cpp", "arm"),
        ("cpuid_arm64.c", "arm"),
        ("cpuid_power.c", ""),
        ("runtime/ops_nv.py", "cuda"),
        ("video/nv12.cpp", ""),
        ("gpu/cl/conv.cc", "opencl"),
        ("cmake/clang-cl.cmake", ""),
        ("gpu/intel/jit/gemm.cpp", "xpu"),
        ("lib/IntelGPUToLLVM/Load.cpp", "xpu"),
        ("cmake/dawn.cmake", "webgpu"),
        ("robot_arm/hip_joint.py", ""),
    ],
)
async def test_paths(path, backends):
    assert await direct(path, "a\n+b") == backends


@pytest.mark.parametrize(
    ("line", "backends"),
    [
        ("cl::Buffer buffer;", "opencl"),
        ("vk::Buffer buffer;", "vulkan"),
        ("cub::DeviceScan::Sum(a);", "cuda"),
        ("int cl = vk + cub;", ""),
        ("i = threadIdx.x;", "cuda"),
        ("config = dict(waves_per_eu=2);", "rocm"),
        ('getenv("ASCEND_VISIBLE_DEVICES");', "npu"),
        ("usage = GPUBufferUsage.STORAGE;", "webgpu"),
        ("report(p99, p100);", ""),
        ("set(LIB_ENABLE_X64, enable_x64);", ""),
        ("options.set_xla_gpu_enable_fusion(true);", ""),
        ('fail("see https://github.com/NVIDIA/lib/issues/3");', ""),
        ('print("Copyright (c) NVIDIA CORPORATION");', ""),
        ('fetch("https://developer.download.nvidia.com/a.run");', "cuda"),
    ],
)
async def test_names_in_code(line, backends):
    assert await direct("a.cpp", f"a;\n+{line}") == backends


@pytest.mark.parametrize(
    ("path", "text", "backends"),
    [
        ("a.py", "def f():\n    if not is_hip():\n        return\n    a()\n    for x in y:\n+        b()", "rocm"),
        ("a.py", "def f():\n    if not is_hip():\n        return\n\ndef g():\n+    b()", ""),
        ("a.py", "def f():\n    if not is_hip():\n        if a:\n            return\n+    b()", ""),
        ("a.py", "def f():\n    if not is_hip():\n        returned = 1\n+    b()", ""),
        ("a.py", "def f():\n    if is_hip():\n        return\n+    b()", ""),
        ("a.py", "def f():\n    if slow and not is_hip():\n        return\n+    b()", ""),
        ("a.py", 'def test():\n    if not mps.is_available():\n        pytest.skip("no")\n+    b()', "mps"),
        ("a.cpp", "void f() {\n  if (!hasXPU()) {\n    return;\n  }\n+  b();\n}", "xpu"),
        ("a.cpp", "void f() {\n  if (!hasXPU()) return;\n+  b();\n}", "xpu"),
        ("a.cmake", "if(NOT USE_ROCM)\n  return()\nendif()\n\n+b()", "rocm"),
    ],
)
async def test_an_early_exit_guards_the_rest_of_its_block(path, text, backends):
    assert await direct(path, text) == backends


async def test_many_early_exits_need_no_recursion():
    assert await direct("a.py", "def f():\n" + " if not is_hip:\n  return\n" * 3000 + "+ b()") == "rocm"


@pytest.mark.parametrize(
    ("path", "text", "backends"),
    [
        ("a.cpp", "#if defined(_M_X64)\n+b;\n#endif", "x86"),
        ("a.cpp", "#if GPU_VENDOR == LIB_VENDOR_AMD\n+b;\n#endif", "rocm"),
        ("a.cpp", "TEST_F(VulkanTest, add) {\n+  b();\n}", "vulkan"),
        ("a.py", 'class T:\n    @run_on_devices("tpu")\n    def test(self):\n+        b()', "tpu"),
        ("a.py", 'class T:\n    @mark.parametrize("tpu")\n    def test(self):\n+        b()', ""),
        ("a.rs", '#[cfg(all(feature = "metal", not(test)))]\n#[inline]\nfn f() {\n+    b();\n}', "mps"),
        ("a.rs", '#[cfg(any(feature = "metal", test))]\nfn f() {\n+    b();\n}', ""),
        ("a.rs", '#[cfg(not(feature = "metal"))]\nfn f() {\n+    b();\n}', ""),
        ("Makefile", "ifneq ($(ARCH), arm64)\n+A = 1\nendif", ""),
        ("Makefile", "ifneq ($(USE_ROCM),)\n+A = 1\nendif", "rocm"),
        ("Makefile", "ifeq ($(USE_ROCM),0)\n+A = 1\nendif", ""),
        ("ci.yml", "jobs:\n  a:\n+    runs-on: ubuntu-24.04-arm", "arm"),
        ("ci.yml", "jobs:\n  a:\n+    runs-on: [linux, x64]", ""),
        ("ci.yml", "jobs:\n  linux-arm:\n    steps:\n+      - run: b", "arm"),
        ("ci.yml", "steps:\n  - name: a\n    if: matrix.gpu == 'rocm'\n    run: |\n+      b", "rocm"),
        ("ci.yml", "steps:\n  - name: a\n    if: matrix.gpu == 'rocm'\n  - name: c\n+    run: b", ""),
        ("Dockerfile", "FROM rocm/dev-ubuntu:6.2\n\nRUN a\n+RUN b", "rocm"),
        ("Dockerfile", "FROM rocm/dev-ubuntu:6.2\nRUN a\nFROM ubuntu\n+RUN b", ""),
    ],
)
async def test_other_conditions(path, text, backends):
    assert await direct(path, text) == backends


@pytest.mark.parametrize(
    ("top", "backends"),
    [
        ("#ifndef A_H_\n#include <cuda_runtime.h>\n#endif", "cuda"),
        ("#ifdef FAST\n#include <cuda_runtime.h>\n#endif", ""),
        ('#include "cuda_shim.h"', ""),
        ("#include <cuda_runtime.h>\n#include <immintrin.h>", ""),
    ],
)
async def test_a_source_that_always_includes_one_toolkit_is_that_backends(top, backends):
    assert await direct("gpu/index.cpp", f"{top}\na;\n+b;") == backends


async def test_a_new_branch_in_a_chain_is_no_change_to_its_neighbours():
    assert await direct("a.c", "a;\n-#ifdef __ARM_NEON\n+#if WASM\n+b;\n+#elif defined(__ARM_NEON)\nc;\n#endif") == ""
    assert await direct("a.c", "#ifdef __AVX2__\na;\n-#endif // AVX2\n+#elif RVV\n+b;\n+#endif") == "riscv"
    assert await direct("a.c", "#ifdef __AVX2__\na;\n-#endif\nb;\n+#endif") == "x86"
    assert await direct("a.c", "a;\n-#ifdef __AVX2__\n+#if defined(__AVX2__) && FAST\nb;\n#endif") == "x86"


async def test_a_port_to_another_processor_only_borrows_type_names():
    assert await direct("arch/s390/quants.c", "a;\n+uint8x16_t b;") == "s390x"
    assert await direct("layer/relu_loongarch.cpp", "a;\n+__m128 b;") == "loongarch"
    assert await direct("layer/relu.cpp", "a;\n+__m128 b;") == "x86"


async def test_a_vendors_name_counts_when_nothing_else_does():
    assert await direct("a.py", "a\n+device = AMDDevice()") == "rocm"
    assert await direct("a.py", "a\n+device = AMDDevice()\n+sycl.run()") == "xpu"
    assert await direct("vulkan/a.cpp", "a;\n+amd_quirk = true;") == "vulkan"
    assert await direct("a.js", "a;\n+wrap(define.amd);") == ""


async def test_a_version_test_away_from_rocm_is_about_cuda():
    assert await direct("a.py", "a\n+if not is_hip and runtime_version() < 12020:\n+    skip()") == "cuda"
    assert await direct("a.py", "-if version() < 12020:\n+if not is_hip and version() < 12020:\n    skip()") == "rocm"


async def test_cuda_calls_on_the_side_without_rocm_are_cudas():
    assert await direct("a.py", "a\n+if is_hip:\n+    find_hipcc()\n+else:\n+    find_nvcc()") == "cuda rocm"


async def test_a_removed_line_is_read_in_step_with_a_comment_above_it():
    assert await direct("a.cpp", "a;\n/*\nb;\n-hipFree(a);\n+c;\n*/") == ""
    assert await direct("a.cpp", "a;\n/*\nb;\n*/\n-hipFree(a);\n+c;") == "rocm"


async def backends_in(paths, edited, title=""):
    catalogue, blobs = load_catalogue(), Blobs()
    profile = await learn_profile(blobs, Tree("tree", {path: TreeEntry(path, 0) for path in paths}), catalogue)
    found = await analyse(Change((blobs.edit(edited, "a;\n+b;"),), title), catalogue, blobs, profile)
    return found.direct + found.mentioned


async def test_a_projects_own_name_is_no_sign():
    shared = [f"xla/service/pass{number}.cc" for number in range(60)]
    devices = ["xla/cuda/a.cc", "xla/rocm/a.cc", "xla/tpu/a.cc"]
    assert await backends_in(shared + devices, shared[0], "[XLA] Tidy") == ()
    assert await backends_in(shared + devices, "xla/tpu/a.cc") == ("tpu",)
    assert await backends_in(shared, shared[0]) == ("tpu",)
