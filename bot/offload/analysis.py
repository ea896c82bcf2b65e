"""Analyses a change where it delays nobody: a light one in the server, any other in a child process."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import NamedTuple

from bot.detect.analyse import analyse
from bot.detect.catalogue import Catalogue
from bot.detect.profile import Profile
from bot.model.change import Change
from bot.model.detection import Detection
from bot.model.source import FileHistory, ReadHistories
from bot.offload.child import ask_server
from bot.offload.lanes import Offload
from bot.offload.parsing import is_light_markdown

BlobReader = Callable[[str], Awaitable[bytes | None]]

# Text weighs its length, plus this much for each line.
_LINE_WEIGHT = 40
# The server itself analyses patches and files up to these weights, which takes about a tenth of a second at worst.
MAX_LIGHT_PATCHES = 60_000
MAX_LIGHT_FILES = 400_000
# Heavier patches would probably use up the quick lane's time, so they do not try it.
MAX_QUICK_PATCHES = 1_000_000


async def analyse_aside(
    offload: Offload,
    change: Change,
    catalogue: Catalogue,
    read_blob: BlobReader,
    profile: Profile | None,
    ignore_paths: Sequence[str],
    histories: ReadHistories,
) -> Detection:
    """Raises Overrun. `read_blob` should cache, because an analysis that turns out heavy starts again elsewhere."""
    weight = sum(len(file.patch) + _LINE_WEIGHT * file.patch.count("\n") for file in change.files if file.patch)
    needs_diffing = any(file.patch_withheld for file in change.files)
    if weight <= MAX_LIGHT_PATCHES and not needs_diffing and is_light_markdown(change.body):
        with contextlib.suppress(_NotLight):
            return await analyse(change, catalogue, _LightBlobs(read_blob), profile, ignore_paths, histories)

    async def answer(question: list[str] | _HistoriesOf) -> object:
        if isinstance(question, _HistoriesOf):
            return await histories(question.paths)
        return await asyncio.gather(*map(read_blob, question))

    heavy = weight > MAX_QUICK_PATCHES
    return await offload.run(_analyse_in_child, change, catalogue, profile, ignore_paths, heavy=heavy, answer=answer)


class _HistoriesOf(NamedTuple):
    paths: Sequence[str]


class _NotLight(Exception):
    pass


class _LightBlobs:
    """Stops the analysis as soon as its files weigh too much, which is before it parses them."""

    def __init__(self, read_blob: BlobReader) -> None:
        self._read_blob = read_blob
        self._weight = 0

    async def blob(self, blob: str) -> bytes | None:
        data = await self._read_blob(blob)
        self._weight += len(data) + _LINE_WEIGHT * data.count(b"\n") if data else 0
        if self._weight > MAX_LIGHT_FILES:
            raise _NotLight
        return data


def _analyse_in_child(
    change: Change, catalogue: Catalogue, profile: Profile | None, ignore_paths: Sequence[str]
) -> Detection:
    return asyncio.run(analyse(change, catalogue, _ServerBlobs(), profile, ignore_paths, _server_histories))


async def _server_histories(paths: Sequence[str]) -> Mapping[str, FileHistory]:
    histories: Mapping[str, FileHistory] = ask_server(_HistoriesOf(paths))
    return histories


class _ServerBlobs:
    """Asks the server for blobs. Those that are awaited together go in one question, so they are read in parallel."""

    def __init__(self) -> None:
        self._wanted: list[str] = []
        self._received: dict[str, bytes | None] = {}

    async def blob(self, blob: str) -> bytes | None:
        if blob not in self._received:
            self._wanted.append(blob)
            await asyncio.sleep(0)
            wanted, self._wanted = self._wanted, []
            self._received.update(zip(wanted, ask_server(wanted) if wanted else (), strict=True))
        return self._received[blob]
