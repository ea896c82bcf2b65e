"""A broken config holds every pull request except the one that repairs it."""

import pytest

from bot.features.pull import repair
from tests.support.code import DOCUMENT, KERNEL
from tests.support.landing import MERGE, assert_merged, assert_refused, ready_pr

CONFIG, LABELER = ".github/backendbot.yml", ".github/labeler.yml"
VALID = "gate: required\nlabeler: true\nmerge: {enabled: true}\n"
BROKEN = VALID + "checklst: []\n"


@pytest.mark.parametrize(
    "text",
    [
        "gaet: required\n",
        "labels: true\n  gate: required\n",
        "checklist:\n- id: a\n  when: {paths: src/**}\n  text: >\n    The owner agrees.\n    gate: required\n",
    ],
)
async def test_a_mistyped_gate_still_holds(repo, text):
    await repo.configure(text)
    pr = await repo.open_pr(DOCUMENT)
    assert pr.check.conclusion == "action_required"


@pytest.mark.parametrize(
    ("breakage", "fix"),
    [
        ({CONFIG: BROKEN}, {CONFIG: VALID}),
        ({CONFIG: "{{{"}, {CONFIG: VALID}),
        ({LABELER: "a: b\na: c\n"}, {LABELER: "a: b\n"}),
        ({LABELER: "a: b\na: c\n"}, {LABELER: None}),
        ({LABELER: "a: b\na: c\n"}, {CONFIG: VALID.replace("labeler: true", "")}),
    ],
)
async def test_the_repair_passes_and_merges(repo, breakage, fix):
    await repo.configure(VALID)
    await repo.commit(breakage)
    await repo.commit(DOCUMENT)
    other = await repo.open_pr({"a.py": "a = 1\n"})
    assert "is invalid" in other.sticky
    pr = await ready_pr(repo, fix)
    assert pr.check.conclusion == "success"
    await pr.comment(MERGE)
    assert_merged(pr)
    await other.comment("@backendbot refresh")
    assert other.check.conclusion == "success"


async def test_the_repair_cannot_loosen_its_own_gate(repo):
    await repo.configure(VALID + "checklist: [{id: sign-off, text: The owner agrees}]")
    await repo.configure("{{{")
    pr = await ready_pr(repo, KERNEL | {CONFIG: "gate: advisory\nbuiltin_items: false\nmerge: {enabled: true}"})
    assert (pr.check.conclusion, set(pr.items)) == ("action_required", {"cuda-tests", "sign-off"})
    await pr.comment(MERGE)
    assert_refused(pr, "sign-off")


async def test_the_repair_gets_a_gate_that_only_the_broken_config_asks_for(repo):
    await repo.configure("gaet: required")
    pr = await repo.open_pr(KERNEL | {CONFIG: "gate: advisory"})
    assert (pr.check.conclusion, "is invalid" in pr.sticky) == ("action_required", False)


async def test_a_config_that_was_only_ever_on_a_merged_branch_is_not_the_last_valid_one(repo):
    await repo.configure(VALID)
    breaking = await repo.open_pr({CONFIG: "builtin_items: false\n"})
    await breaking.push({CONFIG: "{{{"})
    await breaking.merge(squash=False)
    pr = await repo.open_pr(KERNEL | {CONFIG: VALID})
    assert (pr.check.conclusion, set(pr.items)) == ("action_required", {"cuda-tests"})


async def test_an_edit_that_leaves_the_config_broken_is_no_repair(repo):
    await repo.configure(VALID)
    await repo.configure(BROKEN)
    pr = await ready_pr(repo, {CONFIG: BROKEN + "# later\n"})
    await pr.comment(f'{MERGE} -f "it is urgent"', by=repo.admin)
    assert "is invalid" in pr.reply()
    assert (pr.merged, pr.check.conclusion) == (False, "action_required")


async def test_the_pull_request_that_broke_the_config_can_be_reverted(repo):
    await repo.configure(VALID)
    breaking = await repo.open_pr({CONFIG: BROKEN})
    await breaking.merge()
    await breaking.comment('@backendbot revert -m "it broke the config" -c nosignal', by=repo.maintainer)
    assert f"#{breaking.number + 1}" in breaking.replies()[-1]


@pytest.mark.parametrize(("later_commits", "conclusion"), [(2, "success"), (3, "action_required")])
async def test_the_search_for_a_valid_config_has_a_limit(repo, monkeypatch, later_commits, conclusion):
    monkeypatch.setattr(repair, "MAX_COMMITS_BACK", 3)
    await repo.configure(VALID)
    await repo.configure(BROKEN)
    for number in range(later_commits):
        await repo.commit({"notes.md": f"{number}\n"})
    pr = await repo.open_pr({CONFIG: VALID})
    assert pr.check.conclusion == conclusion


async def test_only_an_admin_waives_a_broken_config(repo):
    await repo.configure(BROKEN)
    pr = await repo.open_pr(DOCUMENT)
    await pr.comment("@backendbot waive invalid-config only docs", by=repo.maintainer)
    assert "Only an admin" in pr.reply()
    await pr.comment("@backendbot waive invalid-config only docs", by=repo.admin)
    assert pr.check.conclusion == "success"


@pytest.mark.parametrize("files", [DOCUMENT, {CONFIG: VALID + "# later\n"}])
async def test_a_writer_waives_a_broken_labeler_file_and_merges(repo, files):
    await repo.configure(VALID)
    await repo.commit({LABELER: "a: b\na: c\n"})
    pr = await ready_pr(repo, files)
    await pr.comment(MERGE)
    assert_refused(pr, "is invalid", "waive invalid-config")
    await pr.comment("@backendbot waive invalid-config it needs no label", by=repo.maintainer)
    assert pr.check.conclusion == "success"
    await pr.comment(MERGE)
    assert_merged(pr)


async def test_a_pull_request_that_breaks_the_config_is_not_merged(repo):
    await repo.configure(VALID)
    pr = await ready_pr(repo, {CONFIG: BROKEN})
    await pr.comment(MERGE)
    assert_refused(pr, "would leave the config invalid", "checklst")


async def test_a_config_that_github_does_not_serve_yet_is_not_taken_to_be_absent(world, repo):
    world.allow("errors")
    world.faults.fail("GET */contents/.github/backendbot.yml", 404, times=None)
    await repo.configure("gate: required")
    pr = await repo.open_pr(KERNEL)
    assert pr.check is None
    world.faults.clear()
    await world.advance(900)
    assert pr.check.conclusion == "action_required"


RULES = ".github/merge_rules.yaml"
WITH_RULES = "merge: {enabled: true, merge_rules: true}"


def approved_by(login):
    return f"- {{name: all, patterns: ['**'], approved_by: [{login}]}}"


@pytest.mark.parametrize(
    ("breakage", "fix", "merges"),
    [
        ("{{{", {RULES: approved_by("nobody")}, True),
        (None, {RULES: approved_by("nobody")}, True),
        ("{{{", {CONFIG: "merge: {enabled: true}"}, True),
        ("{{{", {RULES: "[[["}, False),
        ("{{{", DOCUMENT, False),
    ],
)
async def test_only_the_repair_of_broken_merge_rules_merges(repo, breakage, fix, merges):
    await repo.commit({CONFIG: WITH_RULES, RULES: approved_by(repo.reviewer.login)})
    await repo.commit({RULES: breakage})
    pr = await ready_pr(repo, fix)
    await pr.comment(MERGE)
    assert_merged(pr) if merges else assert_refused(pr, "is invalid")


async def test_the_repair_of_merge_rules_needs_the_approver_of_the_last_valid_ones(repo):
    await repo.commit({CONFIG: WITH_RULES, RULES: approved_by("owner")})
    await repo.commit({RULES: "{{{"})
    pr = await ready_pr(repo, {RULES: approved_by(repo.reviewer.login)})
    await pr.comment(MERGE)
    assert_refused(pr, "owner")
