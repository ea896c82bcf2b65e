import re

import pytest

from bot.config.model import Config
from bot.detect.catalogue import load_catalogue
from bot.features.checklist.rules.items import Item, ItemState, ProofKind, Status
from bot.features.commands.rules.advice import Adviser
from bot.features.commands.rules.command import Asking
from bot.features.commands.rules.plain_words import read_wish
from bot.features.commands.rules.table import VERBS, enabled_verbs
from bot.features.publish.rules.result import Result
from bot.model.detection import Detection
from bot.model.pull import Account, Role

HEAD = "a" * 40
STARTABLE = Status(note="not run", startable=True)


def advice(line, status=STARTABLE, *, verbs=VERBS, role=Role.WRITE, from_fork=False):
    catalogue = load_catalogue()
    item = Item("rocm-tests", "ROCm builds and passes its tests", ProofKind.JOBS, True, ("rocm",), status=status)
    result = Result(HEAD, "", Detection(("rocm",)), catalogue.backends, (item,), "bot", "advisory", False)
    asking = Asking(Account(1, "ada"), role, is_author=True, at=0, standing="same")
    return Adviser(result, asking, verbs, from_fork).how_to(read_wish(line, catalogue))


def offered(*args, **options):
    return re.findall("`@bot ([^`]+)`", advice(*args, **options))


@pytest.mark.parametrize(
    ("line", "commands"),
    [
        ("please run the ROCm tests", ["verify rocm"]),
        ("how do I kick off the AMD jobs?", ["verify rocm"]),
        ("verify that this works on AMD", ["verify rocm"]),
        ("ok to test", ["verify"]),
        ("check the cuda build", ["require cuda", "verify cuda"]),
        ("Could you run this on MI300?", ["require gfx942", "verify rocm"]),
        ("retest this please", ["rerun"]),
        ("run the tests again", ["rerun"]),
        ("rerun the failed jobs", ["rerun failed"]),
        ("need to do CUDA too", ["require cuda"]),
        ("what about Metal?", ["require mps"]),
        ("this doesn’t affect ROCm", ["waive rocm-tests REASON"]),
        ("waive the rocm tests, no hardware", ["waive rocm-tests REASON"]),
        ("works fine on my 7900 XTX", ["tested rocm HARDWARE"]),
        ("why is this labelled ROCm?", ["explain"]),
        ("stop commenting", ["mute"]),
        ("backport to 2.1", ["cherry-pick --onto BRANCH"]),
        ("LGTM, land it", ["merge"]),
        ("don't merge yet", []),
        ("I haven't tested on ROCm", []),
        ("why is rocm failing?", []),
        ("skip vulkan", []),
    ],
)
def test_plain_words_get_the_line_to_type(line, commands):
    assert offered(line) == commands


@pytest.mark.parametrize("line", ["please merge", "needs a rebase", "roll back", "I tested it on ROCm"])
def test_a_verb_that_is_off_is_never_offered(line):
    assert offered(line)
    assert advice(line, verbs=enabled_verbs(Config.model_validate({"commands": {"tested": False}}))) == ""


def test_the_line_fits_the_pull_request_and_the_person():
    assert offered("run rocm", Status(ItemState.FAILED, has_failure=True)) == ["rerun failed"]
    assert offered("run rocm", from_fork=True) == [f"verify rocm {HEAD}"]
    assert "nothing to start now.\n\n- **ROCm**: no CI job" in advice("run rocm", Status(note="no CI job"))
    assert "maintainer" in advice("run rocm", role=Role.READ)
    assert "maintainer" not in advice("run rocm")
