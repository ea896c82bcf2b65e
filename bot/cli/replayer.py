"""Reviews many commits, on every core when there are enough of them."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from bot.cli.reports.report import Report
from bot.cli.reviewer import ChangeToReview, Reviewer, warn
from bot.errors import UserError
from bot.git.changes import read_change
from bot.git.history import Commit
from bot.git.source import GitSource
from bot.model.change import Change

BATCH_COMMITS = 20
_MAX_PROCESSES = 8


@dataclass(frozen=True, slots=True)
class Replayer:
    """All that a process needs to review a commit."""

    git_dir: Path
    # It has no source, since each process opens its own.
    reviewer: Reviewer
    base_ref: str

    def review(self, commits: Sequence[Commit]) -> list[Report]:
        return asyncio.run(self._review(commits))

    async def _review(self, commits: Sequence[Commit]) -> list[Report]:
        async with GitSource(self.git_dir) as source:
            reviewer = replace(self.reviewer, source=source)
            return [
                await reviewer.review(
                    ChangeToReview(await _change(source, one), one.id, one.committed_at, self.base_ref, base=one.parent)
                )
                for one in commits
            ]


@contextmanager
def replaying(replayer: Replayer, commits: Sequence[Commit]) -> Iterator[Iterator[Report]]:
    """The reports, in the order of `commits`. Enter before starting any thread: this may fork."""
    batches = [commits[start : start + BATCH_COMMITS] for start in range(0, len(commits), BATCH_COMMITS)]
    processes = min(_cores(), _MAX_PROCESSES, len(batches) // 2)
    if processes < 2:
        yield chain.from_iterable(map(replayer.review, batches))
        return
    pool = ProcessPoolExecutor(processes, initializer=_follow_parent)
    try:
        yield chain.from_iterable(pool.map(replayer.review, batches))
    finally:
        pool.shutdown(cancel_futures=True)


async def _change(source: GitSource, commit: Commit) -> Change:
    try:
        return await read_change(source, commit.parent, commit.id, commit.title, commit.body)
    except UserError as error:
        # One unreadable commit, such as the oldest of a shallow clone, must not stop the replay.
        warn(f"{commit.id[:10]} is judged by its message alone: {error}")
        return Change((), commit.title, commit.body, complete=False)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _follow_parent() -> None:
    """Makes a worker process ignore Ctrl-C, and end when its parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()
