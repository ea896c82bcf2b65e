"""The base class of the sandbox's parts. It gives each part access to the others."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bot.sandbox.github import GitHub


class Part:
    def __init__(self, github: GitHub) -> None:
        self.github = github
        self.reset()

    def reset(self) -> None:
        """Set up the part's own state."""
