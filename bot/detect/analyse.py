"""All of detection, for one change."""

from collections.abc import Sequence
from dataclasses import replace

from bot.config.globs import PathFilter
from bot.detect.catalogue import Catalogue
from bot.detect.direct import detect_direct
from bot.detect.profile import Profile
from bot.model.change import Change
from bot.model.detection import Detection
from bot.model.source import Source


async def analyse(
    change: Change,
    catalogue: Catalogue,
    source: Source | None,
    profile: Profile | None,
    ignore_paths: Sequence[str] = (),
) -> Detection:
    return await detect_direct(_without(change, ignore_paths), catalogue, source)


def _without(change: Change, ignore_paths: Sequence[str]) -> Change:
    if not ignore_paths:
        return change
    ignored = PathFilter(tuple(ignore_paths))
    # A file moved into or out of an ignored folder still counts.
    return replace(change, files=tuple(file for file in change.files if not all(map(ignored.matches, file.paths))))
