"""Makes the patch that GitHub withholds for a large change, from the file's two blobs."""

import difflib
from collections.abc import Iterator
from dataclasses import replace

from bot.detect.hunks import split_lines
from bot.detect.reading import Reading
from bot.model.change import FileChange

_CONTEXT = 3


async def with_patch(file: FileChange, reading: Reading) -> FileChange:
    """Returns the file unchanged if either side cannot be read."""
    blobs = _blobs(file)
    await reading.fetch_changed(blobs)
    contents = [reading.content(blob) for blob in blobs]
    sides = [split_lines(content.decode("utf-8-sig", "replace")) for content in contents if content is not None]
    if len(sides) < len(blobs):
        return file
    old, new = [] if file.status == "added" else sides[0], [] if file.status == "removed" else sides[-1]
    # An empty patch would mean a binary file, which is judged by its path alone.
    return replace(file, patch="\n".join(_hunks(old, new)) or None, patch_withheld=False)


def _blobs(file: FileChange) -> tuple[str | None, ...]:
    return (file.blob,) if file.status in ("added", "removed") else (file.old_blob, file.blob)


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    # difflib can take quadratic time, so it gets only the lines between the first and the last difference.
    top = max(0, _common_length(old, new) - _CONTEXT)
    bottom = max(0, _common_length(old[top:][::-1], new[top:][::-1]) - 2 * _CONTEXT)
    old, new = old[top : len(old) - bottom], new[top : len(new) - bottom]
    for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT):
        first, last = group[0], group[-1]
        yield f"@@ -{_span(top + first[1], last[2] - first[1])} +{_span(top + first[3], last[4] - first[3])} @@"
        for kind, old_start, old_end, new_start, new_end in group:
            if kind == "equal":
                yield from (f" {line}" for line in old[old_start:old_end])
            else:
                yield from (f"-{line}" for line in old[old_start:old_end])
                yield from (f"+{line}" for line in new[new_start:new_end])


def _common_length(old: list[str], new: list[str]) -> int:
    differences = (index for index, (before, after) in enumerate(zip(old, new, strict=False)) if before != after)
    return next(differences, min(len(old), len(new)))


def _span(index: int, count: int) -> str:
    """A side with no lines is numbered by the line before it."""
    return f"{index + bool(count)},{count}"
