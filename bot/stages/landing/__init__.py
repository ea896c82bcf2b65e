"""Merge, revert, rebase and cherry-pick. A command only stores a request; its branch's work carries it out."""

from bot.stages.landing.branch import land
from bot.stages.landing.requests import cancel_landing, follow_landing
from bot.stages.landing.verbs import cherry_pick, merge, rebase, revert

__all__ = ["cancel_landing", "cherry_pick", "follow_landing", "land", "merge", "rebase", "revert"]
