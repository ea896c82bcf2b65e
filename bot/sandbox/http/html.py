"""The few pages that stand in for GitHub's web site."""

import functools
from typing import TYPE_CHECKING

from aiohttp import web

if TYPE_CHECKING:
    from jinja2 import Environment


@functools.cache
def _templates() -> "Environment":
    # Imported late: most runs never show a page.
    from jinja2 import Environment, PackageLoader, StrictUndefined
    from markdown_it import MarkdownIt

    environment = Environment(loader=PackageLoader("bot.sandbox.http"), autoescape=True, undefined=StrictUndefined)
    environment.filters["markdown"] = MarkdownIt().enable("table").render
    return environment


def page(template: str, /, **values: object) -> web.Response:
    # Comments may hold HTML, which must neither run nor load anything.
    headers = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"}
    text = _templates().get_template(f"{template}.html").render(values)
    return web.Response(text=text, content_type="text/html", headers=headers)


def see_other(url: str) -> web.Response:
    return web.Response(status=303, headers={"Location": url})
