"""Does pending work survive an upgrade? python -m benchmarks.upgrade OLD_CHECKOUT

The old checkout's server is stopped with two merges and two dispatches pending. This checkout's server then starts on
the same database, and must finish each exactly once. It runs on SQLite and on a PostgreSQL of its own. Both servers use
this Python, so it needs the dependencies of both.
"""

import argparse
import asyncio
import contextlib
import os
import signal
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import uvloop

from benchmarks.faults.project import create_project
from benchmarks.postgres import throwaway_postgres
from benchmarks.server.processes import NO_PACING, Deployment, Process, scratch_directory, serve
from benchmarks.server.result import CannotRun, require
from bot.clock import SystemClock
from bot.sandbox import World
from bot.sandbox.driver.pull import PullHandle
from bot.sandbox.driver.repo import RepoHandle
from bot.sandbox.driver.runs import RunHandle
from bot.store.opening import open_store

PATIENCE_SECONDS = 60
KERNEL = "__global__ void add() {}\n"
MERGE_CALL = "PUT */merge"
DISPATCH_CALL = "POST */dispatches"


@dataclass(frozen=True)
class Pending:
    repo: RepoHandle
    awaited_ci: RunHandle
    # These two wait for a run to end.
    waiting_merge: PullHandle
    running_dispatch: PullHandle
    # GitHub put these two off, so only the stored queue can bring them back.
    delayed_merge: PullHandle
    delayed_dispatch: PullHandle


async def until(world: World, what: str, condition: Callable[[], object]) -> None:
    deadline = world.clock.now() + PATIENCE_SECONDS
    while not condition():
        require(world.clock.now() < deadline, f"waited {PATIENCE_SECONDS} seconds for {what}")
        await world.webhooks.flush()
        await asyncio.sleep(0.05)


def said(pull: PullHandle, opening: str) -> int:
    return sum(comment.body.startswith(opening) for comment in pull.comments)


def has_item(pull: PullHandle, item: str, state: str) -> bool:
    return item in pull.items and pull.item(item).state == state


async def leave_work_pending(world: World) -> Pending:
    repo = await create_project(world)
    waiting = await repo.open_pr({"docs/waiting.md": "Waits for CI.\n"})
    await waiting.review()
    ci = await waiting.start_ci(["lint"])
    await waiting.comment("@backendbot merge")
    await until(world, "the old server to start a merge", lambda: said(waiting, "**Merge started**"))

    running = await repo.open_pr({"src/running.hip": KERNEL})
    await running.comment("@backendbot verify release")
    await until(world, "the old server to dispatch", lambda: has_item(running, "release", "running"))

    ready = await repo.open_pr({"docs/ready.md": "Ready to merge.\n"})
    await ready.review()
    await ready.run_ci({"lint": "success"})
    unsent = await repo.open_pr({"src/unsent.cu": KERNEL})
    for pull, command, call in ((unsent, "verify wheels", DISPATCH_CALL), (ready, "merge", MERGE_CALL)):
        limit = world.faults.fail(call, 429, times=None, headers={"Retry-After": "2"})
        await pull.comment(f"@backendbot {command}")
        await until(world, f"the old server to try `{command}`", lambda limit=limit: limit.hits)
    return Pending(repo, ci, waiting, running, ready, unsent)


async def stop(world: World, server: Process) -> None:
    os.kill(server.pid, signal.SIGTERM)
    # WNOWAIT leaves the child for `serve` to collect.
    ended = os.WEXITED | os.WNOHANG | os.WNOWAIT
    await until(world, "the old server to stop", lambda: os.waitid(os.P_PID, server.pid, ended))


async def finish_work(deployment: Deployment, pending: Pending) -> None:
    world, repo = deployment.world, pending.repo
    await until(world, "the delayed merge", lambda: said(pending.delayed_merge, "**Merged**"))
    await until(world, "the delayed dispatch", lambda: len(repo.dispatches) > 1)
    require(not pending.waiting_merge.merged, "a merge did not wait for its CI")
    await pending.awaited_ci.finish("success")
    for run in repo.dispatches:
        await run.finish("success", jobs={"build": "success"})
    await until(world, "the merge that waited for CI", lambda: said(pending.waiting_merge, "**Merged**"))
    await until(world, "the old server's run to count", lambda: has_item(pending.running_dispatch, "release", "passed"))
    await until(world, "the new server's run to count", lambda: has_item(pending.delayed_dispatch, "wheels", "passed"))
    # Another look at each, which would repeat anything that the new server does not know to be done.
    for pull in repo.pulls:
        await pull.comment("@backendbot refresh")
    await deployment.quiet()


def require_once_each(world: World, pending: Pending) -> None:
    counts = {}
    for pull in (pending.waiting_merge, pending.delayed_merge):
        calls = [each for each in world.writes if each.path.endswith(f"/pulls/{pull.number}/merge")]
        counts[f"merges of #{pull.number}"] = sum(call.status != 429 for call in calls)
        counts[f"notices that #{pull.number} merged"] = said(pull, "**Merged**")
    counts["notices that the waiting merge started"] = said(pending.waiting_merge, "**Merge started**")
    for workflow in ("keyed.yml", "plain.yml"):
        calls = [each for each in world.writes if each.path.endswith(f"/{workflow}/dispatches")]
        counts[f"dispatches of {workflow}"] = sum(call.status != 429 for call in calls)
    wrong = [f"{count} {what}" for what, count in counts.items() if count != 1]
    require(not wrong, f"expected one of each, and found {', '.join(wrong)}")


async def upgrade(old_checkout: Path, url: str, directory: Path) -> None:
    async with World(SystemClock()) as world:
        world.github.limits.lift()
        async with serve(world, url, directory, PYTHONPATH=str(old_checkout), **NO_PACING) as old:
            world.webhooks.point_at(f"{old.url}/webhook")
            pending = await leave_work_pending(world)
            await world.webhooks.flush()
            await stop(world, old)
            old.require_no_errors()
        merged = pending.waiting_merge.merged or pending.delayed_merge.merged
        require(not merged and len(pending.repo.dispatches) == 1, "the old server did not leave its work pending")
        world.faults.clear()
        async with serve(world, url, directory, **NO_PACING) as new:
            world.webhooks.point_at(f"{new.url}/webhook")
            store = await open_store(url, world.clock, inspect=True)
            try:
                await finish_work(Deployment(world, [new], store), pending)
            finally:
                await store.close()
                # A logged error says more than the wait that it made run out.
                new.require_no_errors()
        require_once_each(world, pending)


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.upgrade", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("old_checkout", type=Path, metavar="OLD_CHECKOUT")
    old_checkout = parser.parse_args().old_checkout.resolve()
    # Python would otherwise fall back on the installed package, and upgrade this version to itself.
    if not (old_checkout / "bot" / "__main__.py").is_file():
        parser.error(f"{old_checkout} is not a checkout of backendbot")
    status = 0
    for database in ("SQLite", "PostgreSQL"):
        try:
            with scratch_directory() as directory, contextlib.ExitStack() as stack:
                url = f"sqlite:///{directory}/bot.sqlite3"
                if database == "PostgreSQL":
                    url = stack.enter_context(throwaway_postgres()).url
                uvloop.run(upgrade(old_checkout, url, directory))
            print(f"{database}: two merges and two dispatches each finished once", flush=True)
        except CannotRun as reason:
            print(f"{database}: failed: {reason}", flush=True)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
