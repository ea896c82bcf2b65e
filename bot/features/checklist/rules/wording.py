"""The phrases that many statuses share."""

from bot import markdown
from bot.model.ci import Job

# A few short names say more than a count. Matrix legs have long ones, which are counted and never cut.
_MOST_NAMES = 2
_MOST_CHARACTERS = 50


def with_step(note: str, step: str) -> str:
    """The step is a sentence of its own, unless it is all that there is to say."""
    return f"{note}. {step[0].upper()}{step[1:]}" if note else step


def job_links(jobs: list[Job]) -> str:
    if len(jobs) <= _MOST_NAMES and sum(len(job.name) for job in jobs) <= _MOST_CHARACTERS:
        return markdown.series([markdown.link(job.name, job.url) for job in jobs])
    return job_count(jobs, "job")


def job_count(jobs: list[Job], noun: str) -> str:
    return markdown.link(markdown.plural(len(jobs), noun), _page_of(jobs)) if jobs else ""


def _page_of(jobs: list[Job]) -> str:
    """The narrowest page that lists them all."""
    runs = list({job.run.id: job.run for job in jobs if job.run}.values())
    if len(jobs) == 1 or not runs:
        return jobs[0].url
    if len(runs) == 1:
        return runs[0].url
    repository_url, _, _ = runs[0].url.rpartition("/actions/runs/")
    return f"{repository_url}/commit/{runs[0].head_sha}/checks"
