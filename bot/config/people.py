"""The `people` key."""

from bot.config.base import Section


class PeopleConfig(Section):
    request_review: bool = False
    """Also ask owners for a review."""
