"""Where GitHub is, and how names become paths."""

import ipaddress
from collections.abc import Mapping
from urllib.parse import quote, urlencode

from yarl import URL

from bot.github.errors import NotFound

Query = Mapping[str, str | int | bool | None]


def api_path(*segments: object) -> str:
    """Encode each segment exactly once. Split a name that spans segments: `api_path(..., *ref.split("/"))`."""
    names = [str(segment) for segment in segments]
    if any(name in ("", ".", "..") for name in names):
        # A URL with such a segment would reach another resource, however it is encoded.
        raise NotFound(404, 'nothing on GitHub has an empty name, "." or ".."')
    return "".join("/" + quote(name, safe="", errors="replace") for name in names)


class Endpoints:
    """The addresses that follow from the API's: github.com, a ghe.com tenant, or Enterprise Server."""

    def __init__(self, api_url: str) -> None:
        self.api = URL(api_url.rstrip("/"))
        self._prefix = str(self.api).rstrip("/")
        host = self.api.host or ""
        if self._prefix.endswith("/api/v3"):
            self.web = self._prefix.removesuffix("/api/v3")
            self.graphql = URL(f"{self.web}/api/graphql")
        else:
            self.web = str(self.api.with_host(host.removeprefix("api."))).rstrip("/")
            self.graphql = URL(f"{self._prefix}/graphql")

    def rest(self, path: str, query: Query | None = None) -> URL:
        pairs = [(name, _text(value)) for name, value in (query or {}).items() if value is not None]
        suffix = "?" + urlencode(pairs, quote_via=quote) if pairs else ""
        return URL(f"{self._prefix}/{path.removeprefix('/')}{suffix}", encoded=True)

    def git(self, full_name: str) -> str:
        return f"{self.web}{api_path(*full_name.split('/'))}.git"

    def can_reach(self, url: URL) -> bool:
        """Whether this GitHub could send a webhook there. Enterprise Server may share a private network with us."""
        is_hosted = self.api.host == "api.github.com" or (self.api.host or "").endswith(".ghe.com")
        return not (is_hosted and _is_private(url.host or ""))

    def is_api(self, url: URL) -> bool:
        return (url.scheme, url.host, url.port) == (self.api.scheme, self.api.host, self.api.port)


def _text(value: str | int) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _is_private(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.lower().endswith((".localhost", ".local", ".internal"))
