import pytest

from tests.support.edits import detect

SHARED = {"shapes.py": "a\n+b"}


async def test_the_title_mentions_what_the_diff_does_not_show():
    found = await detect({"a.cu": "a;\n+b;"}, title="[ROCm][CUDA] Fix a hang", body="XPU is next.")
    assert (found.direct, found.mentioned) == (("cuda",), ("rocm",))


@pytest.mark.parametrize("title", ["Fix ProcMesh", "Faster dumps", "Build for amd64", "See https://example.com/rocm"])
async def test_words_inside_words_mention_nothing(title):
    assert (await detect(SHARED, title=title)).mentioned == ()


async def test_the_description_counts_when_nothing_else_names_a_backend():
    found = await detect(SHARED, title="Forward fix", body="Fixes the fp8 test on ROCm (MI300).\r\n\r\ncc @xpu-team")
    assert (found.mentioned, found.archs) == (("rocm",), {"gfx942": "rocm"})
    assert [(evidence.kind, evidence.subject) for evidence in found.evidence] == [("description", "ROCm")]


async def test_the_description_yields_to_the_diff_and_the_title():
    assert (await detect({"a.cu": "a;\n+b;"}, body="Also helps ROCm.")).mentioned == ()
    assert (await detect(SHARED, title="Fix XPU", body="Also helps ROCm.")).mentioned == ("xpu",)


@pytest.mark.parametrize(
    "body",
    [
        "<!-- Did you test on ROCm? -->",
        "## ROCm results",
        "- [ ] Tested on ROCm",
        "**ROCm version:** N/A",
        "cc @maintainer rocm team",
        "Thanks @acme/rocm",
        "See https://github.com/ROCm/ROCm and [the ROCm guide](https://example.com).",
        "```\nhipErrorInvalidValue on ROCm\n```",
        "Log:\n\n    ROCm failed",
        "RuntimeError: HIP out of memory",
        "2025-01-01T10:00:00Z starting rocm job",
        "> ROCm is broken",
        "<details>\n\nROCm version: 6.2\n\n</details>",
        "Stack:\n* #12 [ROCm] Another change\n* __->__ #11",
        "The same on CUDA, ROCm, XPU and MPS.",
    ],
)
async def test_only_the_authors_own_prose_counts(body):
    assert (await detect(SHARED, body=body)).mentioned == ()


async def test_a_ticked_box_is_the_authors_word():
    assert (await detect(SHARED, body="- [ ] CUDA\n- [x] ROCm")).mentioned == ("rocm",)
