from dataclasses import replace

import pytest

from bot.detect.catalogue import load_catalogue
from bot.features.checklist.rules.items import Item, ItemState, ProofKind, Status
from bot.features.checklist.rules.wording import job_links
from bot.features.publish.rules.checklist import describe
from bot.features.publish.rules.comment import has_news, render_comment
from bot.features.publish.rules.headline import headline
from bot.features.publish.rules.result import Result
from bot.features.publish.rules.side_content import SideContent
from bot.model.ci import Job, Outcome, Run
from bot.model.detection import Detection

URL = "https://github.test/acme/widgets"
PASSED, FAILED, WAIVED = (Status(state, "why") for state in (ItemState.PASSED, ItemState.FAILED, ItemState.WAIVED))
OPEN = Status(note="not run: why")
MANUAL = Item("bench", "Benchmarks hold", ProofKind.MANUAL, True)


def backend(name, status, required=True):
    text = f"{name} builds and passes its tests"
    return Item(f"{name.lower()}-tests", text, ProofKind.JOBS, required, (name.lower(),), status=status)


def result(*items, gate="advisory", bot_merges=False, indirect=(), **others):
    detection = Detection(direct=("cuda",) if items else (), indirect=indirect)
    return Result("a" * 40, URL, detection, load_catalogue().backends, items, "bot", gate, bot_merges, **others)


@pytest.mark.parametrize(
    ("items", "words"),
    [
        ([backend("CUDA", PASSED), backend("ROCm", OPEN)], "1 of 2 backends proved"),
        ([backend("CUDA", FAILED), backend("ROCm", WAIVED)], "0 of 2 backends proved, 1 failed, 1 waived"),
        ([backend("CUDA", PASSED), MANUAL], "1 of 1 backend proved, 1 other item open"),
        ([MANUAL, backend("CUDA", OPEN, required=False)], "0 of 1 item done, 1 suggestion"),
        ([backend("CUDA", OPEN, required=False)], "Nothing required, 1 suggestion"),
        ([], "No backend affected"),
    ],
)
def test_the_first_line_counts_what_is_proved(items, words):
    assert headline(result(*items)).startswith(f"**{words}** at `aaaaaaa`")


@pytest.mark.parametrize(
    ("status", "setting", "words"),
    [
        (OPEN, {}, "advisory, does not block merging"),
        (OPEN, {"bot_merges": True}, "advisory, but `@bot merge` waits for it"),
        (OPEN, {"gate": "required"}, "required, blocks merging"),
        (WAIVED, {"gate": "required"}, "does not block merging"),
        (PASSED, {"gate": "required", "doubts": ("Unread.",)}, "required, blocks merging: see the warning"),
    ],
)
def test_the_first_line_says_whether_it_blocks(status, setting, words):
    assert headline(result(backend("CUDA", status), **setting)).endswith(f" · {words}")


@pytest.mark.parametrize(
    ("changes", "line"),
    [
        ({}, "**CUDA** passes its tests: why"),
        ({"status": replace(PASSED, built_only=True)}, "**CUDA** built; not shown to run on hardware: why"),
        ({"status": replace(PASSED, by_hand="by ada")}, "**CUDA** tested by hand: why"),
        ({"kind": ProofKind.APPROVAL}, "**CUDA**: why"),
        ({"text": "The GPU is green."}, "The GPU is green: why (passes its tests)"),
        ({"status": WAIVED}, "**CUDA**: why"),
        ({"status": OPEN, "archs": ("sm_90",), "required": False}, "**CUDA** (sm_90) _(optional)_ not run: why"),
    ],
)
def test_a_line_claims_tests_only_when_ci_ran_them(changes, line):
    assert describe(replace(backend("CUDA", PASSED), **changes)) == line


def test_an_indirect_backend_without_an_item_is_only_named_in_the_last_line():
    shared = result(backend("CUDA", OPEN), backend("ROCm", OPEN, required=False), indirect=("rocm", "xpu"))
    above, _, folded = render_comment(shared, SideContent()).partition("<details><summary>")
    assert "XPU" not in above
    assert folded.startswith("Why CUDA and ROCm? · Also built for XPU · <code>@bot help</code></summary>")
    assert not has_news(result(indirect=("xpu",)))


def job(name, run_id=1):
    run = Run(run_id, "ci", "ci.yml", "", "push", "abc", "", Outcome.PASSED, 1, f"{URL}/actions/runs/{run_id}", 0, 0)
    return Job(name, name, Outcome.PASSED, f"{run.url}/job/7", run=run)


@pytest.mark.parametrize(
    ("jobs", "links"),
    [
        ([job("unit")], f"[unit]({URL}/actions/runs/1/job/7)"),
        ([job("leg " * 30)], f"[1 job]({URL}/actions/runs/1/job/7)"),
        ([job("a"), job("b"), job("c")], f"[3 jobs]({URL}/actions/runs/1)"),
        ([job("a"), job("b"), job("c", 2)], f"[3 jobs]({URL}/commit/abc/checks)"),
    ],
)
def test_jobs_are_counted_and_never_cut_off(jobs, links):
    assert job_links(jobs) == links
