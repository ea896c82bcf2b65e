"""One pull request through every stage: read GitHub, decide, and apply the difference."""

from bot.features.checklist.starting import start_proof
from bot.features.commands.answers import acknowledge_commands
from bot.features.commands.inbox import has_commands
from bot.features.commands.running import run_commands
from bot.features.evaluation import evaluate
from bot.features.landing.requests import follow_landing
from bot.features.publish.apply import publish
from bot.features.publish.check import leave_old_heads
from bot.features.publish.rules.side_content import SideContent
from bot.features.publish.side_content import follow_up_publishing, gather_side_content
from bot.features.pull.visit import HeadMoved, Visit, open_visit
from bot.model.work import Work
from bot.services import Services


async def reconcile(services: Services, work: Work) -> float | None:
    """Returns when to look again, if something is still awaited."""
    repository = await services.store.repository(work.repository_id)
    visit = await open_visit(services, repository, int(work.key)) if repository else None
    if visit is None:
        return None
    try:
        await _run_stages(visit)
    except HeadMoved:
        return visit.now
    visit.raise_any_failure()
    return visit.wake_at


async def _run_stages(visit: Visit) -> None:
    await leave_old_heads(visit)
    evaluation = await evaluate(visit, fresh_ci=await has_commands(visit))
    evaluation = await run_commands(visit, evaluation)
    if await visit.attempt(start_proof(visit, evaluation.change), False):
        evaluation = await evaluate(visit)
    await publish(visit, evaluation, await visit.attempt(gather_side_content(visit, evaluation), SideContent()))
    await visit.attempt(acknowledge_commands(visit), None)
    await visit.attempt(follow_up_publishing(visit, evaluation), None)
    await visit.attempt(follow_landing(visit), None)
