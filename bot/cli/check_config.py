"""`backendbot check-config`: validate a config, and check it against its repository."""

import asyncio
import sys
from pathlib import Path
from typing import Annotated

import typer

from bot.adopt.config_report import ConfigReport, check_config, check_foreign, is_foreign
from bot.adopt.setup import Setup
from bot.cli.github_folder import read_start, setup_of, setup_on_disk
from bot.config.load import CONFIG_PATH
from bot.config.schema import config_schema
from bot.errors import UserError
from bot.git.source import GitSource
from bot.markdown import one_line, plural


def command(
    path: Annotated[Path, typer.Argument(help="A config file, or a repository, bare or not.")] = Path(),
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Check this file against the repository at PATH.")
    ] = None,
    schema: Annotated[bool, typer.Option("--schema", help="Print the JSON Schema for editors.")] = False,
) -> None:
    """Validate a config. With its repository, also check the workflows and other files that it names."""
    if schema:
        sys.stdout.write(config_schema())
    elif not path.exists():
        raise UserError(f"{path} does not exist")
    elif path.is_dir():
        asyncio.run(_check_repository(path, config))
    elif config:
        raise UserError(f"with --config, PATH must be a repository, but {path} is a file")
    elif is_foreign(path.stem):
        _report(str(path), check_foreign(path.stem, read_start(path), str(path)))
    else:
        folder = path.resolve().parent
        setup = setup_on_disk(folder.parent) if folder.name == ".github" else None
        _report(str(path), asyncio.run(check_config(read_start(path), str(path), setup)), alone=setup is None)


async def _check_repository(path: Path, config: Path | None) -> None:
    setup = await _setup(path)
    if config:
        _report(str(config), await check_config(read_start(config), str(config), setup))
    elif CONFIG_PATH in setup.files:
        _report(CONFIG_PATH, await check_config(setup.files[CONFIG_PATH], CONFIG_PATH, setup))
    elif misnamed := [name for name in setup.files if name.lower() in (CONFIG_PATH, ".github/backendbot.yaml")]:
        raise UserError(f"the bot does not read {misnamed[0]}; rename it to {CONFIG_PATH}")
    else:
        print(f"There is no {CONFIG_PATH}, so the organisation's config or the defaults apply.")


async def _setup(path: Path) -> Setup:
    if (path / ".github").is_dir():
        return setup_on_disk(path)
    async with await GitSource.open(path) as source:
        return await setup_of(source)


def _report(name: str, verdict: ConfigReport, alone: bool = False) -> None:
    for kind, problems in (("error", verdict.errors), ("warning", verdict.warnings)):
        for problem in problems:
            print(one_line(f"{problem.file}:{problem.line}: {kind}: {problem.message}", 1000), file=sys.stderr)
    if verdict.errors:
        raise typer.Exit(1)
    print(f"{name} is valid" + (f", with {plural(len(verdict.warnings), 'warning')}." if verdict.warnings else "."))
    if verdict.also_checked:
        print(one_line(f"Checked against {', '.join(verdict.also_checked)}.", 1000))
    if alone:
        print(f"To check it against a repository's workflows too: backendbot check-config REPOSITORY --config {name}")
