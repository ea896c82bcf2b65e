"""Which backends a repository supports, and which of its files they share. docs/detection.md gives the rules."""

from bot.detect.profile.learn import MAX_READS, learn_profile
from bot.detect.profile.model import Profile

__all__ = ["MAX_READS", "Profile", "learn_profile"]
