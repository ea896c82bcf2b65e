from bot.detect.analyse import analyse
from bot.detect.catalogue import load_catalogue
from bot.detect.profile import Profile
from bot.model.change import Change
from bot.model.detection import CustomSigns
from tests.support.edits import Blobs, detect


def lines(count):
    return "\n".join(f"+step({number});" for number in range(count))


PORT = f"a;\n+#ifdef USE_ROCM\n{lines(20)}\n+#endif"


async def levels(files, **options):
    found = await detect(files, **options)
    return " ".join(found.direct), " ".join(found.indirect)


async def test_a_ports_few_shared_lines_leave_cuda_indirect_with_a_reason():
    found = await detect({"a.cu": f"{PORT}\nc;\n+d;"})
    assert (found.direct, found.indirect, found.paths["cuda"]) == (("rocm",), ("cuda",), ("a.cu",))
    (evidence,) = (evidence for evidence in found.evidence if evidence.backend == "cuda")
    assert (evidence.kind, evidence.path, evidence.line) == ("shared", "a.cu", 25)


async def test_an_include_that_a_port_adds_still_reaches_cuda():
    assert await levels({"a.cu": f"+#include <tiles.h>\n{PORT}"}) == ("rocm", "cuda")
    assert await levels({"a.cu": PORT}) == ("rocm", "")


async def test_cuda_stays_direct_in_a_port_that_changes_what_is_its_own():
    both = ("cuda rocm", "")
    assert await levels({"a.cu": f"{PORT}\nc;\n{lines(9)}"}) == both
    assert await levels({"a.cu": f"{PORT}\n#ifndef USE_ROCM\n+d;\n#endif"}) == both
    assert await levels({"a.cu": f'{PORT}\nc;\n+asm("exit;");'}) == both
    assert await levels({"a.cu": PORT, "cutlass/b.cu": "a;\n+b;"}) == both
    assert await levels({"a.cu": PORT, "cuda/build.cmake": "a()\n+b()"}) == both
    assert await levels({"a.cu": "+#ifdef USE_ROCM\n+a;\n+#endif\nc;\n+d;"}) == both


async def test_a_small_edit_to_a_backends_own_code_is_direct_beside_any_other():
    files = {"metal/add.mm": f"a;\n{lines(100)}", "add.cu": "a;\n+b;", "vulkan/add.cpp": "a;\n+b;"}
    assert await levels(files) == ("cuda mps vulkan", "")


async def test_a_port_spares_architectures_the_title_and_configured_paths():
    both = ("cuda rocm", "")
    assert await levels({"a.cu": f"{PORT}\nc;\n+use(Sm90);"}) == both
    assert await levels({"a.cu": f"{PORT}\nc;\n+d;"}, title="ROCm and CUDA: add") == both
    assert await levels({"a.cu": f"{PORT}\nc;\n+d;"}, custom=(CustomSigns("cuda", paths=("a.cu",)),)) == both


async def test_opening_cuda_tests_to_another_backend_leaves_cuda_indirect():
    text = 'a\n+DEVICE = "xpu" if xpu.is_available() else default\nb\n-x = ones("cuda")\n+x = ones(DEVICE)'
    assert await levels({"test/test_ops.py": text}) == ("xpu", "cuda")
    assert await levels({"lib/ops.py": text}) == ("cuda xpu", "")


async def test_a_demoted_backend_survives_the_indirect_rules():
    blobs = Blobs()
    change = Change((blobs.edit("a.cu", f"{PORT}\nc;\n+d;"),))
    profile = Profile(("cuda", "rocm", "mps"), {"rocm": "hipify.py"})
    found = await analyse(change, load_catalogue(), blobs, profile)
    assert (found.direct, found.indirect) == (("rocm",), ("cuda",))
