"""app.yml asks for what the bot uses, and no more."""

from bot.github.manifest import read_manifest
from bot.server.handlers.routes import router

ALWAYS_SENT = {"installation", "installation_repositories"}
CONFIG = """
backends: {rocm: {owners: ["@acme/rocm"]}}
checklist:
  - {id: wheels, text: Build the wheels, workflow: release.yml}
  - {id: sign-off, text: The ROCm team approves, approval: ["@acme/rocm"]}
"""


def test_it_subscribes_to_exactly_the_events_that_have_handlers():
    handled = {*router._shallow_routes, *router._deep_routes}
    assert set(read_manifest()["default_events"]) == handled - ALWAYS_SENT


async def test_everything_but_landing_works_without_write_access_to_code(world):
    world.github.apps.set_permissions(dict(read_manifest()["default_permissions"]))
    workflow = "on: {workflow_dispatch: {}}\njobs: {build: {runs-on: linux}}\n"
    files = {".github/workflows/release.yml": workflow, ".github/backendbot.yml": CONFIG}
    repo = await world.create_repo(files=files, private=True)
    repo.team("rocm", [repo.reviewer])
    pr = await repo.open_pr({"src/add.hip": "__global__ void add() {}\n"})
    run = await pr.run_ci({"rocm test": "failure"}, logs={"rocm test": "add.hip:1:1: error: no such type"})
    assert "no such type" in pr.sticky
    rerun = await pr.comment("@backendbot rerun failed", by=repo.maintainer)
    await run.finish("success")
    await pr.comment("@backendbot verify wheels", by=repo.maintainer)
    await repo.dispatches[0].finish("success", jobs={"build": "success"})
    await pr.review("approved", by=repo.reviewer)
    group = await pr.merge_group()
    assert (pr.labels, bool(rerun.reactions)) == ({"backend: rocm"}, True)
    assert (pr.check.conclusion, group.check.conclusion) == ("success", "success")
    assert [request for request in world.requests if request.status == 403] == []
