"""The API's routes. Each module named here has `routes = Routes()`; the first route that matches wins."""

import functools
import importlib

from bot.sandbox.http.routing import Route

MODULES = (
    "merging",
    "merge_queue",
    "git_http",
    "apps",
    "people",
    "pulls",
    "issues",
    "comments",
    "labels",
    "checks",
    "actions",
    "git_data",
    "contents",
    "commits",
    "manifest",
    "site",
)


@functools.cache
def all_routes(method: str) -> list[Route]:
    modules = (importlib.import_module(f"{__name__}.{name}") for name in MODULES)
    return [route for module in modules for route in module.routes.all if route.method == method]
