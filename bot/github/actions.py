"""Starting, re-running and cancelling workflow runs."""

from collections.abc import Mapping

from bot.github.client import Client
from bot.github.errors import Forbidden, GitHubError, NotFound, Unprocessable
from bot.github.fields import repo_path
from bot.model.work import Repository


async def dispatch_workflow(
    client: Client, repository: Repository, workflow: str, ref: str, inputs: Mapping[str, str]
) -> int | None:
    """The new run's id; None where GitHub answers 204."""
    path = repo_path(repository, "actions", "workflows", workflow, "dispatches")
    request = {"ref": ref, "inputs": dict(inputs)}
    try:
        reply = await client.post(path, request | {"return_run_details": True})
    except Unprocessable as error:
        # An Enterprise Server that predates run ids may refuse the flag.
        if "return_run_details" not in error.message:
            raise
        reply = await client.post(path, request)
    return int(reply["workflow_run_id"]) if reply else None


async def rerun(client: Client, repository: Repository, run_id: int, *, failed_only: bool) -> None:
    await client.post(repo_path(repository, "actions", "runs", run_id, "rerun-failed-jobs" if failed_only else "rerun"))


async def cancel_run(client: Client, repository: Repository, run_id: int) -> None:
    try:
        await client.post(repo_path(repository, "actions", "runs", run_id, "cancel"), idempotent=True)
    except GitHubError as error:
        # 409: it has just ended.
        if error.status != 409:
            raise


async def read_disabled_workflows(client: Client, repository: Repository) -> frozenset[str]:
    """The file names of those that someone, or GitHub after a time of no activity, has switched off."""
    try:
        rows = await client.pages(repo_path(repository, "actions", "workflows"), key="workflows")
    except (Forbidden, NotFound):
        return frozenset()
    return frozenset(row["path"].rpartition("/")[2] for row in rows if row["state"] != "active")
