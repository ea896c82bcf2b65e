import pytest

from tests.support.code import DOCUMENT, KERNEL, with_item

EDITED_KERNEL = {"src/add.cu": "__global__ void add(float* x) { x[0] += 2; }\n"}
TEMPLATE = "## Test Plan\n\nSay how you tested.\n\n## Checklist\n\n- [ ] Read the guide\n- [ ] Ran the linter\n"


async def test_a_named_team_approves_this_commit(repo):
    repo.team("gpu", [repo.reviewer])
    await with_item(repo, "approval: '@acme/gpu'")
    pr = await repo.open_pr(KERNEL)
    await pr.review("approved", by=repo.maintainer)
    assert "needs the approval of `acme/gpu`" in pr.item("gpu").text
    await pr.review("approved", by=repo.reviewer)
    await pr.review("commented", by=repo.reviewer, body="One nit.")
    assert pr.item("gpu").state == "passed"
    await pr.push(EDITED_KERNEL)
    assert pr.item("gpu").state == "stale"


async def test_an_approval_carries_over_documents_until_it_is_dismissed(repo):
    await with_item(repo, "approval: reviewer")
    pr = await repo.open_pr(KERNEL)
    review = await pr.review("approved")
    await pr.push(DOCUMENT)
    assert "carried over" in pr.item("gpu").text
    await review.dismiss()
    assert pr.item("gpu").state == "open"


async def test_an_approval_that_github_moves_to_a_new_commit_is_stale(repo):
    await with_item(repo, "approval: reviewer")
    pr = await repo.open_pr(KERNEL)
    review = await pr.review("approved")
    review.record.commit_id = await pr.push(EDITED_KERNEL, force=True)
    await pr.comment("@backendbot refresh")
    assert pr.item("gpu").state == "stale"


async def test_an_unknown_team_approves_nothing(repo):
    await with_item(repo, "approval: '@acme/nobody'")
    pr = await repo.open_pr(KERNEL)
    await pr.review("approved")
    assert pr.item("gpu").state == "open"


async def test_a_box_stays_ticked_until_its_files_change(repo):
    await with_item(repo, "")
    pr = await repo.open_pr(KERNEL)
    await pr.tick("gpu", by=repo.reviewer)
    await pr.push({"tools/other.py": "x = 1\n"})
    await pr.run_ci({"lint": "success"})
    assert (pr.item("gpu").state, pr.item("gpu").ticked) == ("passed", True)
    await pr.push(EDITED_KERNEL)
    assert (pr.item("gpu").state, pr.item("gpu").ticked) == ("stale", False)
    await pr.tick("gpu")
    assert pr.check.conclusion == "success"
    await pr.untick("gpu")
    assert pr.check.conclusion == "action_required"


async def test_a_waiver_goes_stale_when_its_files_or_the_base_change(repo):
    await with_item(repo, "checks: test")
    await repo.create_branch("release")
    pr = await repo.open_pr(KERNEL)
    await pr.comment("@backendbot waive gpu no runner", by=repo.maintainer)
    await pr.push({"tools/other.py": "x = 1\n"})
    assert pr.item("gpu").state == "waived"
    await pr.push(EDITED_KERNEL)
    assert pr.item("gpu").state == "stale"
    await pr.comment("@backendbot waive gpu no runner", by=repo.maintainer)
    await pr.edit(base="release")
    assert pr.item("gpu").state == "stale"


async def test_a_box_on_an_item_of_another_kind_is_put_back(repo):
    await with_item(repo, "checks: test")
    pr = await repo.open_pr(KERNEL)
    before = pr.sticky
    await pr.tick("gpu")
    assert (pr.sticky, pr.check.conclusion) == (before, "action_required")


@pytest.mark.parametrize(
    "forged", ["<!-- backendbot -->\nAll done.", "<!-- backendbot -->\n- ✅ ok <!-- item:gpu passed required -->"]
)
async def test_editing_the_comment_proves_nothing(repo, forged):
    await with_item(repo, "")
    pr = await repo.open_pr(KERNEL)
    await pr.sticky_comment.edit(forged)
    assert (pr.item("gpu").state, pr.check.conclusion) == ("open", "action_required")


async def test_the_description_must_fill_its_sections_and_tick_its_boxes(repo):
    await repo.commit({".github/PULL_REQUEST_TEMPLATE.md": TEMPLATE})
    await repo.configure("description: {sections: [Test Plan, Test Result], checklist: true}")
    pr = await repo.open_pr(KERNEL, body=TEMPLATE)
    assert "Test Plan is empty; Test Result is missing; 2 of its boxes are not ticked" in pr.item("description").text
    filled = "## Test Plan\r\nRan it.\r\n## Test result\r\n```\r\nok\r\n```\r\n- [x] Read the guide\r\n"
    await pr.edit(body=filled)
    assert "cut short" in pr.item("description").text
    await pr.edit(body=f"{filled}- [X] Ran the linter\r\n<!--\r\n- [ ] hidden\r\n-->")
    assert pr.item("description").state == "passed"
