"""The checklist: built-in items, then what the repository adds and overrides."""

from bot.features.checklist.configured import build_checklist
from bot.features.checklist.situation import Situation

__all__ = ["Situation", "build_checklist"]
