"""Commits, refs and changed files."""

from urllib.parse import quote

from bot.sandbox.gitstore.diffs import FileDiff
from bot.sandbox.gitstore.objects import text
from bot.sandbox.shapes.basics import account, timestamp
from bot.sandbox.state import JSON, Account, Repo

UNSIGNED = {"verified": False, "reason": "unsigned", "signature": None, "payload": None, "verified_at": None}


def _person(signature: bytes) -> JSON:
    name, _, address = text(signature).partition(" <")
    return {"name": name, "email": address.removesuffix(">")}


def git_commit(repo: Repo, sha: str) -> JSON:
    found = repo.objects.commit(sha)
    tree = found.tree.decode()
    return {
        **_commit_links(repo, sha, "git/commits"),
        "node_id": f"C_{sha}",
        "author": {**_person(found.author), "date": timestamp(found.author_time)},
        "committer": {**_person(found.committer), "date": timestamp(found.commit_time)},
        "message": text(found.message).rstrip("\n"),
        "tree": {"sha": tree, "url": f"{repo.url}/git/trees/{tree}"},
        "parents": [_commit_links(repo, parent, "git/commits") for parent in repo.objects.parents(sha)],
        "verification": UNSIGNED,
    }


def _commit_links(repo: Repo, sha: str, collection: str) -> JSON:
    return {"sha": sha, "url": f"{repo.url}/{collection}/{sha}", "html_url": f"{repo.html_url}/commit/{sha}"}


def commit(repo: Repo, sha: str, accounts: dict[str, Account]) -> JSON:
    """`accounts` is by lower-case login. A commit belongs to the one whose private address it carries."""
    data = git_commit(repo, sha)

    def owner(role: str) -> JSON | None:
        login = data[role]["email"].removesuffix("@users.noreply.github.com").rpartition("+")[2].lower()
        return account(accounts[login]) if login in accounts else None

    inner = {key: data[key] for key in ("author", "committer", "message", "tree", "url", "verification")}
    return {
        **_commit_links(repo, sha, "commits"),
        "node_id": data["node_id"],
        "comments_url": f"{repo.url}/commits/{sha}/comments",
        "commit": {**inner, "comment_count": 0},
        "author": owner("author"),
        "committer": owner("committer"),
        "parents": [_commit_links(repo, parent["sha"], "commits") for parent in data["parents"]],
    }


def simple_commit(repo: Repo, sha: str) -> JSON:
    found = repo.objects.commit(sha)
    return {
        "id": sha,
        "tree_id": found.tree.decode(),
        "message": text(found.message).rstrip("\n"),
        "timestamp": timestamp(found.commit_time),
        "author": _person(found.author),
        "committer": _person(found.committer),
    }


def pushed_commit(repo: Repo, sha: str) -> JSON:
    files = repo.diff(next(iter(repo.objects.parents(sha)), None), sha)
    return {
        **simple_commit(repo, sha),
        "distinct": True,
        "url": f"{repo.html_url}/commit/{sha}",
        "added": [file.path for file in files if file.status in ("added", "renamed")],
        "removed": [file.old_path for file in files if file.status in ("removed", "renamed")],
        "modified": [file.path for file in files if file.status in ("modified", "changed")],
    }


def ref(repo: Repo, name: str) -> JSON:
    sha = repo.refs.all[name]
    kind = "commit" if repo.objects.peel(sha) == sha else "tag"
    return {
        "ref": name,
        "node_id": f"REF_{repo.id}:{name}",
        "url": f"{repo.url}/git/{quote(name)}",
        "object": {"type": kind, "sha": sha, "url": f"{repo.url}/git/{kind}s/{sha}"},
    }


def changed_file(repo: Repo, head: str, file: FileDiff) -> JSON:
    path = quote(file.path)
    entry = file.new or file.old
    return {
        "sha": entry.sha if entry else None,
        "filename": file.path,
        "status": file.status,
        "additions": file.additions,
        "deletions": file.deletions,
        "changes": file.additions + file.deletions,
        "blob_url": f"{repo.html_url}/blob/{head}/{path}",
        "raw_url": f"{repo.html_url}/raw/{head}/{path}",
        "contents_url": f"{repo.url}/contents/{path}?ref={head}",
        **({"patch": file.patch} if file.patch else {}),
        **({"previous_filename": file.old_path} if file.status == "renamed" else {}),
    }
