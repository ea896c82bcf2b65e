"""What the set-up form asks, and the manifest that follows from the answers."""

import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from yarl import URL

from bot.github.manifest import OPTIONAL_PERMISSIONS, read_manifest
from bot.github.urls import Endpoints, api_path

MAX_NAME_LENGTH = 34
# A manifest must name an address even for a webhook that is off. This one is reserved for examples.
UNUSED_WEBHOOK = "https://example.com/webhook"
_ORGANIZATION = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,38}")


@dataclass(frozen=True, slots=True)
class Choices:
    """As typed, so that the form can show them again."""

    # Empty: the personal account of whoever is signed in.
    organization: str = ""
    name: str = ""
    # Empty: polling.
    address: str = ""
    landing: bool = False

    @classmethod
    def from_form(cls, form: Mapping[str, object]) -> "Choices":
        organization, name, address = (str(form.get(key, "")).strip() for key in ("organization", "name", "address"))
        # People paste "@acme" and "https://github.com/acme".
        return cls(organization.rstrip("/").rpartition("/")[2].removeprefix("@"), name, address, "landing" in form)

    def problems(self, endpoints: Endpoints) -> dict[str, str]:
        """Field -> what is wrong with it."""
        found = {}
        if self.organization and not _ORGANIZATION.fullmatch(self.organization):
            found["organization"] = "Give the name as it stands in the organisation's address, such as acme."
        if len(self.name) > MAX_NAME_LENGTH:
            found["name"] = f"GitHub allows at most {MAX_NAME_LENGTH} characters."
        if self.address:
            url = self.webhook_url()
            if url is None:
                found["address"] = "Give an address such as https://bot.example.com, or leave it empty."
            elif not endpoints.can_reach(url):
                found["address"] = "GitHub cannot reach a private address. Leave this empty, and the bot polls instead."
        return found

    def webhook_url(self) -> URL | None:
        try:
            url = URL(self.address if "://" in self.address else f"https://{self.address}")
        except ValueError:
            return None
        if url.scheme not in ("http", "https") or not re.fullmatch(r"[\w.:-]+", url.raw_host or "") or url.user:
            return None
        return url.with_path(url.path.rstrip("/").removesuffix("/webhook") + "/webhook")

    def registration_url(self, endpoints: Endpoints, state: str) -> str:
        owner = api_path("organizations", self.organization) if self.organization else ""
        return f"{endpoints.web}{owner}/settings/apps/new?state={state}"

    def manifest(self, endpoints: Endpoints, redirect_url: str) -> dict[str, Any]:
        base = read_manifest()
        # A name must be unique on all of GitHub.
        unique_name = f"{base['name']}-{self.organization or secrets.token_hex(2)}"[:MAX_NAME_LENGTH]
        return {
            "url": f"{endpoints.web}/{self.organization}",
            **base,
            "name": self.name or unique_name,
            "redirect_url": redirect_url,
            "hook_attributes": {"url": str(self.webhook_url() or UNUSED_WEBHOOK), "active": bool(self.address)},
            "default_permissions": {**base["default_permissions"], **(OPTIONAL_PERMISSIONS if self.landing else {})},
        }
