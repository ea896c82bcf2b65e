import pytest

from tests.support.code import RELEASE_OF_A_COMMIT, skipping, with_release_item


async def finished(repo, ref, title="Release gfx900", workflow="release.yml", conclusion="success"):
    run = await repo.start_run(workflow, title, ref=ref, by=repo.maintainer)
    await run.finish(conclusion)
    return run


async def test_a_run_in_the_test_plan_ticks_the_item(repo):
    await with_release_item(repo)
    pr = await repo.open_pr(skipping("gfx900"))
    run = await finished(repo, pr.branch)
    assert pr.item("release").state == "open"
    await pr.edit(body=f"## Test Plan\n\n[release]({run.url}/job/1).")
    assert pr.item("release").state == "passed"
    assert "linked by author" in pr.item("release").text


async def test_a_run_linked_in_a_comment_is_followed_to_its_end(repo):
    await with_release_item(repo)
    pr = await repo.open_pr(skipping("gfx900"))
    run = await repo.start_run("release.yml", "Release gfx900", ref=pr.branch, by=repo.maintainer)
    await pr.comment(f"Started {run.url}", by=repo.maintainer)
    assert pr.item("release").state == "running"
    await run.finish("success")
    assert pr.check.conclusion == "success"


@pytest.mark.parametrize(
    ("difference", "objection"),
    [
        ({"workflow": "wheels.yml"}, "is a run of `wheels.yml`"),
        ({"ref": "main"}, "not on this commit"),
        ({"title": "Release gfx9000"}, "does not name gfx900"),
        ({"conclusion": "failure"}, "failed"),
    ],
)
async def test_a_link_that_does_not_count_says_why(repo, difference, objection):
    await with_release_item(repo)
    pr = await repo.open_pr(skipping("gfx900"))
    run = await finished(repo, **{"ref": pr.branch} | difference)
    await pr.comment(run.url)
    assert objection in pr.item("release").text
    assert pr.check.conclusion == "action_required"


async def test_another_repository_or_host_does_not_count(repo):
    await with_release_item(repo)
    pr = await repo.open_pr(skipping("gfx900"))
    run = await finished(repo, pr.branch)
    await pr.comment(f"https://elsewhere.example/?to={run.url} and {run.url.replace('widgets', 'other')}")
    assert "is in another repository" in pr.item("release").text
    assert pr.item("release").state == "open"


async def test_where_an_input_picks_the_ref_the_title_must_hold_the_commit(repo):
    await with_release_item(repo, workflow=RELEASE_OF_A_COMMIT)
    pr = await repo.open_pr(skipping("gfx900"))
    run = await finished(repo, "main", f"Release gfx900 {pr.head}")
    await pr.comment(run.url)
    assert pr.item("release").state == "passed"


async def test_or_a_writer_must_confirm_it(repo):
    await with_release_item(repo, workflow=RELEASE_OF_A_COMMIT)
    pr = await repo.open_pr(skipping("gfx900"))
    await pr.comment((await finished(repo, pr.branch)).url)
    assert f"A maintainer confirms with `@backendbot check release {pr.head}`" in pr.item("release").text
    repo.user("author", role="read")
    await pr.comment("@backendbot check release")
    assert "Only a maintainer can confirm" in pr.reply()
    await pr.comment(f"@backendbot check release {pr.head}", by=repo.maintainer)
    assert pr.item("release").state == "passed"


async def test_a_title_that_the_author_chose_vouches_for_nothing(repo):
    await with_release_item(repo, inputs="{}")
    pr = await repo.open_pr(skipping("gfx900"), by=repo.contributor)
    run = await pr.run_ci({"a": "success"}, workflow="release.yml", event="pull_request_target", title=pr.head)
    await pr.comment(run.url)
    assert "A maintainer confirms" in pr.item("release").text
