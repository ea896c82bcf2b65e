"""`backendbot explain`: what the bot would do with one change."""

import asyncio
import re
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from bot.cli.reports.json_report import render_json
from bot.cli.reports.terminal import render_report
from bot.cli.reviewer import ChangeToReview, Reviewer, at_most_one, local_policy, read_text, warn
from bot.detect.diff import parse_diff
from bot.errors import UserError
from bot.git.changes import read_change
from bot.git.history import Branch, branch_name, default_branch, merge_base, read_commit
from bot.git.source import GitSource
from bot.git.work_tree import WorkTreeSource
from bot.model.change import Change

MAX_DIFF_BYTES = 100_000_000
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,50}m")


def command(
    path: Annotated[Path | None, typer.Argument(help="A repository, bare or not.", show_default=".")] = None,
    commit: Annotated[str | None, typer.Option(metavar="REV", help="One commit, against its first parent.")] = None,
    range_: Annotated[str | None, typer.Option("--range", metavar="A..B", help="B as a pull request into A.")] = None,
    diff: Annotated[Path | None, typer.Option(metavar="FILE", help="A unified diff; - is standard input.")] = None,
    pr: Annotated[str | None, typer.Option(metavar="URL", help="A pull request. Uses GITHUB_TOKEN if set.")] = None,
    title: Annotated[str | None, typer.Option(metavar="T", help="Use this title.")] = None,
    body: Annotated[str | None, typer.Option(metavar="B", help="Use this description.")] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="Instead of the repository's config.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Show what the bot would do with a change: by default, the current branch against the default branch."""
    at_most_one({"--commit": commit, "--range": range_, "--diff": diff, "--pr": pr})

    async def show(reviewer: Reviewer, subject: ChangeToReview) -> None:
        change = subject.change
        change = replace(
            change, title=change.title if title is None else title, body=change.body if body is None else body
        )
        report = await reviewer.review(replace(subject, change=change))
        if json:
            print(render_json(report))
        else:
            Console().print(render_report(report, reviewer.catalogue.backends), soft_wrap=True)

    async def explain() -> None:
        async with AsyncExitStack() as stack:
            if pr is not None:
                # Only this form needs an HTTP client.
                from bot.cli.pull_url import open_pull

                await show(*await stack.enter_async_context(open_pull(pr, config)))
            elif diff is not None:
                await show(*await _open_diff(stack, path, diff, config))
            else:
                source = await stack.enter_async_context(await GitSource.open(path or Path()))
                await show(*await _open_commits(source, commit, range_, config))

    asyncio.run(explain())


async def _open_diff(
    stack: AsyncExitStack, path: Path | None, diff: Path, config: Path | None
) -> tuple[Reviewer, ChangeToReview]:
    change = Change(parse_diff(_COLOUR.sub("", read_text(diff, MAX_DIFF_BYTES))))
    try:
        source = await stack.enter_async_context(await GitSource.open(path or Path()))
    except UserError:
        if path:
            raise
        return await Reviewer.learn(await local_policy(None, None, config), None, None), ChangeToReview(change)
    default = await default_branch(source)
    policy = await local_policy(source, default, config)
    tip = default.commit.id if default else None
    reviewer = await Reviewer.learn(policy, WorkTreeSource(source, change.files), tip)
    return reviewer, ChangeToReview(change, base_ref=default.name if default else "", base=tip)


async def _open_commits(
    source: GitSource, commit: str | None, range_: str | None, config: Path | None
) -> tuple[Reviewer, ChangeToReview]:
    default = await default_branch(source)
    policy = await local_policy(source, default, config)
    if commit is not None:
        head = await read_commit(source, commit)
        change = await read_change(source, head.parent, head.id, head.title, head.body)
        subject = ChangeToReview(change, head.id, head.committed_at, default.name if default else "", base=head.parent)
        return await Reviewer.learn(policy, source, head.parent), subject
    if range_ is not None:
        base, tip = [Branch(await branch_name(source, end), await read_commit(source, end)) for end in _ends(range_)]
    elif default:
        base, tip = default, Branch(await branch_name(source, "HEAD"), await read_commit(source, "HEAD"))
    else:
        raise UserError("the repository has no branch; name a change with --commit, --range or --diff")
    subject = await _as_pull_request(source, base, tip)
    if range_ is None and not subject.change.files:
        warn(f"HEAD adds nothing to {base.name or 'itself'}; try --commit HEAD, or pipe git diff to --diff -")
    return await Reviewer.learn(policy, source, base.commit.id), subject


def _ends(range_: str) -> tuple[str, str]:
    found = re.fullmatch(r"(.*?)\.\.\.?(.*)", range_)
    if not found:
        raise UserError(f"--range takes A..B, not {range_!r}; use --commit for one commit")
    return found[1] or "HEAD", found[2] or "HEAD"


async def _as_pull_request(source: GitSource, base: Branch, tip: Branch) -> ChangeToReview:
    head = tip.commit
    fork = await merge_base(source, base.commit, head)
    if fork is None:
        raise UserError(f"{base.commit.id[:10]} and {head.id[:10]} share no history; is this a shallow clone?")
    # As on GitHub, a pull request of one commit takes its title and description from that commit.
    words = (head.title, head.body) if head.parent == fork else ()
    return ChangeToReview(
        await read_change(source, fork, head.id, *words), head.id, head.committed_at, base.name, tip.name, base=fork
    )
