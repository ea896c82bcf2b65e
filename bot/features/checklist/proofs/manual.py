"""Proof by a person's tick."""

from dataclasses import replace

from bot import markdown
from bot.features.checklist.proofs.interface import Proof
from bot.features.checklist.rules.items import ItemState, Status
from bot.features.checklist.rules.records import Tick
from bot.features.checklist.rules.release_advice import RELEASE_FILE_NAME, release_advice
from bot.features.checklist.rules.requirements import Requirement
from bot.features.checklist.rules.ticks_and_waivers import fingerprint, judge_tick
from bot.workflows.workflow import likely_release_workflows


class ManualProof(Proof):
    async def judge(self) -> Status:
        visit, item = self.visit, self.item
        tick, requirement = visit.ledger.get(Tick, item.id), visit.ledger.get(Requirement, item.id)
        if tick and requirement and requirement.at > tick.at:
            tick = None
        status = judge_tick(item, tick, fingerprint(item, self.change, visit.pull), self.judged)
        if item.id != "release" or status.state is ItemState.PASSED:
            return status
        likely = likely_release_workflows(await visit.default_branch.workflows(named=RELEASE_FILE_NAME.search))
        if not likely:
            return status
        note = f"probably {markdown.code(likely[0].filename)}; then {status.note}"
        return replace(status, note=note, advice=release_advice(likely[0], bool(item.archs)))
