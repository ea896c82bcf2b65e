"""Accounts, Apps and repositories."""

import functools
import time

from bot.sandbox.state import JSON, Account, App, Installation, Repo, Team

ACCOUNT_LINKS = (
    *("followers", "following", "gists", "starred", "subscriptions", "organizations", "repos", "events"),
    "received_events",
)
REPOSITORY_LINKS = (
    *("archive", "assignees", "blobs", "branches", "collaborators", "comments", "commits", "compare", "contents"),
    *("contributors", "deployments", "downloads", "events", "forks", "git_commits", "git_refs", "git_tags", "hooks"),
    *("issue_comment", "issue_events", "issues", "keys", "labels", "languages", "merges", "milestones"),
    *("notifications", "pulls", "releases", "stargazers", "statuses", "subscribers", "subscription", "tags", "teams"),
    "trees",
)
REPOSITORY_COUNTS = (
    *("forks", "forks_count", "network_count", "open_issues", "open_issues_count", "size", "stargazers_count"),
    *("subscribers_count", "watchers", "watchers_count"),
)
REPOSITORY_FEATURES = ("has_discussions", "has_downloads", "has_issues", "has_pages", "has_projects", "has_wiki")


@functools.lru_cache(maxsize=256)
def timestamp(moment: float | None) -> str | None:
    return None if moment is None else time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))


def ids(prefix: str, number: int) -> JSON:
    return {"id": number, "node_id": f"{prefix}_{number}"}


@functools.lru_cache(maxsize=256)
def account(user: Account) -> JSON:
    login = user.login.replace("[", "%5B").replace("]", "%5D")
    url = f"{user.site}/users/{login}"
    return {
        **ids("U", user.id),
        **{f"{link}_url": f"{url}/{link}" for link in ACCOUNT_LINKS},
        "login": user.login,
        "type": user.type,
        "url": url,
        "html_url": f"{user.site}/{login}",
        "avatar_url": f"{user.site}/avatars/{user.id}",
        "gravatar_id": "",
        "site_admin": False,
    }


def app(found: App) -> JSON:
    url = f"{found.owner.site}/apps/{found.slug}"
    return {
        **ids("A", found.id),
        "slug": found.slug,
        "name": found.slug,
        "client_id": found.client_id,
        "owner": account(found.owner),
        "description": "",
        "external_url": url,
        "html_url": url,
        "created_at": timestamp(0),
        "updated_at": timestamp(0),
        "permissions": found.permissions,
        "events": found.events,
    }


def acting_app(user: Account) -> JSON | None:
    return app(user.app) if user.app else None


def installation(found: Installation) -> JSON:
    site = found.account.site
    return {
        "id": found.id,
        "app_id": found.app.id,
        "app_slug": found.app.slug,
        "account": account(found.account),
        "target_id": found.account.id,
        "target_type": found.account.type,
        "repository_selection": "selected",
        "single_file_name": None,
        "access_tokens_url": f"{site}/app/installations/{found.id}/access_tokens",
        "repositories_url": f"{site}/installation/repositories",
        "html_url": f"{site}/settings/installations/{found.id}",
        "permissions": found.permissions,
        "events": found.app.events,
        "created_at": timestamp(found.created_at),
        "updated_at": timestamp(found.suspended_at or found.created_at),
        "suspended_at": timestamp(found.suspended_at),
        "suspended_by": account(found.account) if found.suspended_at else None,
    }


def team(found: Team) -> JSON:
    url = f"{found.org.site}/orgs/{found.org.login}/teams/{found.slug}"
    return {
        **ids("T", found.id),
        "name": found.slug,
        "slug": found.slug,
        "description": None,
        "privacy": "closed",
        "permission": "pull",
        "type": "organization",
        "parent": None,
        "url": url,
        "html_url": url,
        "members_url": f"{url}/members",
        "repositories_url": f"{url}/repos",
    }


def repository_name(repo: Repo) -> JSON:
    return {**ids("R", repo.id), "name": repo.name, "full_name": repo.full_name, "private": repo.private}


def minimal_repository(repo: Repo) -> JSON:
    return {
        **repository_name(repo),
        **_repository_links(repo.url),
        "owner": account(repo.owner),
        "description": None,
        "fork": repo.parent is not None,
        "html_url": repo.html_url,
    }


@functools.lru_cache(maxsize=64)
def _repository_links(url: str) -> JSON:
    return {"url": url, **{f"{link}_url": f"{url}/{link}" for link in REPOSITORY_LINKS}}


def repository(repo: Repo) -> JSON:
    return {
        **minimal_repository(repo),
        **dict.fromkeys(REPOSITORY_COUNTS, 0),
        **dict.fromkeys(REPOSITORY_FEATURES, True),
        **dict.fromkeys(("clone_url", "git_url", "ssh_url", "svn_url"), f"{repo.html_url}.git"),
        **dict.fromkeys(("homepage", "language", "license", "mirror_url")),
        "default_branch": repo.default_branch,
        "visibility": "private" if repo.private else "public",
        "archived": False,
        "disabled": False,
        "topics": [],
        "created_at": timestamp(repo.created_at),
        "updated_at": timestamp(repo.created_at),
        # Part of every pull request's JSON, so a push anywhere changes all their ETags.
        "pushed_at": timestamp(repo.pushed_at),
        **repo.extra,
    }


def association(repo: Repo, user: Account) -> str:
    """Never MEMBER: an App sees private members as contributors, so this field proves no permission."""
    return "CONTRIBUTOR" if user in repo.roles else "NONE"
