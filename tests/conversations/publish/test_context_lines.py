import pytest

from bot.sandbox.driver.landing import open_ghstack, open_native_stack
from tests.support.ci_logs import failing
from tests.support.summaries import KERNEL, PLAIN, entry, headline

MEMBERS = {name: {f"src/{name}.cu": "__global__ void k() {}\n"} for name in ("cosh", "sinh", "tanh")}
STACKS = pytest.mark.parametrize("open_stack", [open_ghstack, open_native_stack])


def resolving(pr):
    return f"Add a kernel (#{pr.number})\n\nPull Request resolved: {pr.url}\n"


async def fail(place, *tests):
    await place.run_ci({"cuda / test": "failure"}, logs={"cuda / test": failing(*tests)})


async def test_an_ordinary_pull_request_has_no_context(repo):
    pr = await repo.open_pr(KERNEL, body="Stack from ghstack (oldest at bottom):\n* #7\n* __->__ #1")
    assert f"**CI: no results yet** as of `{pr.head[:7]}`\n\n<details>" in pr.sticky


@STACKS
async def test_a_stack_shows_each_members_state(repo, open_stack):
    low, middle, top = await open_stack(repo, MEMBERS)
    assert f"Stack, bottom first: #{low.number} (open), **this one**, #{top.number} (open)" in middle.sticky
    await top.to_draft()
    await low.close()
    assert f"Stack, bottom first: #{low.number} (closed), **this one**, #{top.number} (draft)" in middle.sticky


@STACKS
async def test_a_failure_from_a_lower_member_is_named_whichever_ends_first(repo, open_stack):
    low, middle, top = await open_stack(repo, MEMBERS)
    await fail(middle, "test_cosh")
    await fail(low, "test_cosh")
    await fail(top, "test_cosh", "test_tanh")
    assert f"comes from #{low.number}, lower in the stack" in entry(middle, "New failure")
    assert "comes from" not in low.sticky + top.sticky


@STACKS
async def test_a_stacks_trunk_is_the_branch_that_it_lands_on(repo, open_stack):
    await fail(repo, "test_old")
    *_, top = await open_stack(repo, MEMBERS)
    await fail(top, "test_old")
    assert headline(top) == "1 broken trunk"


async def test_a_revision_is_linked_once_however_often_it_is_exported(repo):
    exporter = repo.user("facebook-github-bot", type="Bot")
    pr = await repo.open_pr(KERNEL, body="Summary: x\n\nDifferential Revision: D123")
    for version in range(3):
        await pr.push({"b.py": str(version)}, force=True)
        await pr.comment(
            "This pull request was **exported** from Phabricator. Differential Revision: D123", by=exporter
        )
    assert pr.sticky.count("Differential Revision: [D123](https://www.internalfb.com/diff/D123)") == 1
    assert pr.replies() == []


async def test_what_it_fixes_forward_or_reverts(repo):
    first = await repo.open_pr(PLAIN)
    fix = await repo.open_pr(KERNEL, f"forward fix of #{first.number}")
    revert = await repo.open_pr(KERNEL, 'Revert "Notes"', f"Reverts {repo.full_name}#{first.number}")
    assert f"This fixes forward #{first.number}" in fix.sticky
    assert f"This reverts #{first.number}" in revert.sticky


async def test_the_cla_line_and_label_follow_the_check(repo):
    await repo.configure("people: {cla_check: easycla, cla_label: cla signed}")
    pr = await repo.open_pr(KERNEL, by=repo.contributor)
    assert "CLA: not checked yet" in pr.sticky
    await pr.report_status("EasyCLA", "failure", target_url="https://cla.example.test/sign")
    assert "CLA: [not signed](https://cla.example.test/sign)" in pr.sticky
    assert "cla signed" not in pr.labels
    await pr.report_status("EasyCLA", "success")
    assert "CLA: signed" in pr.sticky
    await pr.push({"b.py": "1"})
    assert "cla signed" in pr.labels
    await pr.report_status("EasyCLA", "failure")
    assert "cla signed" not in pr.labels


async def test_a_commit_on_the_base_branch_is_a_landing_said_once(repo, world):
    pr = await repo.open_pr(PLAIN)
    sha = await repo.commit(PLAIN, message=resolving(pr))
    assert (pr.state, pr.merged, pr.labels) == ("closed", False, {"Merged"})
    assert f"landed as [{sha[:7]}]({repo.url}/commit/{sha}) on `main`" in pr.sticky
    await pr.remove_label("Merged", by=repo.maintainer)
    await world.restart(lose_database=True)
    await pr.comment("@backendbot refresh")
    assert (pr.labels, pr.sticky.count("landed as")) == (set(), 1)


async def test_a_landing_on_a_release_branch_that_a_tool_then_closes(repo):
    await repo.create_branch("release/2.5")
    pr = await repo.open_pr(KERNEL, base="release/2.5")
    sha = await repo.commit(KERNEL, message=resolving(pr), branch="release/2.5")
    await pr.close()
    assert "Merged" in pr.labels and f"landed as [{sha[:7]}]" in pr.sticky


async def test_a_ghstack_member_lands_on_its_stacks_branch(repo):
    low, middle, _ = await open_ghstack(repo, MEMBERS)
    await repo.commit(MEMBERS["cosh"], message=resolving(low))
    assert "Merged" in low.labels and "landed as" in low.sticky
    assert f"#{low.number} (merged)" in middle.sticky


@pytest.mark.parametrize("place", ["fork", "other branch", "default branch"])
async def test_a_trailer_anywhere_else_is_not_a_landing(repo, place):
    await repo.create_branch("release")
    await repo.create_branch("other")
    pr = await repo.open_pr(KERNEL, base="release")
    if place == "fork":
        sha = (await repo.open_pr(PLAIN, by=repo.contributor, message=resolving(pr))).head
    else:
        sha = await repo.commit(PLAIN, message=resolving(pr), branch="other" if place == "other branch" else "main")
    if pr.state == "open":
        await pr.close(commit=sha)
    assert "Merged" not in pr.labels and "landed" not in pr.sticky


async def test_a_commit_that_only_closes_it_is_not_a_landing(repo):
    pr = await repo.open_pr(KERNEL)
    await repo.commit(PLAIN, message=f"Do it another way\n\nCloses #{pr.number}")
    assert pr.state == "closed" and "Merged" not in pr.labels


async def test_closing_it_after_a_revert_is_not_a_second_landing(repo):
    pr = await repo.open_pr(KERNEL)
    sha = await repo.commit(KERNEL, message=resolving(pr))
    await repo.commit({"src/add.cu": None}, message=f"Revert it\n\nThis reverts commit {sha}.")
    await pr.reopen()
    assert "landed" not in pr.sticky
    await pr.close()
    assert "landed" not in pr.sticky
