"""Five real pull requests, each as a small change of the same shape. Each function opens one and returns it."""

from bot.sandbox.story import FILES, script

KERNEL_UTILS = "fbgemm_gpu/include/fbgemm_gpu/fbgemm_cuda_utils.cuh"
MERGE_POOLED = "fbgemm_gpu/src/merge_pooled_embeddings_gpu.cpp"
SYMMETRIC_MEMORY = "torch/csrc/distributed/c10d/symm_mem/CUDASymmetricMemory.cu"
SHAPES = "torch/_inductor/shape_propagation.py"
NATIVE = "aten/src/ATen/native"

_MERGE = "Tensor merge_pooled(Tensor t) {\n  return gather(t);\n}\n"
_RELEASE_BLOCK = """\
#if defined(CUDART_VERSION) && CUDART_VERSION >= 12030
#define CUDART_SUPPORTS_MULTICAST
#endif

void release(Block block) {{
#if !defined(USE_ROCM)
  driver->cuMemUnmap_(block.ptr, block.size);
{unbind}#elif defined(USE_ROCM)
  hipMemUnmap(block.ptr, block.size);
#endif
}}
"""
_UNBIND = "  driver->cuMulticastUnbind_(block.handle, block.device, 0, block.size);\n"


async def therock_4001(repo, **details):
    await repo.commit(FILES)
    return await repo.open_pr(script("gfx900"), title="Skip flash attention on one more target", **details)


async def fbgemm_846(repo, **details):
    await repo.commit(
        {KERNEL_UTILS: "constexpr int kWarpSize = 32;\nconstexpr int kThreads = 512;\n", MERGE_POOLED: _MERGE}
    )
    warp = "#ifdef __HIP_PLATFORM_HCC__\nconstexpr int kWarpSize = 64;\n#else\nconstexpr int kWarpSize = 32;\n#endif\n"
    files = {
        KERNEL_UTILS: f"{warp}constexpr int kThreads = 16 * kWarpSize;\n",
        MERGE_POOLED: f"#ifndef __HIP_PLATFORM_HCC__\n{_MERGE}#endif\n",
    }
    details = {"body": "Summary: Port the kernels.\n\nDifferential Revision: D33231489"} | details
    return await repo.open_pr(files, title="Hipify the GPU kernels", **details)


async def pytorch_161166(repo, **details):
    await repo.commit({SHAPES: "def is_body(arg):\n    return isinstance(arg, (LoopBodyBlock, LoopBody))\n"})
    body = "That change broke the fp8 test on ROCm, on MI300.\n\ncc @xpu-team @mps-team"
    files = {SHAPES: "def is_body(arg):\n    return isinstance(arg, (LoopBodyBlock, LoopBody, OpsValue))\n"}
    return await repo.open_pr(files, title="forward fix of #152198", **{"body": body} | details)


def symmetric_memory(unbind=f"#if defined(CUDART_SUPPORTS_MULTICAST)\n{_UNBIND}#endif\n"):
    return {SYMMETRIC_MEMORY: _RELEASE_BLOCK.format(unbind=unbind)}


async def pytorch_160499(repo, **details):
    await repo.commit(symmetric_memory(_UNBIND))
    return await repo.open_pr(symmetric_memory(), title="Guard the multicast unbind", **details)


def unary_kernels(iterator, *, cuda=True, operator="cosh"):
    files = {f"{NATIVE}/cpu/UnaryOpsKernel.cpp": f"void {operator}_kernel({iterator}& iter) {{\n  run(iter);\n}}\n"}
    kernel = f"void {operator}_kernel_cuda({iterator}& iter) {{\n  gpu_kernel(iter);\n}}\n"
    return files | ({f"{NATIVE}/cuda/UnaryOpsKernel.cu": kernel} if cuda else {})


async def pytorch_55563(repo, *, cuda=True, **details):
    await repo.commit(unary_kernels("TensorIterator"))
    return await repo.open_pr(
        unary_kernels("TensorIteratorBase", cuda=cuda), title="Port cosh to structured", **details
    )
