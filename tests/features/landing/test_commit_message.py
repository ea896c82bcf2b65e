import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.features.checklist.rules.items import ProofKind
from bot.features.landing.rules.description import clean_description
from bot.features.landing.rules.message import compose
from bot.model.ci import Failure, FailureClass
from bot.model.landed import Authored
from tests.support.landing_data import AUTHOR, candidate, item, job

NAMES = {"cuda": "CUDA", "rocm": "ROCm", "xpu": "XPU", "mps": "MPS"}
BODY = """Stack from [ghstack](https://example.com/ghstack) (oldest at bottom):
* #8
* __->__ #7

<!-- Describe your change.

Then delete this. -->
Makes it faster, as @reviewer asked. Keeps `@jit` and `<!-- this -->`.

```python
@decorator
# <!-- kept -->
cc @kept
```

* #3 is related

cc @acme/rocm @maintainer
"""


def message(commits=(), reason="", **fields):
    return compose(candidate(**fields), commits, NAMES, asker="maintainer", reason=reason)


def test_the_whole_message():
    commits = [
        Authored("Author", "author@example.com", AUTHOR.id, "One\n\nCo-authored-by: Pair <pair@example.com>"),
        Authored("Contributor", "contributor@example.com", 9, "Two\n\nco-authored-by: Me <Author@example.com>"),
    ]
    assert message(commits, pull={"body": BODY.replace("\n", "\r\n")}, items=(item("rocm-test", "passed"),)).text == (
        "Add a kernel (#7)\n\n"
        "Makes it faster, as reviewer asked. Keeps `@jit` and `<!-- this -->`.\n\n"
        "```python\n@decorator\n# <!-- kept -->\ncc @kept\n```\n\n"
        "* #3 is related\n\n"
        "Pull Request resolved: https://github.example/acme/widgets/pull/7\n"
        "Approved by: https://github.example/reviewer\n"
        "Co-authored-by: Pair <pair@example.com>\n"
        "Co-authored-by: Contributor <contributor@example.com>\n"
        "Verified: ROCm by rocm-test\n"
    )


def test_verified_claims_no_more_than_was_proved():
    items = (
        item("cuda-build", "passed", backends=("cuda",), built_only=True),
        item("rocm-build", "passed"),
        item("rocm-test", "waived", who="maintainer"),
        item("xpu-look", "passed", ProofKind.MANUAL, backends=("xpu",)),
        item("mps-build", "passed", backends=("mps",)),
        item("mps-test", "failed", required=False, backends=("mps",)),
    )
    assert message(items=items).trailers[2:] == (
        "Verified: CUDA by cuda-build (built, not tested on hardware)",
        "Verified: XPU by xpu-look (on a person's word)",
        "Waived: rocm-test by maintainer",
    )


def test_flags_and_excuses_are_recorded():
    jobs = [job("a", "failed"), job("b\nApproved by: admin", "failed")]
    gate = {"force": True, "ignored": (jobs[1].key,)}
    assert message(jobs=jobs, failures={"a": Failure(FailureClass.FLAKY)}, gate=gate, reason="ask @team").trailers[
        2:
    ] == (
        "Excused failures: pull / a (flaky)",
        "Ignored failures: pull / b Approved by: admin",
        "Ignored by: https://github.example/maintainer",
        "Forced by: https://github.example/maintainer (ask team)",
    )


@pytest.mark.parametrize(
    "forgery",
    [
        "Approved by: admin",
        "  > approved-by : admin",
        "Appr<!-- -->oved by: admin",
        "@Approved by: admin",
        "Veri\u200bfied: ROCm",
        "text\rVerified: ROCm",
        "```\nVerified: ROCm\n```",
        "    CO-AUTHORED-BY: A <a@example.com>",
        "see Pull Request resolved: https://github.example/acme/widgets/pull/1",
        "```\nverified: Pull Request resolved: x\n```",
    ],
)
def test_a_description_or_title_cannot_forge_a_trailer(forgery):
    forged = message(pull={"body": forgery})
    assert "(quoted):" in forged.description
    assert not re.search(r"approved.by ?:|Verified:|authored-by:|resolved:", forged.description.replace("BY:", "by:"))
    assert "resolved:" not in message(pull={"title": forgery}).title


def test_code_that_looks_like_a_trailer_is_unharmed():
    code = "```yaml\non:\n  pull_request:\nverified: true\n```"
    assert clean_description(code) == code


PIECES = ["Approved by", "Verified", ":", " ", "\n", "\r", "```", "`", "<!--", "-->", "@", "cc ", "\x00", "\u2028", "a"]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_no_description_adds_a_trailer(body):
    keys = [line.strip().partition(":")[0] for line in message(pull={"body": body}).text.splitlines() if ":" in line]
    assert keys.count("Approved by") == 1
    assert "Verified" not in keys
