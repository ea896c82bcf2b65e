"""The proof stage: gathers the evidence for each item, and starts the runs that `verify` asks for."""

from bot.stages.proof.statuses import prove

__all__ = ["prove"]
