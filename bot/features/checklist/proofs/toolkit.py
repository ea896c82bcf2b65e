"""Proof by a CI job on each side of a toolkit's version guard."""

from bot.features.checklist.proofs.backend_jobs import wait_for_ci_to_start
from bot.features.checklist.proofs.by_runs import RunProof
from bot.features.checklist.rules.backend_verdict import BackendJudge
from bot.features.checklist.rules.items import Status
from bot.features.ci.evidence import gather_evidence


class ToolkitProof(RunProof):
    async def on_this_commit(self) -> Status:
        judge = BackendJudge(self.jobs, self.item)
        if unsettled := judge.unsettled():
            return unsettled
        evidence = await gather_evidence(self.visit, judge.passed, self.jobs.pool.sent)
        return wait_for_ci_to_start(self.visit, judge.toolkit_verdict(evidence))
