"""One Actions job: its log, what became of its runner, and running it again."""

from collections.abc import AsyncGenerator

from bot.github.client import Client
from bot.github.fields import repo_path
from bot.model.work import Repository


def stream_log(client: Client, repository: Repository, job_id: int) -> AsyncGenerator[bytes]:
    """Raises NotFound when there is none."""
    return client.stream(repo_path(repository, "actions", "jobs", job_id, "logs"))


async def never_started(client: Client, repository: Repository, job_id: int) -> bool:
    """Whether the job never ran. A check run that a workflow made through the API is not a job, and gives False."""
    job = await client.find(repo_path(repository, "actions", "jobs", job_id), cache=False)
    return job is not None and not job.get("runner_name") and not job.get("steps")


async def read_failure_annotations(client: Client, repository: Repository, job_id: int) -> list[str]:
    """Reads a job's failure annotations, which are the only trace of a lost runner: it uploads no log."""
    rows = await client.find(repo_path(repository, "check-runs", job_id, "annotations"), {"per_page": 100}, cache=False)
    return [row.get("message") or "" for row in rows or () if row.get("annotation_level") == "failure"]


async def rerun_job(client: Client, repository: Repository, job_id: int) -> None:
    await client.post(repo_path(repository, "actions", "jobs", job_id, "rerun"))
