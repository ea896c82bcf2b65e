"""Who a request is made as: the App, one of its installations, or a fixed token."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from datetime import datetime
from typing import Any

import jwt

from bot.clock import Clock
from bot.private_key import load_private_key

# GitHub refuses a JWT issued in its future or expiring over 10 minutes ahead. These allow for a minute of drift.
JWT_BACKDATING = 60
JWT_LIFETIME = 8 * 60
JWT_REUSE = 5 * 60
TOKEN_LIFETIME = 3600
# A token handed to git must outlast the clone and the push.
TOKEN_MARGIN = 10 * 60
# Permissions are read again at most this often, when one seems to be missing.
PERMISSIONS_RECHECK = 60
# GitHub can refuse a new token for about this long, until all of its servers know it.
NEW_TOKEN_SECONDS = 5
_LEVELS = {"read": 1, "write": 2, "admin": 3}


def grants(permissions: Mapping[str, str], name: str, level: str) -> bool:
    return _LEVELS.get(permissions.get(name, ""), 0) >= _LEVELS.get(level, 1)


class Credentials:
    """A fixed token, or none."""

    # The keyword under which gidgethub takes it.
    kind = "oauth_token"

    def __init__(self, token: str = "") -> None:
        self._token = token
        self.permissions: Mapping[str, str] = {}

    async def token(self) -> str:
        return self._token

    def is_new(self, token: str) -> bool:
        """Whether GitHub may refuse this token only because it has just been made."""
        return False

    def discard(self, token: str) -> bool:
        """GitHub refused this token. True when the next one will be new."""
        return False

    def recheck_permissions(self) -> None:
        """The installation may have been granted more since its token was made."""


class AppCredentials(Credentials):
    kind = "jwt"

    def __init__(self, app_id: int, private_key: str, clock: Clock) -> None:
        super().__init__()
        self._app_id = app_id
        self._key = load_private_key(private_key)
        self._clock = clock
        self._signed_at = 0

    async def token(self) -> str:
        # gidgethub's `get_jwt` reads the system's time and parses the key on every call.
        now = int(self._clock.now())
        if not self._token or not 0 <= now - self._signed_at < JWT_REUSE:
            claims = {"iat": now - JWT_BACKDATING, "exp": now + JWT_LIFETIME, "iss": str(self._app_id)}
            self._token, self._signed_at = jwt.encode(claims, self._key, algorithm="RS256"), now
        return self._token

    def discard(self, token: str) -> bool:
        self._token = ""
        return True


class InstallationCredentials(Credentials):
    def __init__(self, create_token: Callable[[], Awaitable[Any]], clock: Clock) -> None:
        super().__init__()
        self._create_token = create_token
        self._clock = clock
        self._lock = asyncio.Lock()
        self._created_at = self._refresh_at = 0.0

    async def token(self) -> str:
        async with self._lock:
            if not self._token or self._clock.now() >= self._refresh_at:
                grant = await self._create_token()
                self._created_at = now = self._clock.now()
                lifetime: float = TOKEN_LIFETIME
                if grant.get("expires_at"):
                    lifetime = min(datetime.fromisoformat(grant["expires_at"]).timestamp() - now, lifetime)
                self._refresh_at = now + max(lifetime - TOKEN_MARGIN, lifetime / 2)
                self._token, self.permissions = grant["token"], grant.get("permissions") or {}
            return self._token

    def is_new(self, token: str) -> bool:
        return token == self._token and self._clock.now() - self._created_at <= NEW_TOKEN_SECONDS

    def discard(self, token: str) -> bool:
        # Requests that were refused together share one new token.
        if token == self._token:
            self._token = ""
        return True

    def recheck_permissions(self) -> None:
        if self._clock.now() - self._created_at >= PERMISSIONS_RECHECK:
            self._token = ""
