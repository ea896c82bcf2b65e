"""The ids that a config can name without defining them."""

from collections.abc import Iterable

BUILTIN_BACKENDS = ("cuda", "rocm", "xpu", "mps", "vulkan", "opencl", "webgpu", "npu", "hpu", "tpu", "x86", "arm")
BUILTIN_ITEMS = ("tests", "release", "toolkit", "compiled-out", "parity")
PER_BACKEND_ITEMS = ("tests", "toolkit", "compiled-out")


def builtin_item_ids(backends: Iterable[str]) -> tuple[str, ...]:
    return (*BUILTIN_ITEMS, *(f"{backend}-{item}" for backend in backends for item in PER_BACKEND_ITEMS))
