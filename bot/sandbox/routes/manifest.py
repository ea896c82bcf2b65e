"""Registering the App from a manifest, and installing it."""

import re
import secrets
from typing import Annotated, Literal

import msgspec
from aiohttp import web
from yarl import URL

from bot.sandbox.core.apps import private_key
from bot.sandbox.core.webhooks import PERMISSION_OF
from bot.sandbox.http.html import page, see_other
from bot.sandbox.http.routing import Body, Call, Reply, Routes
from bot.sandbox.refusal import Refusal, not_found
from bot.sandbox.shapes import basics
from bot.sandbox.state import Repo

INSTALL = "/apps/{slug}/installations/new"
CODE_SECONDS = 3600
LONGEST_NAME = 34

routes = Routes()


class Hook(Body):
    url: str
    active: bool = True


class Manifest(Body):
    url: str
    name: str = ""
    description: str = ""
    hook_attributes: Hook | None = None
    redirect_url: str | None = None
    callback_urls: Annotated[list[str], msgspec.Meta(max_length=10)] = msgspec.field(default_factory=list)
    setup_url: str | None = None
    setup_on_update: bool = False
    public: bool = False
    request_oauth_on_install: bool = False
    default_events: list[str] = msgspec.field(default_factory=list)
    default_permissions: dict[str, Literal["read", "write"]] = msgspec.field(default_factory=dict)

    def __post_init__(self) -> None:
        self.default_permissions.setdefault("metadata", "read")
        if lacking := [name for name in self.default_events if PERMISSION_OF.get(name) not in self.default_permissions]:
            raise ValueError(f"Default events are not supported by permissions: {', '.join(lacking)}")


@routes.post("/settings/apps/new", auth="none")
@routes.post("/organizations/{org}/settings/apps/new", auth="none")
async def register(call: Call) -> web.Response:
    """Shows the form. That posts back here with a name, which creates the App."""
    form, github = await call.request.post(), call.github
    try:
        manifest = msgspec.json.decode(str(form.get("manifest", "")), type=Manifest)
    except msgspec.DecodeError as error:
        raise Refusal(422, f"Invalid GitHub App configuration: {error}") from error
    owner = github.accounts.get(call.params["org"].lower()) if "org" in call.params else github.account("admin")
    if owner is None:
        raise not_found()
    if "name" not in form:
        return page("register", owner=owner.login, name=manifest.name, manifest=form["manifest"])
    slug = re.sub("[^a-z0-9]+", "-", str(form["name"]).lower()).strip("-")
    if not slug or len(str(form["name"])) > LONGEST_NAME:
        raise Refusal(422, f"Name must have 1 to {LONGEST_NAME} characters")
    if manifest.hook_attributes and manifest.hook_attributes.active:
        github.webhooks.point_at(manifest.hook_attributes.url)
    else:
        github.webhooks.url = None
    code = github.apps.register(slug, owner, dict(manifest.default_permissions), manifest.default_events)
    github.apps.setup_url = manifest.setup_url
    state = {"state": call.query["state"]} if "state" in call.query else {}
    return see_other(str(URL(manifest.redirect_url or "/").update_query(code=code, **state)))


@routes.post("/app-manifests/{code}/conversions", auth="none")
def convert(call: Call) -> Reply:
    apps = call.github.apps
    if call.github.now() - apps.manifest_codes.pop(call.params["code"], 0) > CODE_SECONDS:
        raise not_found()
    credentials = {"pem": private_key(), "webhook_secret": call.github.webhooks.secret}
    return Reply({**basics.app(apps.own), **credentials, "client_secret": secrets.token_hex(20)}, 201)


def _installable(call: Call) -> list[Repo]:
    if call.params["slug"] != call.github.apps.own.slug:
        raise not_found()
    return [repo for repo in call.github.repos.by_id.values() if repo.parent is None]


@routes.get(INSTALL, auth="none")
def show_install(call: Call) -> web.Response:
    return page("install", app=call.github.apps.own, repos=_installable(call))


@routes.post(INSTALL, auth="none")
async def install(call: Call) -> web.Response:
    github, wanted = call.github, (await call.request.post()).getall("repository", [])
    chosen = [repo for repo in _installable(call) if str(repo.id) in wanted]
    if not chosen:
        raise Refusal(422, "Select at least one repository")
    for owner in dict.fromkeys(repo.owner for repo in chosen):
        installation = github.apps.install([repo for repo in chosen if repo.owner is owner], github.account("admin"))
    if github.apps.setup_url is None:
        return see_other("/")
    return see_other(
        str(URL(github.apps.setup_url).update_query(installation_id=installation.id, setup_action="install"))
    )
