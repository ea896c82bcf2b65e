"""Shortcuts for conversations about landing."""

import contextlib
import json

MERGE = "@backendbot merge"
GREEN = {"build": "success"}


async def enable(repo, rest="", **merge):
    await repo.configure(f"merge: {json.dumps({'enabled': True, **merge})}\n{rest}")


@contextlib.asynccontextmanager
async def at_once(world):
    """Setting up is quicker when the bot hears of it all together."""
    world.webhooks.hold()
    yield
    await world.release()


async def approve_and_test(*pulls, jobs=GREEN):
    async with at_once(pulls[0].world):
        for pr in pulls:
            await pr.review()
            await pr.run_ci(jobs)


async def _approved_pr(repo, files, details):
    pr = await repo.open_pr(files or {f"file{len(repo.pulls)}.py": "x = 1\n"}, **details)
    await pr.review()
    return pr


async def ready_pr(repo, files=None, **details):
    async with at_once(repo.world):
        pr = await _approved_pr(repo, files, details)
        await pr.run_ci(GREEN)
    return pr


async def waiting_pr(repo, files=None, **details):
    """Approved, with a merge that waits for the run which is returned beside it."""
    async with at_once(repo.world):
        pr = await _approved_pr(repo, files, details)
        run = await pr.start_ci(["build"])
    await pr.comment(MERGE)
    assert pr.reply().startswith("**Merge started**")
    return pr, run


def outcome(pr):
    """The one reply that ends a merge, after the one that starts it, if any."""
    *earlier, last = pr.replies()
    assert len(earlier) <= 1, earlier
    assert all(reply.startswith("**Merge started**") for reply in earlier), earlier
    assert not last.startswith("**Merge started**"), last
    assert "merging" not in pr.labels
    return last


def assert_refused(pr, *phrases):
    text = outcome(pr)
    assert all(phrase in text for phrase in phrases), text
    assert not pr.merged


def assert_merged(pr):
    text = outcome(pr)
    assert text.startswith("**Merged**"), text
    assert pr.merged


async def merged_pr(repo, files=None, **details):
    pr = await ready_pr(repo, files, **details)
    await pr.comment(MERGE)
    assert_merged(pr)
    return pr


def subjects(repo, ref="main", since=None):
    """Oldest first."""
    return [repo.message(sha).partition("\n")[0] for sha in repo.state.objects.history(repo.sha(ref), without=since)]


def files(repo, ref="main"):
    """Path -> text, without what every test repository has."""
    objects = repo.state.objects
    paths = [
        path for path, _ in objects.walk(objects.tree_of(repo.sha(ref))) if not path.startswith((".git", "README"))
    ]
    return {path: content.decode() for path in paths if (content := repo.file(path, ref)) is not None}


def merge_calls(world):
    return [request for request in world.requests if request.method == "PUT" and "/merge" in request.path]


def lines(count=20, **changed):
    """A file of numbered lines; `l3="x"` replaces line 3."""
    return "".join(changed.get(f"l{number}", f"line {number}") + "\n" for number in range(count))
