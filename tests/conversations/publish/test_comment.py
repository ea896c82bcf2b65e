from bot.features.publish.rules.comment import MARKER
from tests.support.code import DOCUMENT, HIP_KERNEL, KERNEL, skipping

GUARDED = "#if defined(USE_ROCM)\n" + "int a;\n" * 20 + "int lanes = 32;\n" + "int b;\n" * 20 + "#endif\n"


def stickies(pr):
    return [comment for comment in pr.comments if MARKER in comment.body]


async def test_one_comment_is_edited_in_place(repo):
    pr = await repo.open_pr(KERNEL)
    first = pr.sticky_comment.id
    assert f"**0 of 1 backend proved** at `{pr.head[:7]}` · advisory, does not block merging" in pr.sticky
    await pr.push(HIP_KERNEL)
    assert [comment.id for comment in stickies(pr)] == [first]
    assert set(pr.items) == {"cuda-tests", "rocm-tests"}
    assert "Why CUDA and ROCm?" in pr.sticky


async def test_documentation_alone_asks_for_nothing(repo):
    pr = await repo.open_pr({"docs/cuda.md": "Call cudaMalloc on gfx900.\n"}, title="Document CUDA")
    assert (pr.labels, pr.sticky, pr.check.conclusion) == (set(), None, "success")


async def test_a_guard_outside_the_hunk_is_read_once_a_blob(world, repo):
    await repo.commit({"src/lanes.cpp": GUARDED})
    pr = await repo.open_pr({"src/lanes.cpp": GUARDED.replace("32", "64")})
    assert pr.labels == {"backend: rocm"}
    assert "src/lanes.cpp:22" in pr.sticky
    await pr.push(DOCUMENT)
    blobs = [request.path for request in world.requests if "/git/blobs/" in request.path]
    assert blobs
    assert len(blobs) == len(set(blobs))


async def test_binary_and_undecodable_files_are_judged_by_path(repo):
    pr = await repo.open_pr({"kernels/rocm/a.bin": b"\0\1\2", "src/latin.cu": "// é\nint x;\n".encode("latin-1")})
    assert pr.labels == {"backend: cuda", "backend: rocm"}


async def test_an_event_that_changes_nothing_causes_no_write(world, repo):
    pr = await repo.open_pr(KERNEL)
    world.requests.clear()
    await pr.edit(body="A better description.")
    await world.restart()
    await pr.add_label("urgent", by=repo.maintainer)
    assert world.requests
    assert world.writes == []


async def test_events_that_arrive_together_make_one_comment(world, repo):
    world.webhooks.hold()
    pr = await repo.open_pr(KERNEL, labels=["urgent"])
    await pr.push(HIP_KERNEL)
    await world.release(reverse=True, twice=True)
    assert len(stickies(pr)) == 1
    assert pr.labels == {"urgent", "backend: cuda", "backend: rocm"}


async def test_the_comment_is_found_past_the_first_page(world, repo):
    pr = await repo.open_pr(DOCUMENT)
    for _ in range(101):
        world.github.issues.comment(pr.record, "Nice.", repo.reviewer)
    await pr.push(KERNEL)
    await world.restart(lose_database=True)
    await pr.push(HIP_KERNEL)
    assert len(stickies(pr)) == 1


async def test_the_oldest_copy_is_kept(world, repo):
    pr = await repo.open_pr(KERNEL)
    oldest = pr.sticky_comment.id
    world.github.issues.comment(pr.record, pr.sticky, world.github.apps.own.bot)
    await pr.push(DOCUMENT)
    assert [comment.id for comment in stickies(pr)] == [oldest]


async def test_a_pasted_marker_is_left_alone_and_any_app_name_works(world, repo):
    world.github.apps.rename("gpu-helper")
    await world.restart()
    pr = await repo.open_pr(DOCUMENT)
    pasted = await pr.comment(f"{MARKER}\nMine.", by=repo.outsider)
    await pr.push(KERNEL)
    await pr.push(HIP_KERNEL)
    assert pasted.body == f"{MARKER}\nMine."
    assert len(stickies(pr)) == 2


async def test_a_lost_reply_makes_no_second_comment(world, repo):
    world.allow("errors")
    world.faults.lose_reply("POST */comments")
    pr = await repo.open_pr(KERNEL)
    await world.advance(60)
    assert len(stickies(pr)) == 1


async def test_a_deleted_comment_comes_back(repo):
    pr = await repo.open_pr(KERNEL)
    await pr.sticky_comment.delete()
    assert "cuda-tests" in pr.items


async def test_a_failing_label_call_stops_neither_comment_nor_check(world, repo):
    world.allow("errors")
    world.faults.fail("POST */labels", times=None)
    pr = await repo.open_pr(KERNEL)
    assert (pr.labels, set(pr.items), pr.check.conclusion) == (set(), {"cuda-tests"}, "neutral")
    world.faults.clear()
    await world.advance(60)
    assert pr.labels == {"backend: cuda"}


async def test_a_push_between_two_reads_is_not_taken_for_the_old_head(world, repo):
    await repo.configure("gate: required")
    pr = await repo.open_pr(DOCUMENT)
    world.faults.before("GET */files", lambda: pr.push({"src/add.cu": None, "docs/b.md": "b\n"}))
    untested = await pr.push(KERNEL)
    assert [check.conclusion for check in pr.checks_at(untested)] == []
    assert pr.check.conclusion == "success"


async def test_a_file_name_stays_text(repo):
    pr = await repo.open_pr({"src/`@acme/all <!-- item:x passed required --> [x](y).cu": "int x;\n"})
    assert set(pr.items) == {"cuda-tests"}
    assert "<!-- item:x" not in pr.sticky


async def test_null_fields_read_as_empty(repo):
    pr = await repo.open_pr(KERNEL, body=None, by=repo.contributor)
    await pr.delete_fork()
    await pr.edit(title="Faster add")
    assert "None" not in pr.sticky
    assert pr.labels == {"backend: cuda"}


async def test_without_config_the_release_item_shows_what_to_add(repo):
    workflow = "on: {workflow_dispatch: {inputs: {amdgpu_family: {type: string}}}}\njobs: {}\n"
    await repo.commit({".github/workflows/release_wheels.yml": workflow, **skipping()})
    pr = await repo.open_pr(skipping("gfx900"))
    assert "Trigger a release workflow to verify the ROCm build for gfx900" in pr.item("release").text
    assert not pr.item("release").required
    assert 'workflow: release_wheels.yml\n    inputs:\n      amdgpu_family: "{arch}"' in pr.sticky
    await pr.comment("@backendbot verify", by=repo.maintainer)
    assert "Nothing to start" in pr.reply()
    assert repo.dispatches == []


async def test_a_huge_checklist_fits_with_every_item(repo):
    items = "".join(f"  - {{id: i{number}, text: {'é' * 900}}}\n" for number in range(60))
    await repo.configure(f"checklist:\n{items}")
    pr = await repo.open_pr(KERNEL)
    assert len(pr.items) == 61
    assert len(pr.check.summary.encode()) < 65_535
