"""Proof by the runs that a ciflow tag starts."""

from dataclasses import replace

from bot import markdown
from bot.features.checklist.ciflow import permit_label, remove_tag, tag_name
from bot.features.checklist.proofs.backend_jobs import BackendJobsProof
from bot.features.checklist.proofs.by_runs import RunProof
from bot.features.checklist.proofs.checks import ChecksProof
from bot.features.checklist.rules.items import ItemState, Status
from bot.features.checklist.rules.records import CiflowTag
from bot.features.checklist.rules.start_request import CannotStart, StartRequest
from bot.features.checklist.rules.workflow_edits import edited_automation
from bot.features.ci.readings import jobs_of_tag
from bot.features.labels.creation import refusal_notice
from bot.features.labels.writes import add_named_labels, choose_label
from bot.model.ci import Job, Outcome
from bot.model.pull import Label, Role


class CiflowProof(RunProof):
    @property
    def label(self) -> str:
        return f"ciflow/{self.item.entry.ciflow}"

    async def on_this_commit(self) -> Status:
        """The pull request's own jobs prove the item too, so that the same CI need not run twice."""
        by_tag = await self.held_to_evidence(self._by_tag(), each_must_show=False)
        if by_tag.is_held_by_failure:
            return by_tag
        by_jobs = await self._by_pull_request_jobs()
        if by_jobs and (by_jobs.is_held_by_failure or by_tag.state is not ItemState.PASSED):
            return by_jobs
        return by_tag

    async def _by_pull_request_jobs(self) -> Status | None:
        """None unless they have passed or failed."""
        arguments = (self.visit, self.change, self.jobs, self.item)
        if self.item.entry.checks:
            status = await ChecksProof(*arguments).on_this_commit()
        elif self.item.tested_backend:
            status = await BackendJobsProof(*arguments).by_jobs_alone()
            # The config names the tag because a build is not enough.
            status = Status() if status.built_only else status
        else:
            status = await self._by_the_tags_jobs_on_the_pull_request()
        return status if status.state is ItemState.PASSED or status.is_held_by_failure else None

    async def _by_the_tags_jobs_on_the_pull_request(self) -> Status:
        wanted = await jobs_of_tag(self.visit, tag_name(self.visit, self.label))
        runs, jobs = self.jobs.pool.runs("pull_request"), set(self.jobs.pool.jobs("pull_request"))
        found: dict[tuple[str, str], Job] = {}
        for known in self.jobs.pool.known:
            if (run := known.job.run) and known.job in jobs and known.job.outcome is not Outcome.SKIPPED:
                found |= {(run.workflow, name): known.job for name in known.leg_names}
        if not wanted or not wanted <= found.keys() or any(run.outcome is Outcome.PENDING for run in runs):
            return Status()
        status = self.jobs.all_pass(self.item, list(dict.fromkeys(found[key] for key in sorted(wanted))))
        return await self.held_to_evidence(status, each_must_show=False)

    def _by_tag(self) -> Status:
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

    async def check_startable(self, request: StartRequest) -> None:
        self.require_forks_allowed()
        if not self.jobs.ci.complete:
            self.visit.raise_any_failure()
            raise CannotStart("I cannot read this commit's CI in full. Please ask again.")
        if self.item.status.state is not ItemState.RUNNING and not await self.visit.client.permits("contents"):
            raise CannotStart("pushing its ciflow tag needs the App permission `contents: write`.")

    async def start(self, request: StartRequest) -> None:
        visit, label = self.visit, self.label
        # A tag can start any workflow, so an edit to any of them counts.
        untrusted = bool(edited_automation(self.change.paths)) and await visit.role(visit.pull.author) < Role.WRITE
        await self.require_code_was_read(request, runs_untrusted_edit=untrusted)
        if self.item.status.state is ItemState.RUNNING:
            return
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
