"""Everything that the sandbox remembers. Times are whole seconds since the epoch, as GitHub's are."""

from bot.sandbox.state.accounts import JSON, Account, App, Installation, Team
from bot.sandbox.state.ci import Attempt, Check, Log, Run, Status, Suite, Workflow
from bot.sandbox.state.issues import Comment, Event, Issue, Label, Pull, Reaction, Review
from bot.sandbox.state.repo import Repo

__all__ = [
    "JSON",
    "Account",
    "App",
    "Attempt",
    "Check",
    "Comment",
    "Event",
    "Installation",
    "Issue",
    "Label",
    "Log",
    "Pull",
    "Reaction",
    "Repo",
    "Review",
    "Run",
    "Status",
    "Suite",
    "Team",
    "Workflow",
]
