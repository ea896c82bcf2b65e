"""Proof by the runs that a ciflow tag starts."""

from dataclasses import replace

from bot import markdown
from bot.features.checklist.ciflow import permit_label, remove_tag, tag_name
from bot.features.checklist.proofs.by_runs import RunProof
from bot.features.checklist.proofs.interface import CannotStart, StartRequest
from bot.features.checklist.rules.items import ItemState, Status
from bot.features.checklist.rules.records import CiflowTag
from bot.features.checklist.rules.workflow_edits import edited_automation
from bot.features.labels.creation import refusal_notice
from bot.features.labels.writes import add_named_labels, choose_label
from bot.model.pull import Label, Role


class CiflowProof(RunProof):
    @property
    def label(self) -> str:
        return f"ciflow/{self.item.entry.ciflow}"

    async def on_this_commit(self) -> Status:
        visit, tag = self.visit, tag_name(self.visit, self.label)
        tagged = visit.ledger.get(CiflowTag, self.label)
        if status := self.jobs.tagged(self.item, tag):
            return status
        if tagged is None or tagged.commit != visit.pull.head_sha:
            return self.judged.how_to_start(self.item)
        if tagged.problem:
            return Status(note=tagged.problem)
        if visit.now < tagged.at + CiflowTag.START_SECONDS:
            visit.wake(tagged.at + CiflowTag.START_SECONDS)
            return Status(ItemState.RUNNING, f"waiting for the tag {markdown.code(tag)} to start CI")
        return replace(self.judged.how_to_start(self.item), note=f"the tag {markdown.code(tag)} started no workflow")

    async def start(self, request: StartRequest) -> None:
        visit, label = self.visit, self.label
        self.require_forks_allowed()
        # A tag can start any workflow, so an edit to any of them counts.
        untrusted = bool(edited_automation(self.change.paths)) and await visit.role(visit.pull.author) < Role.WRITE
        await self.require_code_was_read(request, runs_untrusted_edit=untrusted)
        if not self.jobs.ci.complete:
            visit.raise_any_failure()
            raise CannotStart("I cannot read this commit's CI in full. Please ask again.")
        if self.item.status.state is ItemState.RUNNING:
            return
        if not await visit.client.permits("contents"):
            raise CannotStart("pushing its ciflow tag needs the App permission `contents: write`.")
        tagged = visit.ledger.get(CiflowTag, label)
        if tagged and tagged.commit == visit.pull.head_sha:
            if self.item.status.url:
                rerun = visit.quote_command("rerun", "failed")
                raise CannotStart(f"its tag has run on this commit already. To run it again, comment {rerun}.")
            # GitHub starts nothing for a tag that stays where it is.
            await remove_tag(visit, label)
        await permit_label(visit, request.who, label)
        await choose_label(visit, request.who, request.at, label, present=True)
        await add_named_labels(visit, [Label(label, description="Starts CI through a ciflow tag")])
        if refused := refusal_notice(visit, [Label(label)]):
            raise CannotStart(refused)
