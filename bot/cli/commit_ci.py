"""The workflows of one commit, which `explain` and `replay` ask about each change."""

import asyncio
from dataclasses import dataclass

from cachetools import LRUCache

from bot.cli.commit_files import CommitFiles
from bot.config.ci_section import StatedJob
from bot.detect.catalogue import Catalogue
from bot.features.checklist.rules.outlook import CiOutlook, look_ahead
from bot.model.detection import Detection
from bot.model.source import Source
from bot.workflows.events import Event
from bot.workflows.reader import CiReader

# A replay's process gets its commits in batches, and reads the workflows once for all of them.
_READERS: LRUCache["CommitCi", tuple[CommitFiles, CiReader]] = LRUCache(1)


@dataclass(frozen=True, slots=True)
class CommitCi:
    commit: str
    catalogue: Catalogue
    stated: tuple[StatedJob, ...]

    async def outlook(self, source: Source, pull: Event, detection: Detection) -> CiOutlook:
        if self not in _READERS:
            files = CommitFiles(source, await source.tree(self.commit))
            _READERS[self] = files, CiReader(files, self.catalogue, self.stated)
        files, reader = _READERS[self]
        files.read_through(source)
        return await asyncio.to_thread(look_ahead, reader, pull, detection)
