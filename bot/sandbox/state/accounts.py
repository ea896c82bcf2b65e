"""Accounts, teams, Apps and their installations."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bot.sandbox.state.repo import Repo

JSON = dict[str, Any]


@dataclass(eq=False)
class Account:
    id: int
    login: str
    type: str
    # The sandbox's address, from which every URL is made.
    site: str = field(repr=False)
    # For an App's bot account.
    app: App | None = field(default=None, repr=False)

    @property
    def signature(self) -> str:
        return f"{self.login} <{self.id}+{self.login}@users.noreply.github.com>"


@dataclass(eq=False)
class App:
    id: int
    slug: str
    owner: Account
    bot: Account
    permissions: dict[str, str] = field(default_factory=dict)
    events: list[str] = field(default_factory=list)

    @property
    def client_id(self) -> str:
        return f"Iv23li{self.id:014d}"


@dataclass(eq=False)
class Installation:
    id: int
    app: App
    account: Account
    permissions: dict[str, str]
    created_at: int
    repos: list[Repo] = field(default_factory=list, repr=False)
    suspended_at: int | None = None


@dataclass(eq=False)
class Team:
    id: int
    org: Account
    slug: str
    members: list[Account]
