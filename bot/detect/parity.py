"""Other backends' counterparts of the files and functions that a change alters."""

import asyncio
from collections.abc import Iterable, Sequence

from bot.detect.catalogue import Catalogue
from bot.detect.cochange import usual_among
from bot.detect.counterparts import Counterparts, Edit
from bot.detect.leads import Lead, Leads
from bot.detect.profile import Profile
from bot.detect.profile.families import MAX_MEMBER_BYTES, is_implementation
from bot.detect.reading import Reading
from bot.model.change import FileChange
from bot.model.detection import Sibling
from bot.model.source import ReadHistories

# Files read for one change, besides those read already: changed ones, and their possible counterparts.
MAX_EDITED_READS = 5
MAX_CANDIDATE_READS = 10
# A change to more files than this is a bulk edit, so we do not look for counterparts.
MAX_EDITED_FILES = 30
MAX_SIBLINGS = 20


async def find_siblings(
    files: Sequence[FileChange],
    profile: Profile,
    reading: Reading,
    catalogue: Catalogue,
    histories: ReadHistories | None,
) -> tuple[Sibling, ...]:
    """Returns the counterparts of the changed code, with the unchanged ones first."""
    files = [file for file in files if is_implementation(file.path)]
    if len(files) > MAX_EDITED_FILES:
        return ()
    finder = Counterparts(files, profile.families, reading, catalogue)
    await reading.fetch((file.blob for file in files if finder.has_family(file)), MAX_EDITED_READS)
    edits: list[Edit] = []
    for file in files:
        edits += finder.edit_of(file)
        await asyncio.sleep(0)
    searches = [Leads(edit, edits, finder) for edit in edits]
    # The budget goes to every edit's likeliest candidate first, then to every edit's second, and so on.
    in_turn = sorted((ranked for search in searches for ranked in enumerate(search.candidates)), key=lambda p: p[0])
    await reading.fetch((other.blob for _, other in in_turn if other.size <= MAX_MEMBER_BYTES), MAX_CANDIDATE_READS)
    leads: list[Lead] = []
    for search in searches:
        leads += search.find()
        await asyncio.sleep(0)
    return _listed(await _confirmed(leads, histories))


async def _confirmed(leads: Sequence[Lead], histories: ReadHistories | None) -> list[Sibling]:
    """History is read only for a backend of which the code alone says nothing."""
    certain = [lead.sibling for lead in leads if not lead.question]
    named = {sibling.backend for sibling in certain}
    doubtful = [lead for lead in leads if lead.sibling.backend not in named]
    usual = await usual_among([lead.question for lead in doubtful if lead.question], histories)
    return certain + [lead.sibling for lead in doubtful if lead.question in usual]


def _listed(found: Iterable[Sibling]) -> tuple[Sibling, ...]:
    siblings: dict[object, Sibling] = {}
    for sibling in found:
        # Two files that changed together are each other's counterpart, so the pair is reported once.
        pair = frozenset((sibling.changed_path, sibling.path))
        siblings.setdefault(pair if sibling.also_changed else (sibling.path, sibling.function), sibling)
    # A file is not named by itself if one of its functions is.
    for path in [sibling.path for sibling in siblings.values() if sibling.function and not sibling.also_changed]:
        siblings.pop((path, None), None)
    return tuple(sorted(siblings.values(), key=lambda sibling: sibling.also_changed)[:MAX_SIBLINGS])
