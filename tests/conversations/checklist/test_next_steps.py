"""An open item says why its jobs did not run, and `verify` starts them where that is safe."""

from fnmatch import fnmatch

import pytest

from tests.support.actions import TEST_STEP, cuda_build, cuda_tests, is_only_built, job, passes_its_tests, workflow
from tests.support.code import DOCUMENT, KERNEL, RELEASE_WORKFLOW, with_item, with_release_item

GREEN, RED = "success", "failure"
HAS_LABEL = "contains(github.event.pull_request.labels.*.name, 'run-gpu')"
ON_LABELS = {"pull_request": {"types": ["opened", "synchronize", "labeled"]}}
FILTERED = {"pull_request": {"paths": ["kernels/**"]}}
DISPATCHABLE = FILTERED | {"workflow_dispatch": None}
ON_TAG = {"push": {"tags": ["ciflow/gpu/*"]}}
UPLOAD = {"run": "twine upload dist/*"}
BUILDS = workflow("build.yml", {"linux": cuda_build()})


def text(pr):
    return pr.item("cuda-tests").text


async def verify(pr, words="", by=None):
    await pr.comment(f"@backendbot verify {words}", by=by or pr.github.account("maintainer"))


async def test_the_first_comment_waits_for_the_jobs_that_the_triggers_predict(world, repo):
    await repo.commit(workflow("gpu.yml", {"gpu": cuda_tests()}))
    pr = await repo.open_pr(KERNEL)
    assert "**CUDA**: waiting for `gpu.yml` <!--" in text(pr)
    await world.advance(301)
    assert pr.item("cuda-tests").state == "open"
    assert "`gpu.yml` did not start" in text(pr)


async def test_one_workflows_tests_wait_for_another_that_is_due_but_not_for_ever(world, repo):
    await repo.commit(workflow("gpu.yml", {"gpu": cuda_tests()}) | workflow("big.yml", {"big": cuda_tests()}))
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"gpu": GREEN}, "gpu.yml")
    assert pr.item("cuda-tests").state == "running"
    await world.advance(301)
    assert passes_its_tests(pr)
    assert "`big.yml` did not start" in text(pr)


@pytest.mark.parametrize(
    ("on", "condition", "opened", "words"),
    [
        (FILTERED, "true", {}, "`gpu.yml` runs only for `kernels/**`"),
        (ON_LABELS, HAS_LABEL, {}, "needs the label `run-gpu`"),
        ("pull_request", "${{ !github.event.pull_request.draft }}", {"draft": True}, "no longer a draft"),
        ("pull_request", "${{ !github.event.pull_request.head.repo.fork }}", {"by": "contributor"}, "for a fork"),
        ({"pull_request": {"branches": ["stable"]}}, "true", {}, "only for the branch `stable`"),
    ],
)
async def test_a_build_is_no_pass_where_a_test_was_held_back(repo, on, condition, opened, words):
    await repo.commit(BUILDS | workflow("gpu.yml", {"gpu": cuda_tests(if_=condition)}, on=on))
    pr = await repo.open_pr(KERNEL, **{key: getattr(repo, v) if key == "by" else v for key, v in opened.items()})
    await pr.run_ci({"linux": GREEN}, "build.yml")
    assert pr.item("cuda-tests").state == "open"
    assert words in text(pr)


async def test_a_build_passes_where_only_the_nightly_tests(repo):
    jobs = {"linux": cuda_build(), "gpu": cuda_tests(if_="github.event_name == 'schedule'")}
    await repo.commit(workflow("ci.yml", jobs, on={"pull_request": None, "schedule": [{"cron": "0 0 * * *"}]}))
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"linux": GREEN, "gpu": "skipped"})
    assert is_only_built(pr)


async def test_a_nightly_is_named_but_started_only_by_its_file(repo):
    on = {"schedule": [{"cron": "0 0 * * *"}], "workflow_dispatch": None}
    await repo.commit(workflow("nightly.yml", {"gpu": cuda_tests()}, on=on))
    pr = await repo.open_pr(KERNEL)
    assert "`nightly.yml` runs only on a schedule" in text(pr)
    assert "verify" not in text(pr)
    await verify(pr)
    assert "Nothing to start" in pr.reply()
    await verify(pr, "nigthly.yml")
    assert "Did you mean `nightly.yml`?" in pr.reply()
    await verify(pr, "nightly.yml")
    await repo.last_run.finish(jobs={"gpu": GREEN})
    assert passes_its_tests(pr)


async def test_verify_dispatches_a_workflow_that_a_path_filter_left_out(repo):
    matrix = {"matrix": {"python": ["3.11", "3.12"]}}
    await repo.commit(workflow("gpu.yml", {"gpu": cuda_tests(strategy=matrix)}, on=DISPATCHABLE))
    pr = await repo.open_pr(KERNEL)
    assert "`@backendbot verify cuda` to dispatch `gpu.yml` on this branch (2 jobs)" in text(pr)
    await pr.press("Verify")
    assert pr.item("cuda-tests").state == "running"
    await verify(pr, "cuda")
    assert "Nothing to start" in pr.reply()
    [run] = repo.dispatches
    assert (run.workflow, run.ref) == ("gpu.yml", pr.branch)
    await run.finish(jobs={"gpu (3.11)": GREEN, "gpu (3.12)": RED})
    assert pr.item("cuda-tests").state == "failed"
    await run.rerun(failed_only=True)
    await run.finish(GREEN)
    assert passes_its_tests(pr)


async def test_verify_adds_the_label_that_the_job_waits_for(repo):
    await repo.commit(workflow("gpu.yml", {"gpu": cuda_tests(if_=HAS_LABEL)}, on=ON_LABELS))
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"gpu": "skipped"}, "gpu.yml")
    assert "to add the label `run-gpu` (1 job)" in text(pr)
    await verify(pr, "cuda")
    assert "run-gpu" in pr.labels
    assert pr.item("cuda-tests").state == "running"
    await pr.run_ci({"gpu": GREEN}, "gpu.yml")
    assert passes_its_tests(pr)


async def test_the_wait_for_a_run_begins_once_its_label_is_added(repo, world):
    await repo.commit(workflow("gpu.yml", {"gpu": cuda_tests(if_=HAS_LABEL)}, on=ON_LABELS))
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"gpu": "skipped"}, "gpu.yml")
    world.faults.fail("POST */issues/*/labels", 403, message="secondary rate limit", headers={"Retry-After": "400"})
    await verify(pr, "cuda")
    await world.advance(450)
    assert ("run-gpu" in pr.labels, pr.item("cuda-tests").state) == (True, "running")


async def test_cancel_stops_the_run_that_a_label_started(repo):
    await repo.commit(workflow("gpu.yml", {"gpu": cuda_tests(if_=HAS_LABEL)}, on=ON_LABELS))
    pr = await repo.open_pr(KERNEL)
    await verify(pr, "cuda")
    run = await pr.start_ci(["gpu"], "gpu.yml")
    await pr.comment("@backendbot cancel", by=repo.maintainer)
    assert (run.conclusion, "run-gpu" in pr.labels) == ("cancelled", False)


async def test_a_fork_gets_the_label_only_for_the_commit_that_a_writer_names(repo):
    await repo.commit(workflow("gpu.yml", {"gpu": cuda_tests(if_=HAS_LABEL)}, on=ON_LABELS))
    pr = await repo.open_pr(KERNEL, by=repo.contributor)
    assert f"`@backendbot verify cuda {pr.head}`" in text(pr)
    await verify(pr, "cuda")
    assert "name the commit" in pr.reply()
    await verify(pr, f"cuda {pr.head}")
    assert "run-gpu" in pr.labels
    await pr.push({"src/b.cu": "int b;\n"})
    assert "run-gpu" not in pr.labels


async def test_verify_pushes_a_ciflow_tag_for_that_commit_alone(repo):
    await repo.commit(workflow("gpu.yml", {"gpu": cuda_tests()}, on=FILTERED | ON_TAG))
    pr = await repo.open_pr(KERNEL)
    tag, tagged = f"ciflow/gpu/{pr.number}", pr.head
    assert f"to push the tag `{tag}`" in text(pr)
    await verify(pr)
    assert repo.sha(tag) == tagged
    await repo.run_ci({"gpu": GREEN}, "gpu.yml", ref=tag)
    assert passes_its_tests(pr)
    await pr.push({"src/b.cu": "int b;\n"})
    assert (repo.sha(tag), pr.item("cuda-tests").state) == (tagged, "stale")
    await verify(pr)
    assert repo.sha(tag) == pr.head


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (workflow("gpu.yml", {"gpu": cuda_tests(TEST_STEP, UPLOAD)}, on=DISPATCHABLE), "twine"),
        (
            workflow(
                "gpu.yml",
                {"gpu": cuda_tests(if_="github.ref == 'refs/heads/main' || github.head_ref")},
                on=DISPATCHABLE,
            ),
            "would not run",
        ),
        (
            workflow(
                "gpu.yml",
                {"gpu": cuda_tests()},
                on=FILTERED | {"workflow_dispatch": {"inputs": {"arch": {"required": True}}}},
            ),
            "needs a value",
        ),
        (
            workflow("gpu.yml", {"gpu": cuda_tests()}, on=FILTERED | ON_TAG)
            | workflow("ship.yml", {"ship": job(UPLOAD)}, on={"push": {"tags": ["**"]}}),
            "ship.yml",
        ),
    ],
)
async def test_an_unsafe_route_is_not_offered_and_is_refused_with_the_config_that_allows_it(repo, files, cause):
    await repo.commit(files)
    pr = await repo.open_pr(KERNEL)
    assert "verify" not in text(pr)
    await verify(pr)
    reply = pr.reply()
    assert cause in reply
    assert "checklist:\n  - id: cuda-tests\n" in reply
    assert not repo.dispatches
    assert not repo.tags


async def test_the_config_lines_of_a_refusal_work_as_printed(repo):
    await repo.commit(workflow("gpu.yml", {"gpu": cuda_tests(TEST_STEP, UPLOAD)}, on=DISPATCHABLE))
    pr = await repo.open_pr(KERNEL)
    await verify(pr)
    await repo.configure(pr.reply().split("```yaml\n")[1].partition("```")[0])
    await verify(pr)
    await repo.last_run.finish(jobs={"gpu": GREEN})
    assert passes_its_tests(pr)


async def test_a_dispatch_is_judged_by_the_branchs_own_copy_of_the_workflow(repo):
    await repo.commit(workflow("gpu.yml", {"gpu": cuda_tests(TEST_STEP, UPLOAD)}, on=DISPATCHABLE))
    pr = await repo.open_pr(KERNEL)
    await repo.commit(workflow("gpu.yml", {"gpu": cuda_tests()}, on=DISPATCHABLE))
    await verify(pr)
    assert "twine" in pr.reply()


@pytest.mark.parametrize("on", [DISPATCHABLE, FILTERED | ON_TAG])
async def test_a_fork_is_never_offered_a_line_that_would_be_refused(repo, on):
    await repo.commit(workflow("gpu.yml", {"gpu": cuda_tests()}, on=on))
    pr = await repo.open_pr(KERNEL, by=repo.contributor)
    assert "verify" not in text(pr)
    await verify(pr, by=repo.contributor)
    assert "fork" in (reply := pr.reply())
    assert "@backendbot verify" not in reply


async def test_the_owners_are_not_asked_to_start_what_allow_forks_forbids(repo):
    await with_item(repo, "ciflow: gpu")
    pr = await repo.open_pr(KERNEL, by=repo.contributor)
    await verify(pr, by=repo.contributor)
    assert "`allow_forks` is off" in (reply := pr.reply())
    assert "@backendbot verify" not in reply


async def test_a_tag_is_not_offered_without_the_permission_to_push_it(world, repo):
    world.withhold("contents:write")
    await repo.commit(workflow("gpu.yml", {"gpu": cuda_tests()}, on=FILTERED | ON_TAG))
    pr = await repo.open_pr(KERNEL)
    assert "verify" not in text(pr)
    await verify(pr)
    assert "contents: write" in pr.reply()


@pytest.mark.parametrize("pattern", ["POST */dispatches", "POST */issues/*/labels"])
async def test_a_crash_while_taking_a_route_starts_ci_once(world, repo, pattern):
    jobs, on = {"gpu": cuda_tests()}, DISPATCHABLE
    if "labels" in pattern:
        jobs, on = {"gpu": cuda_tests(if_=HAS_LABEL)}, ON_LABELS
    await repo.commit(workflow("gpu.yml", jobs, on=on))
    pr = await repo.open_pr(KERNEL)
    world.requests.clear()
    world.faults.after(pattern, world.crash)
    await verify(pr)
    await world.start_bot()
    await world.advance(120)
    assert len([write for write in world.writes if fnmatch(f"{write.method} {write.path}", pattern)]) == 1
    assert pr.item("cuda-tests").state == "running"


async def test_a_run_that_a_maintainer_started_counts_only_when_it_passes(repo):
    await repo.commit(workflow("gpu.yml", {"gpu": cuda_tests()}, on=DISPATCHABLE))
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"gpu": RED}, "gpu.yml", event="workflow_dispatch", by=repo.maintainer)
    assert pr.item("cuda-tests").state == "open"
    assert "started by hand, so it does not block" in pr.sticky
    await pr.run_ci({"gpu": GREEN}, "gpu.yml", event="workflow_dispatch", by=repo.maintainer)
    assert passes_its_tests(pr)


async def test_a_run_by_hand_does_not_count_when_an_input_can_pick_other_code(repo):
    gpu = cuda_tests()
    gpu["steps"][0] = {"uses": "actions/checkout@v4", "with": {"ref": "${{ inputs.ref }}"}}
    await repo.commit(workflow("gpu.yml", {"gpu": gpu}, on={"workflow_dispatch": {"inputs": {"ref": {}}}}))
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"gpu": GREEN}, "gpu.yml", event="workflow_dispatch", by=repo.maintainer)
    assert pr.item("cuda-tests").state == "open"


@pytest.mark.parametrize(
    "item",
    [
        "{id: cuda-tests, ciflow: gpu}",
        "{id: cuda-tests, ciflow: gpu, checks: gpu}",
        "{id: big, text: Big, ciflow: gpu}",
    ],
)
@pytest.mark.parametrize("by_tag", [True, False])
async def test_a_ciflow_item_is_proved_by_its_tag_or_by_the_pull_requests_own_jobs(repo, item, by_tag):
    await repo.commit(workflow("gpu.yml", {"gpu": cuda_tests()}, on={"pull_request": None} | ON_TAG))
    await repo.configure(f"checklist: [{item}]")
    pr = await repo.open_pr(KERNEL)
    if by_tag:
        await verify(pr)
        await repo.run_ci({"gpu": GREEN}, "gpu.yml", ref=f"ciflow/gpu/{pr.number}")
    else:
        await pr.run_ci({"gpu": GREEN}, "gpu.yml")
    assert {each.state for each in pr.items.values()} == {"passed"}


async def test_a_change_that_names_no_architecture_gets_the_workflows_default(repo):
    await with_release_item(repo, "when: {paths: 'src/**'}", workflow=RELEASE_WORKFLOW)
    pr = await repo.open_pr(KERNEL | DOCUMENT)
    await verify(pr)
    assert (repo.last_run.inputs, repo.last_run.title) == ({}, "Release gfx906")
    await repo.last_run.finish(GREEN)
    assert pr.item("release").state == "passed"
