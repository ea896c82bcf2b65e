"""The App, its installations, tokens and webhook deliveries."""

from typing import Literal

from bot.sandbox.core.webhooks import Delivery
from bot.sandbox.http.routing import DEFAULT_PAGE, LARGEST_PAGE, REPO, Body, Call, Reply, Routes, present
from bot.sandbox.refusal import Refusal
from bot.sandbox.shapes import basics
from bot.sandbox.state import JSON, Installation

REDELIVERABLE_SECONDS = 3 * 86400

routes = Routes()


class TokenRequest(Body):
    repositories: list[str] | None = None
    repository_ids: list[int] | None = None
    permissions: dict[str, Literal["read", "write"]] | None = None


class HookConfig(Body):
    url: str | None = None
    secret: str | None = None
    content_type: Literal["json", "form"] | None = None
    insecure_ssl: str | int | None = None


@routes.get("/app", auth="jwt")
def get_app(call: Call) -> JSON:
    return {**basics.app(call.github.apps.own), "installations_count": len(call.github.apps.installations)}


@routes.get("/app/installations", auth="jwt")
def list_installations(call: Call) -> Reply:
    return call.page(list(call.github.apps.installations.values()), basics.installation)


def _installation(call: Call) -> Installation:
    return present(call.github.apps.installations.get(call.number("installation_id")))


@routes.get("/app/installations/{installation_id}", auth="jwt")
def get_installation(call: Call) -> JSON:
    return basics.installation(_installation(call))


@routes.get(REPO + "/installation", auth="jwt")
def get_repository_installation(call: Call) -> JSON:
    return basics.installation(present(call.repo.installation))


@routes.post("/app/installations/{installation_id}/access_tokens", auth="jwt")
def create_token(call: Call) -> Reply:
    body, installation = call.parse(TokenRequest), _installation(call)
    wanted = {*(body.repositories or ()), *(body.repository_ids or ())}
    repos = [repo for repo in installation.repos if repo.id in wanted or repo.name in wanted]
    if len(repos) < len(wanted):
        raise Refusal(422, "There is at least one repository that does not exist or is not accessible.")
    token = call.github.apps.issue_token(installation, dict(body.permissions or {}), repos or None)
    shown = {"token": token.text, "expires_at": basics.timestamp(token.expires_at), "permissions": token.permissions}
    return Reply({**shown, "repository_selection": "selected"}, 201)


@routes.get("/installation/repositories")
def list_repositories(call: Call) -> Reply:
    token = present(call.token)
    return call.page(list(filter(token.covers, token.installation.repos)), basics.repository, "repositories")


@routes.get("/rate_limit")
def get_rate_limit(call: Call) -> JSON:
    who = present(call.token).installation.id
    resources = {name: call.github.limits.quota(who, name).figures for name in ("core", "search", "graphql")}
    return {"resources": resources, "rate": resources["core"]}


@routes.get("/app/hook/config", auth="jwt")
def get_hook(call: Call) -> JSON:
    webhooks = call.github.webhooks
    return {"url": present(webhooks.url), "content_type": webhooks.content_type, "secret": "*" * 8, "insecure_ssl": "0"}


@routes.patch("/app/hook/config", auth="jwt")
def update_hook(call: Call) -> JSON:
    body, webhooks = call.parse(HookConfig), call.github.webhooks
    if body.url:
        webhooks.point_at(body.url)
    webhooks.secret = body.secret or webhooks.secret
    webhooks.content_type = body.content_type or webhooks.content_type
    return get_hook(call)


def _delivery_item(delivery: Delivery) -> JSON:
    failure = f"Invalid HTTP Response: {delivery.status}" if delivery.status else "failed to connect to host"
    return {
        "id": delivery.id,
        "guid": delivery.guid,
        "delivered_at": basics.timestamp(delivery.delivered_at),
        "redelivery": delivery.redelivery,
        "duration": 0.01,
        "status": "OK" if delivery.ok else failure,
        "status_code": delivery.status,
        "event": delivery.event,
        "action": delivery.action,
        "installation_id": delivery.installation_id,
        "repository_id": delivery.repository_id,
    }


def _kept_deliveries(call: Call) -> list[Delivery]:
    oldest = call.github.now() - REDELIVERABLE_SECONDS
    return [delivery for delivery in reversed(call.github.webhooks.deliveries) if delivery.delivered_at >= oldest]


@routes.get("/app/hook/deliveries", auth="jwt")
def list_deliveries(call: Call) -> Reply:
    """Newest first, paged by cursor. The filter for failures misses deliveries that got no answer."""
    size, cursor = min(call.count("per_page", DEFAULT_PAGE), LARGEST_PAGE), call.count("cursor", 2**63)
    codes = {"success": range(200, 400), "failure": range(400, 600)}.get(call.query.get("status", ""), range(1000))
    found = [delivery for delivery in _kept_deliveries(call) if delivery.id <= cursor and delivery.status in codes]
    headers = {"Link": call.link("next", cursor=found[size].id)} if len(found) > size else {}
    return Reply([_delivery_item(delivery) for delivery in found[:size]], headers=headers)


def _delivery(call: Call) -> Delivery:
    wanted = call.number("delivery_id")
    return present(next((delivery for delivery in _kept_deliveries(call) if delivery.id == wanted), None))


@routes.get("/app/hook/deliveries/{delivery_id}", auth="jwt")
def get_delivery(call: Call) -> JSON:
    delivery = _delivery(call)
    request = {"headers": {"X-GitHub-Event": delivery.event}, "payload": delivery.payload}
    return {**_delivery_item(delivery), "request": request, "response": {"headers": None, "payload": None}}


@routes.post("/app/hook/deliveries/{delivery_id}/attempts", auth="jwt")
def redeliver(call: Call) -> Reply:
    call.github.webhooks.redeliver(_delivery(call))
    return Reply({}, 202)
