"""Proof by the CI jobs that build or test a backend."""

from bot.features.checklist.proofs.by_runs import RunProof
from bot.features.checklist.rules.items import Status


class BackendJobsProof(RunProof):
    async def on_this_commit(self) -> Status:
        return self.jobs.backend(self.item)
