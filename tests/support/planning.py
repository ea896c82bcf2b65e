"""Builds a Planner from workflow files that a test writes inline."""

from textwrap import dedent

from bot.workflows.events import Event
from bot.workflows.files import MemoryFiles
from bot.workflows.planner import Planner


def repository(others=None, **workflows):
    """`ci="..."` is .github/workflows/ci.yml. `others` maps any other path to its text."""
    texts = {f".github/workflows/{name}.yml": text for name, text in workflows.items()} | (others or {})
    return MemoryFiles({path: dedent(text).lstrip("\n").encode() for path, text in texts.items()})


def planner(others=None, **workflows):
    return Planner(repository(others, **workflows))


def pull(**changes):
    return Event(**{"name": "pull_request", "base": "main", "changed": ("README.md",), **changes})


def jobs(text, event=None, others=None, **called):
    """The jobs of one workflow, by their shown names."""
    return {job.name: job for job in planner(others, ci=text, **called).plan("ci.yml", event or pull()).jobs}
