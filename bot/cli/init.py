"""`backendbot init`: propose a config from a repository's tree and recent history."""

import asyncio
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import track

from bot.adopt.proposal import propose
from bot.adopt.survey import survey
from bot.cli.commit_files import CommitFiles
from bot.cli.github_folder import setup_of
from bot.cli.reviewer import warn
from bot.config.ids import BUILTIN_BACKENDS
from bot.config.load import CONFIG_PATH
from bot.detect.catalogue import Catalogue, load_catalogue
from bot.detect.direct import detect_direct
from bot.detect.layout import learn_backends
from bot.detect.profile import learn_profile
from bot.errors import UserError
from bot.git.changes import read_change
from bot.git.history import default_branch, find_commit, last_commits
from bot.git.source import GitSource
from bot.model.detection import Detection
from bot.model.source import Tree
from bot.workflows.coverage import ordinary_pull
from bot.workflows.reader import CiReader

RECENT_COMMITS = 100


def command(path: Annotated[Path, typer.Argument(help="A repository, bare or not.")] = Path()) -> None:
    """Print a proposed config. In a work tree, also write it to .github/backendbot.yml unless that exists."""
    proposal, work_tree = asyncio.run(_proposal(path))
    typer.echo(proposal.encode(), nl=False)
    if work_tree is None:
        note = f"This is a bare repository, so nothing was written. Commit the above as {CONFIG_PATH}."
    elif _write_new(work_tree / CONFIG_PATH, proposal):
        target = os.path.relpath(work_tree / CONFIG_PATH)
        note = f"Wrote {target}. To see it on your history: backendbot replay {path} --config {target}"
    else:
        note = f"{CONFIG_PATH} already exists and was left as it is."
    print(note, file=sys.stderr)


async def _proposal(path: Path) -> tuple[str, Path | None]:
    catalogue = load_catalogue()
    async with await GitSource.open(path) as source:
        setup = await setup_of(source)
        supported: tuple[str, ...] = ()
        learned: tuple[str, ...] = ()
        history: list[Detection] = []
        tree = Tree("", {})
        if head := await find_commit(source, "HEAD"):
            tree = await source.tree(head.id)
            learned = (await learn_backends(source, tree, catalogue)).settings.learned
            # A config can name only the backends that it or the catalogue defines.
            catalogue = catalogue.with_learned(tuple(backend for backend in learned if backend in BUILTIN_BACKENDS))
            supported = (await learn_profile(source, tree, catalogue)).backends
            history = await _history(source, catalogue)
        default = await default_branch(source)
        reader = CiReader(CommitFiles(source, tree, setup.files), catalogue)
        pull = ordinary_pull((default and default.name) or "main")
        proposal = await asyncio.to_thread(lambda: propose(survey(setup, reader, pull, supported, history), learned))
    for problem in setup.unreadable_workflows.values():
        warn(f"passed over {problem}")
    return proposal, source.work_tree


async def _history(source: GitSource, catalogue: Catalogue) -> list[Detection]:
    console = Console(stderr=True)
    commits = await last_commits(source, RECENT_COMMITS)
    found = []
    for commit in track(commits, "Reading history", console=console, transient=True, disable=not console.is_terminal):
        # The oldest commit of a shallow clone has no diff.
        with suppress(UserError):
            change = await read_change(source, commit.parent, commit.id, commit.title, commit.body)
            found.append(await detect_direct(change, catalogue, source))
    return found


def _write_new(target: Path, text: str) -> bool:
    if os.path.lexists(target):
        return False
    try:
        target.parent.mkdir(exist_ok=True)
        with target.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise UserError(f"cannot write {target}: {error.strerror}") from error
    return True
