"""Reads a list that spans pages."""

import asyncio
import math
import re
from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl

from bot.github.errors import GitHubError, TooLarge
from bot.github.urls import Query

PAGE_SIZE = 100
PAGES_AT_ONCE = 8
MAX_PAGES = 500
_LINK = re.compile(r'<[^>?]*\?([^>]*)>\s*;\s*rel="(\w+)"')


@dataclass(frozen=True, slots=True)
class Page:
    query: Query
    items: list[Any]
    # Only the query of each link is kept, and it is sent to our own path, so no header can steer a token elsewhere.
    links: dict[str, dict[str, str]]
    from_cache: bool

    @classmethod
    def of(cls, query: Query, data: Any, key: str | None, link: str, from_cache: bool) -> "Page":
        items = data.get(key) if key and isinstance(data, dict) else data
        if not isinstance(items, list):
            raise GitHubError(200, f"GitHub's reply holds no list{f' named {key}' if key else ''}")
        return cls(query, items, {rel: dict(parse_qsl(text)) for text, rel in _LINK.findall(link)}, from_cache)

    @property
    def number(self) -> int:
        return _page_number(self.query) or 1

    def following(self) -> Query | None:
        if "next" in self.links:
            return {**self.query, **self.links["next"]}
        # A new item after a full last page changes neither that page nor its ETag, so cached links may miss a page.
        if self.from_cache and len(self.items) == int(self.query["per_page"] or 0) and "cursor" not in self.query:
            return {**self.query, "page": self.number + 1}
        return None


ReadPage = Callable[[Query], Awaitable[Page]]


async def walk(read: ReadPage, query: Query) -> AsyncGenerator[Page]:
    """One page after another, for a caller that stops early."""
    following: Query | None = query
    for _ in range(MAX_PAGES):
        if following is None:
            return
        page = await read(following)
        yield page
        following = page.following()
    raise TooLarge(200, f"the list has over {MAX_PAGES} pages")


async def read_all(read: ReadPage, query: Query, limit: int | None) -> list[Any]:
    """Once a page names the last one, those between are read several at a time."""
    items: list[Any] = []
    queries = [query]
    pages_read = 0
    while queries:
        if (pages_read := pages_read + len(queries)) > MAX_PAGES:
            raise TooLarge(200, f"the list has over {MAX_PAGES} pages")
        pages = await _read_together(read, queries)
        for page in pages:
            items += page.items
        queries = _next_queries(pages[-1], None if limit is None else limit - len(items))
    return items[:limit]


def _next_queries(page: Page, wanted: int | None) -> list[Query]:
    following = page.following()
    if following is None or (wanted is not None and wanted <= 0):
        return []
    first, last = _page_number(following), _page_number(page.links.get("last", {}))
    if not first or last <= first:
        return [following]
    count = min(last - first + 1, PAGES_AT_ONCE)
    if wanted is not None:
        count = min(count, math.ceil(wanted / max(len(page.items), 1)))
    return [{**following, "page": number} for number in range(first, first + count)]


async def _read_together(read: ReadPage, queries: list[Query]) -> list[Page]:
    if len(queries) == 1:
        return [await read(queries[0])]
    tasks = [asyncio.ensure_future(read(query)) for query in queries]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


def _page_number(query: Query) -> int:
    text = str(query.get("page", ""))
    return int(text) if text.isdecimal() else 0
