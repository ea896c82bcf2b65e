"""The checks, in order. One that cannot run says so and does not stop the others."""

from collections.abc import AsyncIterator, Mapping

from bot.clock import Clock
from bot.doctor.access import check_app, check_clock, check_installations, check_key, settings_page
from bot.doctor.database import check_database
from bot.doctor.diagnosis import Diagnosis, fault, ok
from bot.doctor.webhook import check_deliveries, check_webhook
from bot.errors import UserError
from bot.github.app import GitHubApp
from bot.github.errors import GitHubError
from bot.settings import ServerSettings, Settings, has_credentials, load_server_settings, load_settings


async def examine(variables: Mapping[str, str], clock: Clock) -> AsyncIterator[Diagnosis]:
    settings: ServerSettings | None = None
    try:
        settings = load_server_settings(variables)
        settings = load_settings(variables)
        yield ok("Settings", "complete, and the private key signs")
    except UserError as error:
        if settings is not None and not has_credentials(variables):
            yield fault("Settings", "no App is configured", "Run `backendbot serve` and open the link that it prints.")
            return
        yield fault("Settings", str(error), "Correct it in the environment or in .env.")
    if isinstance(settings, Settings):
        async for finding in _examine_github(settings, clock):
            yield finding
    if settings is not None:
        for finding in await check_database(settings, clock):
            yield finding


async def _examine_github(settings: Settings, clock: Clock) -> AsyncIterator[Diagnosis]:
    github = GitHubApp(settings, clock)
    try:
        yield await check_clock(settings, clock)
        finding, app = await check_key(github, settings)
        yield finding
        if app is None:
            return
        page = settings_page(github.endpoints, app)
        for finding in (*check_app(app, page, settings.webhooks), *await check_installations(github, app)):
            yield finding
        yield (webhook := await check_webhook(github, settings, page))
        if settings.webhooks and webhook.level != "fault":
            for finding in await check_deliveries(github, clock, page):
                yield finding
    except GitHubError as error:
        advice = "Check GITHUB_API_URL (Enterprise Server: https://HOST/api/v3), the network and HTTPS_PROXY."
        yield fault("GitHub", f"{settings.api_url}: {error}", advice)
    finally:
        await github.close()
