"""The sandbox's whole state, and the parts that act on it."""

import itertools
from pathlib import Path

from bot.clock import Clock
from bot.sandbox.core.actions import Actions
from bot.sandbox.core.apps import Apps
from bot.sandbox.core.checks import Checks
from bot.sandbox.core.faults import Faults
from bot.sandbox.core.git import Git
from bot.sandbox.core.issues import Issues
from bot.sandbox.core.limits import Limits
from bot.sandbox.core.pulls import Pulls
from bot.sandbox.core.repositories import Repositories
from bot.sandbox.core.retention import Retention
from bot.sandbox.core.webhooks import Webhooks
from bot.sandbox.state import Account, Team


class GitHub:
    def __init__(self, clock: Clock, url: str, storage_url: str, directory: Path) -> None:
        self.clock = clock
        self.url = url
        # Logs are served from another origin, as on GitHub.
        self.storage_url = storage_url
        self.directory = directory
        # Real ids overflow 32 bits, and so do these.
        self._ids = itertools.count(5_000_000_001)
        self.accounts: dict[str, Account] = {}
        self.teams: dict[tuple[Account, str], Team] = {}
        self.repos = Repositories(self)
        self.apps = Apps(self)
        self.webhooks = Webhooks(self)
        self.git = Git(self)
        self.issues = Issues(self)
        self.pulls = Pulls(self)
        self.checks = Checks(self)
        self.actions = Actions(self)
        self.retention = Retention(self)
        self.limits = Limits(self)
        self.faults = Faults(self)

    def now(self) -> int:
        return int(self.clock.now())

    def new_id(self) -> int:
        return next(self._ids)

    def account(self, login: str, kind: str = "User") -> Account:
        """Made on first use."""
        if login.lower() not in self.accounts:
            self.accounts[login.lower()] = Account(self.new_id(), login, kind, self.url)
        return self.accounts[login.lower()]

    def set_team(self, org: Account, slug: str, members: list[Account]) -> Team:
        team = self.teams.setdefault((org, slug.lower()), Team(self.new_id(), org, slug, []))
        team.members = members
        return team
