"""The command stage: each comment, ticked box and pressed button takes effect once, and is answered once."""

from bot.stages.commands.answers import acknowledge_commands
from bot.stages.commands.inbox import has_commands
from bot.stages.commands.running import run_commands

__all__ = ["acknowledge_commands", "has_commands", "run_commands"]
