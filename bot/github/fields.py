"""Paths and fields that many endpoints share."""

from datetime import datetime
from typing import Any

from bot.github.client import api_path
from bot.model.pull import GHOST, Account
from bot.model.work import Repository


def repo_path(repository: Repository, *segments: object) -> str:
    return api_path("repos", repository.owner, repository.name, *map(str, segments))


def parse_time(value: str) -> float:
    return datetime.fromisoformat(value).timestamp()


def parse_account(data: Any) -> Account:
    return Account(data["id"], data["login"], data.get("type") or "User") if data else GHOST


def parse_app_id(data: Any) -> int | None:
    app = data.get("performed_via_github_app")
    return int(app["id"]) if app else None
