"""An Enterprise Server or a test double may omit fields and whole endpoints. The main job goes on, quietly."""

import base64
import logging

import pytest

INTERVAL = 300
KERNEL = {"src/add.hip": "__global__ void add() {}\n"}
ROCM = "backend: rocm"


@pytest.fixture
async def repo(sandbox):
    """Installed before the bot starts, so that no installation event comes."""
    sandbox.allow("contract")
    return await sandbox.create_repo()


def lack(sandbox, *paths):
    for path in paths:
        sandbox.faults.fail(f"GET {path}", status=404, times=None)


def rewrite(sandbox, route, change):
    def observe(request, reply):
        if request.route.endswith(route):
            reply.data = change(reply.data)

    sandbox.api.reply_observers.append(observe)


def without(*names):
    return lambda data: {name: value for name, value in data.items() if name not in names}


@pytest.mark.parametrize(
    "path",
    [
        "/app/hook/deliveries",
        "/app/installations",
        "/installation/repositories",
        "*/actions/runs",
        "*/pulls",
        "*/reviews",
        "*/events",
        "*/widgets/labels",
    ],
)
async def test_a_missing_endpoint_is_mentioned_at_most_once(sandbox, repo, caplog, path):
    lack(sandbox, path)
    await sandbox.start_bot(sweep_seconds=INTERVAL)
    pr = await repo.open_pr(KERNEL)
    await sandbox.advance(3 * INTERVAL)
    assert (pr.labels, pr.check.conclusion, len(pr.comments)) == ({ROCM}, "neutral", 1)
    assert sum(record.levelno >= logging.WARNING for record in caplog.records) <= 1


async def test_without_the_lists_of_installations_the_known_repositories_are_swept(sandbox, repo):
    lack(sandbox, "/app/installations*", "/installation/repositories")
    await sandbox.start_bot(sweep_seconds=INTERVAL)
    await repo.open_pr(KERNEL)
    sandbox.webhooks.hold()
    unheard = await repo.open_pr(KERNEL)
    await sandbox.advance(INTERVAL)
    assert unheard.labels == {ROCM}


async def test_an_installation_that_is_not_listed_but_gives_tokens_is_kept(sandbox, repo):
    rewrite(sandbox, "/app/installations", lambda rows: [])
    lack(sandbox, "/app/installations/*")
    await sandbox.start_bot(sweep_seconds=INTERVAL)
    await repo.open_pr(KERNEL)
    await sandbox.advance(2 * INTERVAL)
    assert (await repo.open_pr(KERNEL)).labels == {ROCM}


async def test_polling_follows_outside_ci_where_there_is_no_actions(sandbox, repo):
    lack(sandbox, "*/actions/runs")
    await sandbox.start_bot(webhooks=False, sweep_seconds=20)
    pr = await repo.open_pr(KERNEL)
    await sandbox.advance(60)
    await pr.report_status("rocm test", "failure")
    await sandbox.advance(80)
    assert "1 new failure" in pr.sticky


async def test_a_blob_that_comes_as_json_is_decoded(sandbox, repo):
    guarded = "#ifdef USE_ROCM\n" + "int a;\n" * 20 + "int b;\n" + "int c;\n" * 20 + "#endif\n"
    await repo.commit({"src/a.cpp": guarded})
    rewrite(sandbox, "/{file_sha}", lambda raw: {"encoding": "base64", "content": base64.encodebytes(raw).decode()})
    await sandbox.start_bot()
    pr = await repo.open_pr({"src/a.cpp": guarded.replace("int b", "long b")})
    assert pr.labels == {ROCM}


@pytest.mark.parametrize("missing", [("slug",), ("slug", "html_url")])
async def test_an_app_without_a_slug_still_knows_its_comment_and_its_name(sandbox, repo, missing):
    rewrite(sandbox, "/app", without(*missing))
    await sandbox.start_bot()
    pr = await repo.open_pr(KERNEL)
    await pr.comment("@backendbot help")
    assert "verify" in pr.reply()
    assert len(pr.comments) == 3


async def test_a_token_that_lists_no_permissions_leaves_refusing_to_github(sandbox, repo):
    rewrite(sandbox, "/access_tokens", without("permissions", "expires_at"))
    await sandbox.start_bot()
    assert await sandbox.bot.services.github.installation(repo.installation_id).permits("contents")


async def test_a_webhook_that_gives_only_the_number_is_enough(sandbox, repo):
    def strip(event, payload):
        if event == "pull_request":
            payload["pull_request"] = {"number": payload["number"], "head": {}}

    sandbox.webhooks.observers.append(strip)
    await sandbox.start_bot()
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"rocm test": "success"})
    assert (pr.labels, pr.check.conclusion) == ({ROCM}, "success")
