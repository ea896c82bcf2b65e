"""The `ci` key."""

from bot.config.base import Section


class CiConfig(Section):
    summary: bool = True
    """False: no CI summary in the comment."""
