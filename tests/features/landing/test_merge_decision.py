from dataclasses import replace

import pytest

from bot.features.checklist.rules.items import ProofKind
from bot.features.landing.rules.approvals import ReviewStanding
from bot.features.landing.rules.ci_gate import current_failures
from bot.features.landing.rules.gate import decide
from bot.model.ci import CiState, Failure, FailureClass, Outcome
from bot.model.doubt import Doubt, DoubtId
from tests.support.landing_data import HEAD, NOW, RUN, candidate, item, job, opinion

FLAKY = {"test": Failure(FailureClass.FLAKY)}
FORCE = {"force": True}
NEVER_SKIPPED = {
    "No writer other than the author": {"opinions": ()},
    "comes without write access": {"opinions": (opinion(writer=False),)},
    "is for a different diff": {"opinions": (opinion(standing=ReviewStanding.OTHER_DIFF),)},
    "is for another commit": {"opinions": (opinion(standing=ReviewStanding.UNCOMPARED),)},
    "`other` requested changes": {"opinions": (opinion(), opinion("other", ReviewStanding.CHANGES_REQUESTED))},
    "It is a draft": {"pull": {"draft": True}},
    "labelled `Do Not Merge`": {"pull": {"labels": ("Do Not Merge",)}, "config": {"blocking_labels": "do not*"}},
    "stopped by #3": {"blocking_issues": (3,)},
    "conflicts with `main`": {"pull": {"mergeable": False}},
    "The CLA check": {"jobs": [job("build"), job("EasyCLA", "failed", run=None)]},
    "`license/cla` never ran": {"config": {"checks": "license/cla"}},
}
SKIPPED_BY_FORCE = {
    "1 new failure: pull / test": {"jobs": [job("build"), job("test", "failed")]},
    "pull / test (cancelled)": {"jobs": [job("build"), job("test", "cancelled")]},
    "1 new failure: pull (cancelled)": {"runs": [replace(RUN, id=2, outcome=Outcome.CANCELLED)]},
    "cannot run until approved": {"runs": [replace(RUN, outcome=Outcome.AWAITING_APPROVAL)]},
    "No CI job has passed": {"jobs": []},
    "No CI job has passed on": {"jobs": [job("build", "skipped"), job("CLA Signed", run=None)]},
    "No CI job has": {"jobs": [job("triage", run=replace(RUN, event="pull_request_target"))]},
    "for `main`": {"jobs": [job("build", run=replace(RUN, bases=("release",)))]},
    "No CI job": {"jobs": [job("test", "failed")], "failures": FLAKY},
    "`lint` never ran": {"config": {"checks": "lint"}},
    "was skipped": {"jobs": [job("test-a"), job("test-b", "skipped")], "config": {"checks": "test-*"}},
    "`test` failed": {"jobs": [job("build"), job("test", "failed")], "failures": FLAKY, "config": {"checks": "test"}},
    "more than 1 hour ago": {"jobs": [job("build", completed_at=NOW - 4000)], "config": {"max_ci_age_hours": 1}},
    "A file went unread": {"doubts": (Doubt(DoubtId.UNREAD_FILES, "A file went unread.", "Waive it."),)},
    "2 commits behind": {"behind": 2},
    "`rocm` is open": {"items": (item("rocm", "open"),)},
    "`rocm` is stale": {"items": (item("rocm", "stale", ProofKind.WORKFLOW),)},
    "`rocm` has failed": {"items": (item("rocm", "failed"),), "rebased": True},
    "before the revert": {"items": (item("rocm", "waived", commit=HEAD),), "reverted_heads": frozenset([HEAD])},
}


def refusal(subject):
    return " ".join(f"{blocker.cause} {blocker.step}" for blocker in decide(subject) if not blocker.waits)


def awaited(subject):
    assert not refusal(subject)
    return [blocker.cause for blocker in decide(subject)]


def test_an_approved_green_commit_merges():
    assert decide(candidate(items=(item("a", "passed"), item("b", "waived"), item("c", "open", required=False)))) == []


@pytest.mark.parametrize("cause", NEVER_SKIPPED)
def test_conditions_that_no_flag_skips(cause):
    assert cause in refusal(candidate(**NEVER_SKIPPED[cause]))
    assert cause in refusal(candidate(**NEVER_SKIPPED[cause], gate=FORCE))


@pytest.mark.parametrize("cause", SKIPPED_BY_FORCE)
def test_conditions_that_force_skips(cause):
    assert cause in refusal(candidate(**SKIPPED_BY_FORCE[cause]))
    assert decide(candidate(**SKIPPED_BY_FORCE[cause], gate=FORCE)) == []


def test_ci_that_was_not_read_in_full_blocks():
    assert "could not be read" in refusal(candidate(gate={"ci": CiState(HEAD, jobs=(job("build"),), complete=False)}))


def test_ci_from_before_a_retarget_or_a_revert_does_not_count():
    assert "No CI job has passed" in refusal(candidate(gate={"retargeted_at": NOW}))
    assert "before this change was reverted" in refusal(candidate(gate={"reverted_at": NOW}))


def test_an_outsiders_change_request_does_not_block():
    assert decide(candidate(opinions=(opinion(), opinion("outsider", ReviewStanding.CHANGES_REQUESTED, False)))) == []


def test_a_failure_ends_the_wait_while_other_jobs_still_run():
    assert "new failure" in refusal(candidate(jobs=[job("a", "pending"), job("b", "failed")]))


def test_what_only_needs_time_is_awaited():
    assert awaited(candidate(jobs=[job("a", "pending")], items=(item("rocm", "open"),))) == [
        "CI to finish (pull / a)",
        "the checklist item `rocm`",
    ]
    assert awaited(candidate(jobs=[], gate={"starting": True})) == ["CI to start"]
    assert awaited(candidate(items=(item("release", "running", ProofKind.WORKFLOW),)))
    assert awaited(candidate(jobs=[job("EasyCLA", "pending")], gate=FORCE)) == ["the CLA check"]


def test_after_a_rebase_one_quick_workflow_is_not_all_of_ci():
    subject = candidate(runs=[RUN], gate={"starting": True, "expected": ("pull.yml", "rocm.yml")})
    assert awaited(subject) == ["CI to start"]


def test_a_repository_can_say_that_it_has_no_ci():
    assert decide(candidate(jobs=[], config={"no_ci": True})) == []
    assert refusal(candidate(jobs=[job("a", "failed")], config={"no_ci": True}))


def test_ignoring_covers_the_failures_of_that_moment_alone():
    jobs = [job("build"), job("old", "failed"), job("late", "failed", completed_at=NOW + 1)]
    gate = {"ignored": current_failures(CiState(HEAD, jobs=tuple(jobs)), NOW, by_name=False)}
    assert decide(candidate(jobs=jobs[:2], gate=gate)) == []
    assert "pull / late" in refusal(candidate(jobs=jobs, gate=gate))
    assert "pull / old" in refusal(candidate(jobs=[job("build"), job("old", "failed", id=2)], gate=gate))


def test_the_configured_cla_check_is_never_ignored_or_excused():
    jobs = [job("build"), job("legal", "failed")]
    gate = {"cla": "legal", "ignored": ("legal",)}
    assert "The CLA check" in refusal(candidate(jobs=jobs, failures={"legal": FLAKY["test"]}, gate=gate))
