"""The `merge` key."""

from bot.config.base import Section


class MergeConfig(Section):
    enabled: bool = False
    """Turn on merge, revert, rebase and cherry-pick."""
