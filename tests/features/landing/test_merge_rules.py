import pytest

from bot.config.load import parse_config
from bot.config.merge_rules import PrefixPatterns, parse_merge_rules
from bot.config.problems import ConfigError
from bot.detect.catalogue import load_catalogue
from bot.features.landing.rules.gate import decide
from bot.features.landing.rules.merge_rules import own_rules, pytorch_rules
from bot.model.change import Change, FileChange
from bot.model.ci import Failure, FailureClass
from tests.support.landing_data import candidate, job, opinion

PYTORCH = pytorch_rules(
    parse_merge_rules(b"""
- name: ROCm
  patterns: ['**rocm**', '**hip**']
  approved_by: [rocm-owner]
  mandatory_checks_name: [EasyCLA, pull]
- name: XPU
  patterns: [c10/xpu/**, '-c10/xpu/private']
  approved_by: [acme/xpu]
  ignore_flaky_failures: false
- name: Core
  patterns: ['*']
  approved_by: [core-owner]
  mandatory_checks_name: [Lint]
""")
)
GREEN = [job("build"), job("EasyCLA", run=None)]
TEAMS = {"acme/xpu": frozenset(["xpu-owner"])}


def refusal(paths, *logins, rules=PYTORCH, jobs=GREEN, teams=TEAMS, **fields):
    subject = candidate(
        paths=paths, opinions=tuple(map(opinion, logins)), rules=rules, teams=teams, jobs=jobs, **fields
    )
    return " ".join(f"{blocker.cause} {blocker.step}" for blocker in decide(subject))


@pytest.mark.parametrize(
    ("pattern", "path", "matches"),
    [
        ("*", "any/deep/file.py", True),
        ("docs/source/onnx", "docs/source/onnx_ops.rst", True),
        ("torch/*.py", "torch/nn/a.py", False),
        ("torch/**.py", "torch/nn/a.py", True),
        ("c++/a.h", "c++/a.h", True),
        ("a.h", "abh", False),
        ("onnx", "torch/onnx", False),
        ("**hip**", "torch/utils/hipify/a.py", True),
        ("**hip**", "cmake/use_hip.cmake", True),
        ("**hip**", "hip/a.cpp", True),
        ("**hip**", "torch/distributed/membership.py", False),
        ("**MPS**", "aten/UnaryMPSOps.mm", True),
    ],
)
def test_patterns_read_as_pytorchbot_reads_them(pattern, path, matches):
    assert PrefixPatterns([pattern]).matches(path) is matches


def test_one_owner_covers_only_their_files():
    assert refusal(["aten/hip/a.cpp"], "ROCm-Owner") == ""
    assert "No owner of `c10/xpu/a.cpp`" in refusal(["aten/hip/a.cpp", "c10/xpu/a.cpp"], "rocm-owner")
    assert "No owner of" in refusal(["c10/xpu/private/a.cpp"], "xpu-owner")


def test_owners_of_two_backends_cover_a_pull_request_together():
    assert refusal(["aten/hip/a.cpp", "c10/xpu/a.cpp"], "rocm-owner", "xpu-owner") == ""


def test_both_names_of_a_rename_need_an_owner():
    change = Change((FileChange("aten/hip/a.cpp", "renamed", old_path="core/a.cpp"),))
    assert "No owner of `core/a.cpp`" in refusal([], "rocm-owner", change=change)


def test_an_empty_or_unknown_team_approves_nothing():
    assert "`acme/xpu` (an empty or unknown team)" in refusal(["c10/xpu/a.cpp"], "xpu-owner", teams={})


def test_a_rule_that_holds_is_preferred_to_one_whose_check_is_missing():
    assert "`Lint` never ran" in refusal(["aten/hip/a.cpp"], "core-owner")
    assert refusal(["aten/hip/a.cpp"], "core-owner", "rocm-owner") == ""


def test_a_workflow_named_as_mandatory_may_skip_some_jobs_but_not_all():
    assert refusal(["hip/a"], "rocm-owner", jobs=[*GREEN, job("docs", "skipped")]) == ""
    assert "was skipped" in refusal(["hip/a"], "rocm-owner", jobs=[job("build", "skipped"), job("EasyCLA", run=None)])


def test_a_rule_can_refuse_excuses():
    flaky = {"jobs": [*GREEN, job("test", "failed")], "failures": {"test": Failure(FailureClass.FLAKY)}}
    assert refusal(["hip/a"], "rocm-owner", **flaky) == ""
    assert "does not excuse" in refusal(["c10/xpu/a"], "xpu-owner", **flaky)


def test_force_keeps_a_rules_approvers_and_cla():
    forced = {"gate": {"force": True}}
    assert refusal(["hip/a"], "rocm-owner", jobs=GREEN[1:], **forced) == ""
    assert "`EasyCLA` never ran" in refusal(["hip/a"], "rocm-owner", jobs=[], **forced)
    assert "No owner" in refusal(["hip/a"], "reviewer", **forced)


def test_our_rules_take_a_backends_paths_and_owners():
    config = parse_config(b"""
backends: {rocm: {owners: "@rocm-owner"}}
merge:
  rules: [{backends: rocm}, {backends: cuda}, {paths: "docs/**"}]
""")
    rules = own_rules(config, load_catalogue().backends_of_path)
    assert refusal(["src/hip/a.cpp", "docs/a.md"], "rocm-owner", rules=rules) == ""
    assert "Ask `rocm-owner`" in refusal(["src/hip/a.cpp"], "reviewer", rules=rules)
    assert "name its owners" in refusal(["src/a.cu"], "reviewer", rules=rules)
    assert "No merge rule covers `membership.py`" in refusal(["membership.py"], "rocm-owner", rules=rules)


@pytest.mark.parametrize(
    "text", [b"", b"[]", b"- name: a\n  patterns: ['*']", b"- {name: a, patterns: a, approved_by:}"]
)
def test_a_file_without_rules_or_approvers_is_invalid(text):
    with pytest.raises(ConfigError, match=r"merge_rules\.yaml:1"):
        parse_merge_rules(text)


def test_a_file_saved_on_windows_reads_the_same():
    text = "- name: a\n  patterns: '*'\n  approved_by: owner\n  later_key: 1\n"
    assert parse_merge_rules(text.replace("\n", "\r\n").encode("utf-8-sig")) == parse_merge_rules(text.encode())
