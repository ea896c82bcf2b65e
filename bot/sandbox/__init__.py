"""A stateful GitHub on loopback, and a driver that plays people and CI against it. The server never imports this."""

from bot.sandbox.clock import SimulatedClock
from bot.sandbox.driver.pull import PullHandle
from bot.sandbox.driver.repo import RepoHandle
from bot.sandbox.driver.runs import RunHandle
from bot.sandbox.driver.world import World
from bot.sandbox.gitstore.edits import Executable, Rename
from bot.sandbox.refusal import Refusal
from bot.sandbox.state import Log

__all__ = [
    "Executable",
    "Log",
    "PullHandle",
    "Refusal",
    "Rename",
    "RepoHandle",
    "RunHandle",
    "SimulatedClock",
    "World",
]
