"""Proof by the CI jobs that the item's `checks` name."""

from bot.features.checklist.proofs.by_runs import RunProof
from bot.features.checklist.rules.items import Status


class ChecksProof(RunProof):
    async def on_this_commit(self) -> Status:
        return self.jobs.checks(self.item, self.item.entry.checks)
