"""Backends learned from a repository's layout. The layouts are shaped after those of real projects."""

import pytest

from bot.detect.catalogue import load_catalogue
from bot.detect.direct import detect_direct
from bot.detect.layout import MAX_LEARNED, learn_backends
from bot.model.change import Change
from bot.model.detection import CustomSigns
from bot.model.source import Tree
from tests.support.edits import direct
from tests.support.trees import Files


def sources(folder, names, file="run.cpp"):
    return {f"{folder}{name}/{file}": f"// {name}\n" for name in names.split()}


async def learn(files, custom=()):
    source = Files(files)
    return await learn_backends(source, Tree("tree", source.entries), load_catalogue(custom))


async def learned(files, custom=()):
    return " ".join((await learn(files, custom)).settings.learned)


async def test_siblings_of_a_known_backend_under_backends():
    assert await learned(sources("backends/", "cuda qualcomm NXP cadence test cpu transforms")) == "cadence nxp"


async def test_a_folder_that_groups_backends_is_none_itself():
    assert await learned(sources("backends/", "cuda apple/coreml apple/mps apple/coreai")) == "coreai"


async def test_folders_that_differ_from_known_ones_in_one_word():
    assert await learned(sources("src/mesh-", "cuda metal vulkan hexagon cpu base")) == "hexagon"


async def test_a_plain_folder_needs_a_switch_like_a_known_backends():
    tree = sources("", "cuda hip omp solvers")
    assert await learned(tree) == ""
    options = "option(MESH_BUILD_CUDA)\noption(MESH_BUILD_OMP)\nset(MESH_SOLVERS_DIR x)\n"
    assert await learned(tree | {"CMakeLists.txt": options}) == "openmp"


async def test_a_sibling_file_needs_a_job_of_its_name():
    tree = {f"runtime/ops_{name}.py": f"# {name}\n" for name in ("cuda", "metal", "dsp", "linux", "disk")}
    jobs = "jobs:\n  linux-cuda:\n    runs-on: x\n  linux-dsp:\n    runs-on: x\n"
    assert await learned(tree | {".github/workflows/ci.yml": jobs}) == "dsp"


async def test_a_folder_that_is_built_only_for_known_backends_is_their_shared_code():
    build = {"CMakeLists.txt": "if(BUILD_CUDA)\n  add_subdirectory(backends/aoti)\nendif()\n"}
    assert await learned(sources("backends/", "cuda aoti nxp") | build) == "nxp"


@pytest.mark.parametrize("tree", [sources("cache/backends/", "redis memcached"), sources("src/", "app json sansio")])
async def test_a_project_with_no_hardware_gets_nothing_and_no_file_is_read(tree):
    source = Files(tree | {"CMakeLists.txt": "option(USE_REDIS)\n"})
    catalogue = await learn_backends(source, Tree("tree", source.entries), load_catalogue())
    assert (catalogue.settings.learned, source.reads) == ((), [])


async def test_the_config_wins():
    tree = sources("backends/", "cuda nxp cadence")
    assert await learned(tree, (CustomSigns("neutron", paths=("backends/nxp/**",)),)) == "cadence"
    assert "nxp" not in (await learn(tree, (CustomSigns("nxp", enabled=False),))).backends


async def test_the_number_learned_is_limited():
    names = " ".join(f"chip{number}" for number in range(MAX_LEARNED + 1))
    assert len((await learned(sources("backends/", f"cuda {names}"))).split()) == MAX_LEARNED


async def test_a_learned_backend_owns_its_folder():
    catalogue, blobs = await learn(sources("backends/", "cuda nxp")), Files({})
    change = Change((blobs.edit("backends/nxp/run.cpp", "a;\n+b;"),))
    assert (await detect_direct(change, catalogue, blobs)).direct == ("nxp",)


async def test_openmp_is_no_backend_unless_the_layout_makes_it_one():
    assert await direct("src/omp/sum.cpp", "a;\n+#pragma omp parallel") == ""


@pytest.mark.parametrize(
    ("path", "line", "backend"),
    [
        ("backends/qualcomm/lower.py", "x = 1", "qnn"),
        ("export.py", "import coremltools", "coreml"),
        ("ops.c", "xnn_run_operator(op);", "xnnpack"),
        ("backends/openvino/lower.py", "x = 1", "openvino"),
        ("ops.c", "musaMalloc(&p, 4);", "musa"),
        ("CMakeLists.txt", "set(MESH_MUSA ON)", "musa"),
        ("authors.py", 'NAMES = ["Musa"]', ""),
        ("arch/powerpc/quants.c", "x;", "power"),
        ("power/battery.c", "power = 1;", ""),
    ],
)
async def test_backends_of_the_catalogue(path, line, backend):
    assert await direct(path, f"a\n+{line}") == backend


@pytest.mark.parametrize(
    ("path", "owners"),
    [
        ("backends/jit/run.cpp", "jit"),
        ("examples/jit/run.py", "jit"),
        ("include/mesh/backends/jit/run.h", "jit"),
        ("cmake/jit.cmake", "jit"),
        (".github/workflows/test-jit.yml", "jit"),
        ("backends/jit/cuda/fuser.cpp", "cuda jit"),
        ("src/jit/cuda/fuser.cpp", "cuda"),
        ("src/jit.py", ""),
    ],
)
async def test_a_learned_name_counts_only_in_its_place_and_hides_no_device(path, owners):
    catalogue = await learn(sources("backends/", "cuda jit"))
    assert " ".join(catalogue.backends_of_path(path)) == owners


@pytest.mark.parametrize(
    "tree",
    [
        sources("llm/providers/", "nvidia alpha beta", "chat.py"),
        sources("db/backends/", "neon mysql sqlite", "base.py"),
        sources("lib/backends/", "cuda mps quantized mha", "__init__.py"),
    ],
)
async def test_services_and_settings_are_no_backends(tree):
    assert await learned(tree) == ""
