"""Finds what no webhook told: GitHub never retries one, and in polling mode sends none."""

from bot.jobs.sweep.installations import sweep_app, sweep_installation
from bot.model.work import Work
from bot.services import Services


async def sweep(services: Services, work: Work) -> float | None:
    """Installation 0 is the App itself, whose sweep keeps the time and schedules the others."""
    if not services.settings.sweep_interval:
        return None
    if work.installation_id:
        await sweep_installation(services, work.installation_id)
        return None
    return await sweep_app(services)
