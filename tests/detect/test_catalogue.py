import pytest

from bot.detect.catalogue import load_catalogue
from bot.detect.documents import is_documentation
from bot.model.detection import CustomSigns
from tests.support.edits import detect, direct

catalogue = load_catalogue()


def test_the_built_in_ids():
    assert " ".join(catalogue.backends) == (
        "cuda rocm xpu mps vulkan opencl webgpu npu hpu tpu x86 arm "
        "musa coreml qnn xnnpack openvino riscv power s390x loongarch"
    )


@pytest.mark.parametrize(
    ("word", "backend"),
    [("HIP", "rocm"), ("SYCL", "xpu"), ("Metal", "mps"), ("CANN", "npu"), ("xla", "tpu"), ("gpu", None)],
)
def test_other_names_resolve(word, backend):
    assert catalogue.resolve(word) == backend


@pytest.mark.parametrize(
    ("text", "backends"),
    [
        ("linux-jammy-cuda12.4-py3", "cuda"),
        ("wheel-py3_12-cu126", "cuda"),
        ("ciflow/h100-symm-mem", "cuda"),
        ("gfx94X-dcgpu", "rocm"),
        ("linux.mi300.2", "rocm"),
        ("isROCmBuild", "rocm"),
        ("Intel GPU: OpenCL and WebGPU", "xpu opencl webgpu"),
        ("ubuntu-24.04-arm", "arm"),
        ("linux-x86_64", "x86"),
        ("Fix ProcMesh", ""),
        ("Faster dumps", ""),
        ("linux-amd64", ""),
        ("Ship the chip's warm-up alarm", ""),
        ("Sort ascending on bare metal; cannot stream SSE", ""),
        ("linux.c7i.metal-24xl", ""),
        ("Revert 3a100f7 and 9b200", ""),
    ],
)
def test_names_match_whole_words(text, backends):
    assert " ".join(catalogue.named_in(text)) == backends


def test_products_map_to_architectures():
    assert catalogue.archs_in("MI300X, H100, gfx90a, sm_100a, Gaudi3") == {
        "gfx942": "rocm",
        "sm_90": "cuda",
        "gfx90a": "rocm",
        "sm_100": "cuda",
        "gaudi3": "hpu",
    }


@pytest.mark.parametrize(
    ("text", "arch", "covers"),
    [
        ("gfx94X-dcgpu", "gfx942", True),
        ("gfx101X-dgpu", "gfx101", True),
        ("rocm-mi300", "gfx942", True),
        ("gfx110X-all", "gfx1101", True),
        ("cuda12.4-sm90", "sm_90", True),
        ("gfx94X-dcgpu", "gfx900", False),
        ("gfx110X-all", "gfx1151", False),
        ("gfx942", "gfx94x", False),
        ("linux-rocm", "gfx942", False),
    ],
)
def test_a_job_covers_an_architecture(text, arch, covers):
    assert catalogue.covers_arch(text, arch) is covers


@pytest.mark.parametrize(
    ("path", "backends"),
    [
        ("src/reduce.cu", "cuda"),
        ("src/Reduce.CUH.in", "cuda"),
        ("my kernels/café/cuda/a b.cpp", "cuda"),
        (".ci/.rocm/run.sh", "rocm"),
        ("native/hip/Blas.cu", "rocm"),
        ("backend-cuda/vendors/hip.h", "rocm"),
        ("xla/runtime/rocm/stream.cc", "rocm"),
        ("xla/service/compiler.cc", "tpu"),
        ("vulkan/amd_quirks.cpp", "vulkan"),
        ("gpu/nvidia/sycl_stream.cpp", "cuda xpu"),
        ("shaders/add.wgsl", "webgpu"),
        ("kernels/gemm-4x8-sse41.c", "x86"),
        ("kernels/GemmAvx512Vnni.cc", "x86"),
        ("kernels/gemm-neonfp16arith.c", "arm"),
        ("docker/amd64/run.sh", ""),
        ("src/shipping/farm.cpp", ""),
    ],
)
def test_paths(path, backends):
    assert " ".join(catalogue.backends_of_path(path)) == backends


@pytest.mark.parametrize(
    ("line", "backends"),
    [
        ("cuMulticastUnbind(handle);", "cuda"),
        ("cublasLtMatmul(a, b);", "cuda"),
        ("hipLaunchKernelGGL(kernel);", "rocm"),
        ("sycl::queue queue;", "xpu"),
        ("id<MTLBuffer> buffer;", "mps"),
        ("vkCmdDispatch(commands, 1, 1, 1);", "vulkan"),
        ("clEnqueueNDRangeKernel(queue);", "opencl"),
        ("wgpu::Device device;", "webgpu"),
        ("aclrtMalloc(&data, size);", "npu"),
        ("habana::init();", "hpu"),
        ("load_libtpu();", "tpu"),
        ("sum = _mm256_add_ps(a, b);", "x86"),
        ("sum = vfmaq_f32(sum, a, b);", "arm"),
        ("sum = svadd_f32_x(all, a, b);", "arm"),
        ('flags = "-mavx512f";', "x86"),
        ("cumsum(curve, custom, cl_args, value_f32, ship, arm, ascend);", ""),
        ('host = "bare-metal";', ""),
        ('key = "q8Zx3NpuK2mHip7aQ9wE4rT1yU6iO0pL";', ""),
    ],
)
async def test_signs_in_shared_code(line, backends):
    assert await direct("src/run.cpp", f"int a;\n+{line}") == backends


@pytest.mark.parametrize(
    ("path", "line", "backends"),
    [
        ("CMakeLists.txt", 'option(USE_XPU "" OFF)', "xpu"),
        ("Dockerfile", "FROM nvcr.io/base:24.01", "cuda"),
        ("Dockerfile", "FROM --platform=linux/amd64 ubuntu", ""),
        (".github/workflows/ci.yml", "runs-on: linux-mi325-1gpu", "rocm"),
        ("run.sh", "cmake -DHIP_PLATFORM=x ..", "rocm"),
        ("run.sh", "cp dist/*linux_x86_64.whl out", ""),
    ],
)
async def test_signs_in_builds(path, line, backends):
    assert await direct(path, f"first\n+{line}") == backends


async def test_a_repository_adds_a_backend_and_signs():
    custom = (
        CustomSigns("hexagon", "Hexagon", words=("hvx*", "Q6 DSP")),
        CustomSigns("rocm", paths=("third_party/tiles/**",)),
    )
    assert await direct("src/hexagon/add.c", "a;\n+b;", custom=custom) == "hexagon"
    assert await direct("src/add.c", "a;\n+hvxadd(a);", custom=custom) == "hexagon"
    assert await direct("third_party/tiles/gemm.h", "a;\n+b;", custom=custom) == "rocm"
    assert (await detect({"a.c": "+b;"}, title="Tune the q6 dsp", custom=custom)).mentioned == ("hexagon",)
    assert load_catalogue(custom).backends["hexagon"].name == "Hexagon"


async def test_a_disabled_backend_is_never_raised():
    without_cuda = (CustomSigns("cuda", enabled=False),)
    assert await direct("a.cu", "+cudaFree(a);\n+hipFree(a);", custom=without_cuda) == "rocm"


@pytest.mark.parametrize(
    "path", ["README.md", "docs/cuda/conf.py", "docs/example.cu", "LICENSE", "CHANGELOG.txt", "rocm/guide.RST"]
)
def test_documentation(path):
    assert is_documentation(path)


@pytest.mark.parametrize(
    "path", ["CMakeLists.txt", "docs/CMakeLists.txt", "requirements.txt", "history.cu", "src/doc/parser.cu", "docker/a"]
)
def test_not_documentation(path):
    assert not is_documentation(path)
