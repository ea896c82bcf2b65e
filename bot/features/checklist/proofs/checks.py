"""Proof by the CI jobs that the item's `checks` name."""

from bot.features.checklist.proofs.by_runs import RunProof
from bot.features.checklist.rules.items import Status


class ChecksProof(RunProof):
    async def on_this_commit(self) -> Status:
        return await self.held_to_evidence(self.jobs.checks(self.item, self.item.entry.checks), each_must_show=True)
