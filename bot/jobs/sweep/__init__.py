"""Catches up on missed events. GitHub never retries a webhook by itself, and in polling mode it sends none."""

from bot.jobs.sweep.installations import sweep_app, sweep_installation
from bot.model.work import Work
from bot.services import Services


async def sweep(services: Services, work: Work) -> float | None:
    """Installation 0 stands for the App itself.

    Its sweep repeats on a timer and schedules the installations' sweeps.
    """
    if not services.settings.sweep_interval:
        return None
    if work.installation_id:
        await sweep_installation(services, work.installation_id)
        return None
    return await sweep_app(services)
