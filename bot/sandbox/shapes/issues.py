"""Issues, pull requests and what is said on them."""

from urllib.parse import quote

from bot.sandbox.shapes.basics import account, acting_app, association, ids, repository, team, timestamp
from bot.sandbox.state import JSON, Account, Comment, Event, Issue, Label, Pull, Reaction, Repo, Review

REACTIONS = ("+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes")


def label(repo: Repo, found: Label) -> JSON:
    return {
        **ids("LA", found.id),
        "url": f"{repo.url}/labels/{quote(found.name)}",
        "name": found.name,
        "color": found.color,
        "description": found.description,
        "default": False,
        "archived_at": timestamp(found.archived_at),
        "archived_by": account(repo.owner) if found.archived_at else None,
    }


def reaction(found: Reaction) -> JSON:
    return {
        **ids("REA", found.id),
        "user": account(found.user),
        "content": found.content,
        "created_at": timestamp(found.created_at),
    }


def _reaction_counts(url: str, reactions: list[Reaction]) -> JSON:
    contents = [found.content for found in reactions]
    return {"url": f"{url}/reactions", "total_count": len(contents), **{n: contents.count(n) for n in REACTIONS}}


def comment(found: Comment) -> JSON:
    repo = found.issue.repo
    url = f"{repo.url}/issues/comments/{found.id}"
    return {
        **ids("IC", found.id),
        "url": url,
        "html_url": f"{found.issue.html_url}#issuecomment-{found.id}",
        "issue_url": f"{repo.url}/issues/{found.issue.number}",
        "user": account(found.user),
        "body": found.body,
        "created_at": timestamp(found.created_at),
        "updated_at": timestamp(found.updated_at),
        "author_association": association(repo, found.user),
        "performed_via_github_app": acting_app(found.user),
        "reactions": _reaction_counts(url, found.reactions),
    }


def event(repo: Repo, found: Event) -> JSON:
    return {
        **ids("E", found.id),
        "url": f"{repo.url}/issues/events/{found.id}",
        "event": found.name,
        "actor": account(found.actor),
        "commit_id": found.commit,
        "commit_url": found.commit and f"{repo.url}/commits/{found.commit}",
        "created_at": timestamp(found.created_at),
        "performed_via_github_app": acting_app(found.actor),
        **found.details,
    }


def review(pull: Pull, found: Review) -> JSON:
    html_url, pull_url = f"{pull.html_url}#pullrequestreview-{found.id}", f"{pull.repo.url}/pulls/{pull.number}"
    return {
        **ids("PRR", found.id),
        "user": account(found.user),
        "body": found.body,
        "state": found.state,
        "commit_id": found.commit,
        "submitted_at": timestamp(found.submitted_at),
        "author_association": association(pull.repo, found.user),
        "html_url": html_url,
        "pull_request_url": pull_url,
        "_links": {"html": {"href": html_url}, "pull_request": {"href": pull_url}},
    }


def _common(found: Issue) -> JSON:
    return {
        "number": found.number,
        "html_url": found.html_url,
        "comments_url": f"{found.repo.url}/issues/{found.number}/comments",
        "state": found.state,
        "title": found.title,
        "body": found.body or None,
        "user": account(found.user),
        "author_association": association(found.repo, found.user),
        "labels": [label(found.repo, each) for each in found.labels],
        "locked": False,
        "active_lock_reason": None,
        "assignee": None,
        "assignees": [],
        "milestone": None,
        "created_at": timestamp(found.created_at),
        "updated_at": timestamp(found.updated_at),
        "closed_at": timestamp(found.closed_at),
    }


def _pull_links(pull: Pull) -> JSON:
    return {
        "url": f"{pull.repo.url}/pulls/{pull.number}",
        "html_url": pull.html_url,
        "diff_url": f"{pull.html_url}.diff",
        "patch_url": f"{pull.html_url}.patch",
        "merged_at": timestamp(pull.closed_at) if pull.merged else None,
    }


def issue(found: Issue) -> JSON:
    url = f"{found.repo.url}/issues/{found.number}"
    return {
        **ids("I", found.id),
        **_common(found),
        "url": url,
        "repository_url": found.repo.url,
        "labels_url": f"{url}/labels",
        "events_url": f"{url}/events",
        "comments": len(found.comments),
        "reactions": _reaction_counts(url, found.reactions),
        **({"pull_request": _pull_links(found), "draft": found.draft} if isinstance(found, Pull) else {}),
    }


def _side(repo: Repo | None, owner: Account, ref: str, sha: str) -> JSON:
    return {
        "label": f"{owner.login}:{ref}",
        "ref": ref,
        "sha": sha,
        "user": account(owner),
        "repo": repository(repo) if repo else None,
    }


def listed_pull(pull: Pull) -> JSON:
    """What lists and review webhooks give: no counts, and no `mergeable`."""
    repo, own = pull.repo, _pull_links(pull)
    links = {
        "issue": f"{repo.url}/issues/{pull.number}",
        "comments": f"{repo.url}/issues/{pull.number}/comments",
        "commits": f"{own['url']}/commits",
        "review_comments": f"{own['url']}/comments",
        "review_comment": f"{repo.url}/pulls/comments",
        "statuses": f"{repo.url}/statuses/{pull.head_sha}",
    }
    return {
        **ids("PR", pull.id),
        **_common(pull),
        **own,
        **{f"{name}_url": url for name, url in links.items()},
        "_links": {name: {"href": url} for name, url in {**links, "self": own["url"], "html": pull.html_url}.items()},
        "head": _side(pull.head_repo, pull.head_owner, pull.head_ref, pull.head_sha),
        "base": _side(repo, repo.owner, pull.base_ref, pull.base_sha),
        "draft": pull.draft,
        "auto_merge": None,
        "merge_commit_sha": pull.merge_commit_sha,
        "requested_reviewers": [account(user) for user in pull.requested_reviewers],
        "requested_teams": [team(each) for each in pull.requested_teams],
        **pull.extra,
    }


def pull_request(pull: Pull) -> JSON:
    files = pull.files
    return {
        **listed_pull(pull),
        "merged": pull.merged,
        "merged_by": account(pull.merged_by) if pull.merged_by else None,
        "mergeable": pull.mergeable,
        "mergeable_state": {None: "unknown", False: "dirty", True: "draft" if pull.draft else "clean"}[pull.mergeable],
        "maintainer_can_modify": pull.maintainer_can_modify,
        "comments": len(pull.comments),
        "review_comments": 0,
        "commits": len(pull.commits),
        "changed_files": len(files),
        "additions": sum(file.additions for file in files),
        "deletions": sum(file.deletions for file in files),
    }
