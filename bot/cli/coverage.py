"""`backendbot coverage`: what a repository's CI builds and tests for each backend."""

import asyncio
import gc
from functools import partial
from pathlib import Path
from typing import Annotated

import msgspec
import typer
from rich.console import Console

from bot.cli.commit_files import CommitFiles
from bot.cli.reports.coverage_report import AskedJob, CoverageReport, coverage_json, coverage_text
from bot.cli.reviewer import local_policy, read_policy, read_text
from bot.detect.catalogue import load_catalogue
from bot.detect.layout import learn_backends
from bot.errors import UserError
from bot.git.history import default_branch, read_commit
from bot.git.source import GitSource
from bot.workflows.coverage import coverage, ordinary_pull
from bot.workflows.events import Event
from bot.workflows.reader import CiReader

MAX_JOBS_BYTES = 2_000_000


def command(
    path: Annotated[Path, typer.Argument(help="A repository, bare or not.")] = Path(),
    commit: Annotated[str | None, typer.Option(metavar="REV", help="Read this commit, and not HEAD.")] = None,
    changed: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="A file that the pull request changes. Repeat it for more.")
    ] = None,
    jobs: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Read these jobs: JSON lines of workflow and name. - is standard input."),
    ] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="Instead of the repository's config.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Show what the repository's CI builds and tests for each backend, and when."""
    # The readings hold many small objects until the end, and looking for garbage among them takes a fifth of the time.
    gc.set_threshold(1_000_000)
    asked = None if jobs is None else _asked_jobs(jobs)
    files = tuple(Path(name).as_posix() for name in changed) if changed else None
    report = asyncio.run(_read(path, commit, files, asked, config))
    if json:
        print(coverage_json(report))
    else:
        Console().print(coverage_text(report), soft_wrap=True)


def _asked_jobs(path: Path) -> list[AskedJob]:
    asked = []
    for number, line in enumerate(read_text(path, MAX_JOBS_BYTES).split("\n"), 1):
        try:
            asked += [msgspec.json.decode(line, type=AskedJob)] if line.strip() else []
        except (msgspec.DecodeError, RecursionError) as error:
            raise UserError(f'{path}:{number}: expected {{"workflow": FILE, "name": JOB}}: {error}') from None
    return asked


async def _read(
    path: Path, revision: str | None, changed: tuple[str, ...] | None, asked: list[AskedJob] | None, config: Path | None
) -> CoverageReport:
    async with await GitSource.open(path) as source:
        default = await default_branch(source)
        commit = await read_commit(source, revision or "HEAD")
        policy = await (
            read_policy(partial(source.file, commit.id), config) if revision else local_policy(source, default, config)
        )
        tree = await source.tree(commit.id)
        catalogue = await learn_backends(source, tree, load_catalogue(policy.config.custom_signs))
        reader = CiReader(CommitFiles(source, tree), catalogue, policy.config.ci.jobs)
        pull = ordinary_pull((default and default.name) or "main", commit.id, changed)
        return await asyncio.to_thread(_report, reader, pull, asked)


def _report(reader: CiReader, pull: Event, asked: list[AskedJob] | None) -> CoverageReport:
    backends = coverage(reader, pull)
    answers = None if asked is None else [(job, reader.read_job(job.workflow or None, job.name)) for job in asked]
    files = reader.planner.files.paths
    # A backend with neither code nor CI is not worth a line.
    suffixes = {f"x.{path.rpartition('.')[2]}" for path in files}
    folders = {part for path in files for part in path.split("/")[:-1]}
    present = {backend for name in suffixes | folders for backend in reader.catalogue.backends_of_path(name)}
    return CoverageReport(pull, reader.catalogue.backends, backends, frozenset(present), answers, reader.problems)
