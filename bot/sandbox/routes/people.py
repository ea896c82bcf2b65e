"""Who may do what: collaborators and teams."""

from bot.sandbox.http.routing import REPO, Call, Reply, Routes, present
from bot.sandbox.refusal import not_found
from bot.sandbox.shapes import basics
from bot.sandbox.state import JSON, Account, Team

# The `permission` field predates triage and maintain.
COARSE = {"admin": "admin", "triage": "read", "read": "read", "none": "none"}

routes = Routes()


def _user(call: Call) -> Account:
    return present(call.github.accounts.get(call.params["username"].lower()))


@routes.get(REPO + "/collaborators/{username}/permission", needs="metadata:read")
def get_permission(call: Call) -> JSON:
    user = _user(call)
    role = "none" if user.app else call.repo.role(user)
    name = "" if role == "none" else role
    return {
        "permission": COARSE.get(role, "write"),
        "role_name": name,
        "user": {**basics.account(user), "role_name": name},
    }


@routes.get(REPO + "/collaborators/{username}", needs="metadata:read")
def is_collaborator(call: Call) -> Reply:
    if _user(call) not in call.repo.roles:
        raise not_found()
    return Reply(status=204)


def _team(call: Call) -> Team:
    """An installation sees only its own organisation's teams."""
    org = present(call.token).installation.account
    if org.login.lower() != call.params["org"].lower():
        raise not_found()
    return present(call.github.teams.get((org, call.params["team_slug"].lower())))


@routes.get("/orgs/{org}/teams/{team_slug}/members", needs="members:read")
def list_members(call: Call) -> Reply:
    return call.page(_team(call).members, basics.account)


@routes.get("/orgs/{org}/teams/{team_slug}/memberships/{username}", needs="members:read")
def get_membership(call: Call) -> JSON:
    if _user(call) not in _team(call).members:
        raise not_found()
    return {"url": call.github.url + call.request.rel_url.raw_path, "role": "member", "state": "active"}
