"""Lends features a `CiReader` over the workflow files and scripts that a run of this pull request uses."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeVar
from weakref import WeakValueDictionary

from bot.features.pull.diff import gather_change
from bot.features.pull.visit import Visit, cache_of
from bot.workflows.reader import CiReader
from bot.workflows.workflow import WORKFLOWS_FOLDER, is_workflow_path

T = TypeVar("T")

# Of all repositories together. A reader that is dropped costs CPU time to rebuild, but no request.
MAX_READERS = 12
MAX_PREFETCHED_WORKFLOWS = 500
READ_TIMEOUT_SECONDS = 120
# A reader waits in its thread for files. In asyncio's own few threads it could hold up the host lookup that they need.
_THREADS = ThreadPoolExecutor(MAX_READERS, "workflow-reader")


class FileView(Enum):
    BASE = auto()  # the base as it was at the last push
    MERGED = auto()  # that base with the pull request's changes, as a `pull_request` run sees it
    MERGED_WITH_TIP = auto()  # the same on the default branch as it is now
    TIP = auto()  # the default branch as it is now, where `workflow_run` and `pull_request_target` come from
    HEAD = auto()  # as a run on the branch or on a tag sees it


class _TreeFiles:
    """Remembers which blobs its reader has seen, so that the reader can serve any tree that has the same ones."""

    def __init__(self, workflows: frozenset[str]) -> None:
        self._workflows = workflows
        self._seen: dict[str, str | None] = {}
        self._blobs: Mapping[str, str] = {}
        self._fetch: Callable[[str], bytes | None] | None = None

    def fits(self, blobs: Mapping[str, str], workflows: frozenset[str]) -> bool:
        return workflows == self._workflows and all(blobs.get(path) == blob for path, blob in self._seen.items())

    def point_at(self, blobs: Mapping[str, str], fetch: Callable[[str], bytes | None] | None) -> None:
        self._blobs, self._fetch = blobs, fetch

    @property
    def paths(self) -> Collection[str]:
        return self._blobs.keys()

    def read(self, path: str) -> bytes | None:
        if self._fetch is None:
            raise RuntimeError("a CiReader was used outside ask_workflows")
        blob = self._seen[path] = self._blobs.get(path)
        return self._fetch(blob) if blob else None


@dataclass(frozen=True, eq=False)
class _KeptReader:
    # The repository, and the parts of its config that change a reading.
    settings: tuple[object, ...]
    files: _TreeFiles
    reader: CiReader


class ReaderPool:
    def __init__(self) -> None:
        # Most recently used first.
        self.idle: list[_KeptReader] = []
        self.locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()


async def ask_workflows(visit: Visit, view: FileView, question: Callable[[CiReader], T]) -> T:
    """The question runs in a thread, and the reader must not outlive it."""
    blobs, workflows = await visit.once(("files", view), lambda: _list_files(visit, view))
    pool, config, loop = cache_of(visit.services, ReaderPool), visit.config, asyncio.get_running_loop()
    settings = (visit.repository.id, config.custom_signs, config.ci.jobs)

    def fetch(blob: str) -> bytes | None:
        return asyncio.run_coroutine_threadsafe(visit.source.blob(blob), loop).result(READ_TIMEOUT_SECONDS)

    async with pool.locks.setdefault(visit.repository.id, asyncio.Lock()):
        kept = next((one for one in pool.idle if one.settings == settings and one.files.fits(blobs, workflows)), None)
        if kept:
            pool.idle.remove(kept)
        else:
            # The reader would fetch these one at a time.
            wanted = sorted(workflows)[:MAX_PREFETCHED_WORKFLOWS]
            await asyncio.gather(*(visit.source.blob(blobs[path]) for path in wanted))
            files = _TreeFiles(workflows)
            kept = _KeptReader(settings, files, CiReader(files, visit.default_branch.catalogue, config.ci.jobs))
        kept.files.point_at(blobs, fetch)
        try:
            answer = await loop.run_in_executor(_THREADS, copy_context().run, question, kept.reader)
        finally:
            kept.files.point_at({}, None)
        # After an error or a cancellation the reader may be half-way through something, so it is not kept.
        pool.idle = [kept, *pool.idle[: MAX_READERS - 1]]
        return answer


async def workflow_paths(visit: Visit, view: FileView) -> frozenset[str]:
    return (await visit.once(("files", view), lambda: _list_files(visit, view)))[1]


async def _list_files(visit: Visit, view: FileView) -> tuple[dict[str, str], frozenset[str]]:
    """Path -> blob id, and the paths of the workflows."""
    tip = visit.default_branch.sha
    commits = {FileView.HEAD: visit.pull.head_sha, FileView.MERGED_WITH_TIP: tip, FileView.TIP: tip}
    tree = await visit.source.tree(commits.get(view, visit.pull.base_sha))
    blobs = {path: entry.blob for path, entry in tree.files.items()}
    if view in (FileView.MERGED, FileView.MERGED_WITH_TIP):
        for file in (await gather_change(visit)).files:
            blobs.pop(file.old_path or file.path, None)
            if file.blob and file.status != "removed":
                blobs[file.path] = file.blob
    return blobs, frozenset(path for path in blobs if path.startswith(WORKFLOWS_FOLDER) and is_workflow_path(path))
