"""Pull requests and their conversation."""

import pytest

from bot.sandbox.shapes.basics import timestamp


@pytest.fixture
async def pr(repo):
    return await repo.open_pr({"a.txt": "a"})


async def test_every_change_bumps_updated_at_and_has_its_event(api, repo, pr, sandbox):
    await repo.create_branch("release")
    steps = [
        lambda: pr.add_label("urgent"),
        lambda: pr.remove_label("urgent"),
        lambda: pr.push({"a.txt": "b"}, force=True),
        lambda: pr.edit(title="Better"),
        lambda: pr.edit(base="release"),
        lambda: pr.request_review(repo.reviewer),
        *(pr.to_draft, pr.ready, pr.close, pr.reopen, pr.review, lambda: pr.comment("Thanks")),
    ]
    for step in steps:
        await step()
        assert (await api.get("pulls/1"))["updated_at"] == timestamp(sandbox.clock.now())
    events = [
        *("labeled", "unlabeled", "head_ref_force_pushed", "renamed", "base_ref_changed", "review_requested"),
        *("convert_to_draft", "ready_for_review", "closed", "reopened"),
    ]
    assert [event["event"] for event in await api.get("issues/1/events")] == events
    timeline = [event["event"] for event in await api.get("issues/1/timeline")]
    assert timeline == [*events[:2], "committed", *events[2:], "reviewed", "commented"]


async def test_labels_ignore_case_and_are_encoded_once(api, repo, pr):
    repo.create_label("ciflow/ROCm")
    repo.create_label("old", archived=True)
    await api("POST", "issues/1/labels", {"labels": ["ciflow/rocm", "module: new"]})
    assert (pr.labels, repo.labels["module: new"].color) == ({"ciflow/ROCm", "module: new"}, "ededed")
    assert (await api.get("pulls"))[0]["labels"][1]["description"] is None
    assert await api.status("POST", "issues/1/labels", {"labels": ["fine", "old"]}) == 422
    assert await api.status("DELETE", "issues/1/labels/ciflow%252Frocm") == 404
    assert [await api.status("DELETE", "issues/1/labels/ciflow%2Frocm") for _ in range(2)] == [200, 404]
    assert [label["name"] for label in await api.get("issues/1/labels")] == ["module: new"]


async def test_comments_show_their_app_and_are_listed_by_update(api, pr, sandbox):
    person = await pr.comment("First")
    own = (await api("POST", "issues/1/comments", {"body": "Second"})).data
    assert (own["user"]["login"], own["performed_via_github_app"]["slug"]) == ("backendbot[bot]", "backendbot")
    assert pr.reply() == "Second"
    await person.edit("First, edited")
    assert [c["id"] for c in await api.get("issues/comments?sort=updated&direction=desc")] == [person.id, own["id"]]
    assert [c["id"] for c in await api.get(f"issues/comments?since={timestamp(sandbox.clock.now())}")] == [person.id]
    reactions = f"issues/comments/{person.id}/reactions"
    assert [await api.status("POST", reactions, {"content": "+1"}) for _ in range(2)] == [201, 200]
    assert person.reactions == ["+1"]
    assert await api.status("DELETE", f"issues/comments/{own['id']}") == 204
    assert len(await api.get("issues/1/comments")) == 1


async def test_reviews_and_requests_for_them(api, repo, pr):
    repo.team("rocm")
    path = "pulls/1/requested_reviewers"
    for bad in ("author", "outsider", "nobody"):
        assert await api.status("POST", path, {"reviewers": ["reviewer", bad]}) == 422
    assert await api.status("POST", path, {"reviewers": ["reviewer"], "team_reviewers": ["rocm"]}) == 201
    assert pr.requested_reviewers == {"reviewer", "acme/rocm"}
    review = await pr.review("approved")
    assert (await api.get(path))["users"] == []
    await review.dismiss()
    assert [(each["state"], each["commit_id"]) for each in await api.get("pulls/1/reviews")] == [("DISMISSED", pr.head)]


async def test_a_fork_is_hard_to_find_and_can_vanish(api, repo):
    pr = await repo.open_pr({"a.txt": "a"}, by=repo.contributor, branch="fix")
    run = await pr.run_ci({"build": "success"})
    assert (await api.get(f"actions/runs/{run.id}"))["pull_requests"] == []
    assert await api.get(f"commits/{pr.head}/pulls") == await api.get("pulls?head=acme:fix") == []
    assert (await api.get("pulls?head=contributor:fix"))[0]["head"]["repo"]["fork"]
    await pr.delete_fork()
    await pr.add_label("orphan")
    await pr.review()
    assert (await api.get("pulls/1"))["head"]["repo"] is None


async def test_the_app_opens_and_closes_pull_requests(api, repo):
    await repo.commit({"a": "a"}, branch="revert-1")
    new = {"title": "Revert", "head": "revert-1", "base": "main"}
    assert [await api.status("POST", "pulls", new) for _ in range(2)] == [201, 422]
    assert await api.status("POST", "pulls", {**new, "head": "main"}) == 422
    await api("PATCH", "pulls/1", {"state": "closed"})
    assert (await api.get("pulls"), len(await api.get("issues?state=closed"))) == ([], 1)


async def test_pushes_close_pull_requests_as_on_github(api, repo):
    resolved, reached, deleted = [await repo.open_pr({name: name}) for name in "abc"]
    await repo.create_branch("main", at=reached.head)
    await repo.commit({"a": "a"}, f"Land\n\nPull Request resolved: {resolved.url}", branch="elsewhere")
    assert resolved.state == "open"
    landed = await repo.commit({"a": "a"}, f"Land\n\nPull Request resolved: {resolved.url}")
    await repo.set_ref(f"refs/heads/{deleted.branch}", None)
    assert [(pr.state, pr.merged) for pr in repo.pulls] == [("closed", False), ("closed", True), ("closed", False)]
    assert (await api.get("issues/1/events"))[-1]["commit_id"] == landed


async def test_mergeable_is_null_while_it_is_computed(api, repo, sandbox):
    sandbox.github.pulls.computing_seconds = 10
    pr = await repo.open_pr({"a": "a"})
    assert (await api.get("pulls/1"))["mergeable"] is None
    await sandbox.advance(10)
    test_merge = (await api.get("pulls/1"))["merge_commit_sha"]
    squashed = await pr.merge()
    assert (await api.get("pulls/1"))["merge_commit_sha"] == squashed == repo.sha() != test_merge
