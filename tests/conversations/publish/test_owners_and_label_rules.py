import pytest

from tests.support.summaries import KERNEL, PLAIN, cc_lines

OWNERS = """
backends:
  cuda: {owners: ["@maintainer", "@author"]}
  rocm: {owners: ["@acme/rocm", "@Maintainer"]}
"""
HIP = {"src/add.hip": "__global__ void add() {}\n"}


async def test_owners_are_in_the_first_comment_and_never_mentioned_again(repo, world):
    await repo.configure(OWNERS)
    pr = await repo.open_pr(KERNEL, body="My words.")
    (first,) = (request for request in world.writes if request.path.endswith("/comments"))
    assert "cc @maintainer" in first.body["body"]
    await world.restart(lose_database=True)
    await pr.push({"src/add.cu": "__global__ void add(int) {}\n"})
    assert (cc_lines(pr), pr.replies(), pr.body) == (["cc @maintainer"], [], "My words.")
    assert not pr.requested_reviewers


async def test_owners_who_become_due_later_get_one_short_comment(repo, world):
    await repo.configure(OWNERS)
    pr = await repo.open_pr(KERNEL)
    await pr.push(HIP)
    assert pr.reply().startswith("cc @acme/rocm\n")
    await world.restart(lose_database=True)
    await pr.push({"b.py": "1"})
    assert (cc_lines(pr), pr.replies()) == (["cc @maintainer"], [])


async def test_a_deleted_comment_comes_back_without_its_mentions(repo):
    await repo.configure(OWNERS)
    pr = await repo.open_pr(KERNEL)
    await pr.sticky_comment.delete()
    await pr.push({"b.py": "1"})
    assert cc_lines(pr) == []


async def test_a_comment_whose_reply_was_lost_mentions_once(repo, world):
    world.allow("errors")
    await repo.configure(OWNERS)
    world.faults.lose_reply("POST */comments")
    pr = await repo.open_pr(KERNEL)
    await world.advance(60)
    assert (cc_lines(pr), len(pr.comments)) == (["cc @maintainer"], 1)


async def test_a_draft_holds_mentions_and_review_requests(repo):
    await repo.configure(OWNERS + "people: {request_review: true}")
    pr = await repo.open_pr(KERNEL, draft=True)
    assert "@maintainer" not in pr.sticky and not pr.requested_reviewers
    await pr.ready()
    assert pr.reply().startswith("cc @maintainer\n")
    assert set(pr.requested_reviewers) == {"maintainer"}
    await pr.to_draft()
    await pr.push(HIP)
    assert pr.replies() == []


async def test_a_bad_rebase_holds_mentions_until_the_next_push(repo):
    await repo.configure(OWNERS + "max_commits: 2")
    pr = await repo.open_pr(PLAIN)
    good = pr.head
    await pr.push({"b.py": "1"})
    await pr.push(HIP | KERNEL)
    assert "@acme/rocm" not in pr.sticky and pr.replies() == []
    await pr.reset(good)
    await pr.push(KERNEL)
    assert [line for comment in pr.comments for line in comment.body.splitlines() if "@maint" in line] == [
        "cc @maintainer"
    ]


async def test_one_owner_who_cannot_review_does_not_stop_the_others(repo):
    repo.team("rocm", [repo.reviewer])
    await repo.configure(
        "backends: {rocm: {owners: [outsider, acme/rocm, maintainer]}}\npeople: {request_review: true}"
    )
    pr = await repo.open_pr(HIP)
    assert {name.rpartition("/")[2] for name in pr.requested_reviewers} == {"maintainer", "rocm"}
    await pr.review("commented", by=repo.maintainer)
    await pr.push({"b.py": "1"})
    assert "maintainer" not in pr.requested_reviewers


async def test_a_labels_owners_are_told_even_without_a_checklist(repo):
    await repo.configure("people: {owners: {'oncall: *': reviewer}}")
    pr = await repo.open_pr(PLAIN)
    await pr.add_label("Oncall: distributed", by=repo.maintainer)
    assert pr.reply().startswith("cc @reviewer\n")
    assert pr.sticky is None


async def test_the_tracking_issue_that_pytorchbots_config_names(repo):
    issue = await repo.open_issue("Subscriptions", "* backend: cuda @reviewer @triager\n* module: nn @admin")
    await repo.commit({".github/pytorch-probot.yml": f"tracking_issue: {issue.number}"})
    await repo.configure("pytorch_probot: true")
    pr = await repo.open_pr(KERNEL, body="cc @someone")
    assert (cc_lines(pr), pr.body) == (["cc @reviewer @triager"], "cc @someone")


@pytest.mark.parametrize("status", [404, 410])
async def test_a_tracking_issue_that_is_gone_leaves_the_other_owners(repo, world, status):
    world.faults.fail("GET */issues/999", status=status, times=None)
    await repo.configure(OWNERS + "people: {tracking_issue: 999}")
    assert cc_lines(await repo.open_pr(KERNEL)) == ["cc @maintainer"]


async def test_a_dry_run_mentions_nobody(repo):
    await repo.configure(OWNERS + "dry_run: true\npeople: {request_review: true}")
    pr = await repo.open_pr(KERNEL)
    assert not pr.comments and not pr.requested_reviewers


RULES = """
people:
  label_rules:
    - {any: ["backend: cuda", "backend: rocm"], then: gpu}
    - {all: [gpu, urgent], then: triage review}
"""


async def test_labels_follow_from_labels_and_go_with_them(repo):
    await repo.configure(RULES)
    pr = await repo.open_pr(KERNEL | PLAIN)
    assert pr.labels == {"backend: cuda", "gpu"}
    await pr.add_label("urgent", by=repo.maintainer)
    assert "triage review" in pr.labels
    await pr.push({"src/add.cu": None})
    assert pr.labels == {"urgent"}


async def test_a_label_that_a_person_removed_implies_nothing(repo):
    await repo.configure(RULES)
    pr = await repo.open_pr(KERNEL)
    await pr.remove_label("gpu", by=repo.maintainer)
    await pr.add_label("urgent", by=repo.maintainer)
    assert pr.labels == {"backend: cuda", "urgent"}


REQUIRED = "gate: required\nlabeler: true\npeople: {required_label: ['release notes: *', 'topic: not user facing']}"


async def test_a_required_label_is_a_checklist_item(repo):
    await repo.configure(REQUIRED)
    repo.create_label("topic: not user facing")
    pr = await repo.open_pr(PLAIN)
    assert (pr.item("label").state, pr.check.conclusion) == ("open", "action_required")
    await pr.comment('@backendbot label "topic: not user facing"', by=repo.maintainer)
    assert (pr.item("label").state, pr.check.conclusion) == ("passed", "success")
    await pr.remove_label("topic: not user facing", by=repo.maintainer)
    assert pr.item("label").state == "open"


async def test_a_label_that_the_bot_adds_settles_the_required_one(repo):
    await repo.commit({".github/labeler.yml": "'release notes: tools': ['tools/**']"})
    await repo.configure(REQUIRED)
    assert (await repo.open_pr(PLAIN)).item("label").state == "passed"


async def test_labeler_labels_that_differ_only_in_case_are_one_label(repo):
    await repo.commit({".github/labeler.yml": "JIT: src/jit/**\njit:\n- changed-files: [any-glob-to-any-file: t/**]"})
    await repo.configure("labeler: true")
    for paths in (["src/jit/a.py"], ["t/a.py"], ["src/jit/b.py", "t/b.py"]):
        assert (await repo.open_pr(dict.fromkeys(paths, "x\n"))).labels == {"JIT"}
