"""The runs that people have linked, judged for one workflow item."""

from dataclasses import dataclass, field, replace

from bot import markdown
from bot.config.checklist import ItemConfig
from bot.features.checklist.confirmations import is_confirmed, judged_commit
from bot.features.checklist.rules.dispatch_plan import NeededRun, placeholders
from bot.features.checklist.rules.items import Item, ItemState, Status
from bot.features.checklist.rules.links import (
    RunLink,
    find_run_links,
    may_build_another_ref,
    names_arch,
    title_holds_commit,
    why_not_this_code,
)
from bot.features.checklist.rules.runs import judge_run_chain
from bot.features.checklist.rules.workflow_edits import awaiting_confirmation
from bot.features.checklist.run_chains import read_result, read_run_chain, read_watched_run
from bot.features.pull.visit import Visit
from bot.model.ci import Run
from bot.workflows.workflow import Workflow


@dataclass(slots=True)
class LinkedRuns:
    visit: Visit
    item: Item
    entry: ItemConfig
    workflow: Workflow | None
    # Markdown: why a link does not count.
    objections: dict[int, str] = field(default_factory=dict)

    async def statuses(self, target: NeededRun) -> list[Status]:
        visit = self.visit
        texts = [(visit.pull.author.login, visit.pull.body)]
        texts += [(comment.author.login, comment.body) for comment in visit.comments if not comment.author.is_bot]
        judged = [await self._judge(link, target) for link in find_run_links(texts, visit.pull.repository_url)]
        return [status for status in reversed(judged) if status]

    async def _judge(self, link: RunLink, target: NeededRun) -> Status | None:
        run = await read_watched_run(self.visit, link.run_id) if link.in_this_repository else None
        if run is None:
            where = "was not found" if link.in_this_repository else "is in another repository"
            self.objections[link.run_id] = f"linked run {link.run_id} {where}"
            return None
        if self.entry.then and run.workflow == self.entry.then.workflow != self.entry.workflow:
            return None
        objection = why_not_this_code(run, self.entry.workflow or "", self.workflow, judged_commit(self.visit))
        if not objection and not names_arch(await read_result(self.visit, run), target.arch):
            objection = f"does not name {markdown.text(target.arch)}"
        if objection:
            self.objections[run.id] = f"the {markdown.link('linked run', run.url)} {objection}"
            return None
        return await self._judge_run(run, link, target)

    async def _judge_run(self, run: Run, link: RunLink, target: NeededRun) -> Status:
        visit, head = self.visit, self.visit.pull.head_sha
        chain = await read_run_chain(
            visit, run, self.entry.then, placeholders(target, head, visit.pull.number, "*"), link.who
        )
        status = judge_run_chain(chain, self.entry.then, visit.now)
        doubt = f"run-{run.id}"
        if status.state is not ItemState.PASSED:
            return status
        certain = not may_build_another_ref(run, self.workflow) or title_holds_commit(run, head)
        if certain or is_confirmed(visit, self.item, head, doubt):
            return replace(status, note=f"{status.note}, linked by {markdown.text(link.who)}")
        why = "an input can make it build another ref, and its title does not hold this commit"
        return awaiting_confirmation(status, self.item, doubt, why, judged_commit(visit))
