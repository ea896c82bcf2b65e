"""Whom a message names when it offers `waive`."""

from bot import markdown
from bot.config.policy import Policy


def who_may_waive(policy: Policy) -> str:
    """Markdown that mentions nobody."""
    if policy.config_is_broken:
        return "an admin"
    names = [markdown.code(person.removeprefix("@")) for person in policy.config.commands.waivers]
    return markdown.series(names, limit=3, last="or") if names else "a maintainer"
