"""`backendbot replay`: what the bot would have done over a repository's history."""

import asyncio
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from bot.cli.replayer import Replayer, replaying
from bot.cli.reports.json_report import render_json
from bot.cli.reports.summary import Tally
from bot.cli.reports.terminal import render_row, render_tally
from bot.cli.repository_name import repository_name
from bot.cli.reviewer import Reviewer, at_most_one, local_policy, read_text
from bot.errors import UserError
from bot.git.history import Commit, default_branch, find_commit, last_commits
from bot.git.source import GitSource

DEFAULT_COMMITS = 100
MAX_LIST_BYTES = 50_000_000


def command(
    path: Annotated[Path, typer.Argument(help="A repository, bare or not.")],
    last: Annotated[
        int | None, typer.Option(metavar="N", help="The newest N commits of HEAD.", show_default=str(DEFAULT_COMMITS))
    ] = None,
    commits: Annotated[
        Path | None, typer.Option(metavar="FILE", help="One commit a line; - is standard input.")
    ] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="Instead of the repository's config.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write one self-contained page.")] = None,
) -> None:
    """Show what the bot would have done with each commit of a repository's history."""
    at_most_one({"--last": last, "--commits": commits})
    at_most_one({"--json": json, "--html": html})
    if last is not None and last < 1:
        raise UserError("--last must be 1 or more")
    if html and (html.is_dir() or not html.parent.is_dir()):
        raise UserError(f"cannot write {html}: {'it is a folder' if html.is_dir() else 'no such folder'}")
    name, replayer, history = asyncio.run(_prepare(path, last or DEFAULT_COMMITS, commits, config))
    backends = replayer.reviewer.catalogue.backends
    console, tally, kept = Console(), Tally(), []
    with replaying(replayer, history) as reports, _progress(printing=not html) as progress:
        for report in progress.track(reports, total=len(history)):
            tally.add(report)
            if html:
                kept.append(report)
            elif json:
                print(render_json(report))
            else:
                console.print(render_row(report, backends, console.width), soft_wrap=True)
    if not json:
        console.print(render_tally(tally, backends))
    if html:
        from bot.cli.reports.html_report import render_html

        _write(html, render_html(name, kept, backends))
        console.print(f"Wrote {html}", markup=False, highlight=False, soft_wrap=True)


async def _prepare(
    path: Path, last: int, listing: Path | None, config: Path | None
) -> tuple[str, Replayer, list[Commit]]:
    async with await GitSource.open(path) as source:
        commits = await _listed_commits(source, listing) if listing else await last_commits(source, last)
        default = await default_branch(source)
        policy = await local_policy(source, default, config)
        reviewer = await Reviewer.learn(policy, source, await _newest_parent(source, commits))
        return (
            await repository_name(source),
            Replayer(source.git_dir, replace(reviewer, source=None), default.name if default else ""),
            commits,
        )


async def _listed_commits(source: GitSource, listing: Path) -> list[Commit]:
    commits = []
    for number, line in enumerate(read_text(listing, MAX_LIST_BYTES).splitlines(), 1):
        # Text after the commit id is ignored, so the output of `git log --oneline` works.
        words = line.split(maxsplit=1)
        if not words or words[0].startswith("#"):
            continue
        commit = await find_commit(source, words[0])
        if commit is None:
            raise UserError(f"{listing}:{number}: unknown revision: {words[0][:100]!r}")
        commits.append(commit)
    if not commits:
        raise UserError(f"{listing} names no commit")
    return commits


async def _newest_parent(source: GitSource, commits: Sequence[Commit]) -> str | None:
    parents = [parent for commit in commits if commit.parent and (parent := await find_commit(source, commit.parent))]
    # On equal dates max() keeps the first parent, which is the newest because the history comes newest first.
    return max(parents, key=lambda parent: parent.committed_at).id if parents else None


def _progress(printing: bool) -> Progress:
    """A bar on standard error. Away from a terminal it is drawn once, at the end."""
    console = Console(stderr=True)
    columns = ("Replaying", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(elapsed_when_finished=True))
    # On a terminal, rows are printed through the bar's console, so that the bar stays below them.
    shared_screen = printing and sys.stdout.isatty()
    return Progress(*columns, console=console, transient=console.is_terminal, redirect_stdout=shared_screen)


def _write(path: Path, page: str) -> None:
    try:
        path.write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from error
