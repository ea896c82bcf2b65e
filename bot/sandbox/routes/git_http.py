"""Fetching and pushing with an installation's token."""

import base64
import binascii

from aiohttp import web

from bot.sandbox.core.apps import Token
from bot.sandbox.http.routing import Call, Routes
from bot.sandbox.landing import pushes
from bot.sandbox.refusal import Refusal, lacks_permission, not_found

routes = Routes()
GIT = "/{owner}/{repo}.git"


@routes.get(GIT + "/info/refs", auth="none")
async def advertise(call: Call) -> web.Response:
    service = call.query.get("service")
    if service == "git-receive-pack":
        _pusher(call)
        return _reply(f"{service}-advertisement", pushes.advertise_for_push(call.repo))
    if service != "git-upload-pack":
        raise Refusal(403, "Please upgrade your git client.")
    _require_reader(call)
    return _reply(f"{service}-advertisement", await pushes.upload_pack(call.repo, _protocol(call), None))


@routes.post(GIT + "/git-upload-pack", auth="none")
async def fetch(call: Call) -> web.Response:
    _require_reader(call)
    request = await call.request.content.read()
    return _reply("git-upload-pack-result", await pushes.upload_pack(call.repo, _protocol(call), request))


@routes.post(GIT + "/git-receive-pack", auth="none")
async def push(call: Call) -> web.Response:
    may_change_workflows = _pusher(call).permits("workflows:write")
    request = await call.request.content.read()
    report = await pushes.receive_pack(call.github, call.repo, request, call.actor, may_change_workflows)
    return _reply("git-receive-pack-result", report)


def _protocol(call: Call) -> str:
    return call.request.headers.get("Git-Protocol", "")


def _reply(kind: str, body: bytes) -> web.Response:
    return web.Response(body=body, content_type=f"application/x-{kind}")


def _token(call: Call) -> Token | None:
    scheme, _, credential = call.request.headers.get("Authorization", "").partition(" ")
    if not scheme:
        return None
    try:
        user, _, password = base64.b64decode(credential).decode(errors="replace").partition(":")
    except binascii.Error:
        user = password = ""
    return call.github.apps.token(password if (scheme, user) == ("Basic", "x-access-token") else "")


def _require_reader(call: Call) -> None:
    token = _token(call)
    if call.repo.private and not (token and token.covers(call.repo) and token.permits("contents:read")):
        raise not_found()


def _pusher(call: Call) -> Token:
    token, repo = _token(call), call.repo
    if token is None:
        raise Refusal(401, "Requires authentication", {"WWW-Authenticate": 'Basic realm="GitHub"'})
    parent = repo.parent if repo.parent and token.covers(repo.parent) else None
    invited = parent and any(pull.head_repo is repo and pull.maintainer_can_modify for pull in parent.open_pulls)
    if not (token.covers(repo) or invited) or not token.permits("contents:write"):
        raise lacks_permission("contents:write")
    return token
