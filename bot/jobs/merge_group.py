"""A merge queue made a commit for a pull request, and that commit needs the bot's check too."""

import re

from bot.model.check import MergeGroup
from bot.model.record import pull_scope
from bot.model.work import Work, WorkKind
from bot.services import Services
from bot.store.ledger import Ledger

_QUEUED_PULL = re.compile(r"/pr-(\d+)-[0-9a-f]+$")


async def note_merge_group(services: Services, work: Work) -> None:
    """A queue's commit shows the verdict of the pull request that it was made for."""
    sha, _, ref = work.key.partition(" ")
    if queued := _QUEUED_PULL.search(ref):
        ledger = await Ledger.open(services.store, work.repository_id, pull_scope(int(queued[1])))
        await ledger.put(MergeGroup(sha=sha))
        await services.store.schedule(Work(WorkKind.PULL, work.installation_id, work.repository_id, queued[1]))
