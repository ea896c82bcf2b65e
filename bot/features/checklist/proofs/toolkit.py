"""Proof by a CI job on each side of a toolkit's version guard."""

from bot.features.checklist.proofs.by_runs import RunProof
from bot.features.checklist.rules.items import Status


class ToolkitProof(RunProof):
    async def on_this_commit(self) -> Status:
        return self.jobs.toolkit(self.item)
