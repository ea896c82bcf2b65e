"""A repository, its branches and its files."""

import base64
import posixpath
from urllib.parse import quote

from bot.sandbox.gitstore.objects import DIRECTORY, SUBMODULE, Entry
from bot.sandbox.http.routing import REPO, Call, Reply, Routes, present
from bot.sandbox.refusal import not_found
from bot.sandbox.shapes import basics, commits
from bot.sandbox.state import JSON, Repo

LARGEST_INLINE_FILE = 1 << 20
MOST_DIRECTORY_ENTRIES = 1000

routes = Routes()


@routes.get(REPO, needs="metadata:read")
def get_repository(call: Call) -> JSON:
    return basics.repository(call.repo)


@routes.get(REPO + "/branches", needs="contents:read")
def list_branches(call: Call) -> Reply:
    repo = call.repo

    def show(branch: tuple[str, str]) -> JSON:
        name, sha = branch
        return {"name": name, "commit": {"sha": sha, "url": f"{repo.url}/commits/{sha}"}, "protected": False}

    return call.page(list(repo.refs.under("refs/heads/").items()), show)


@routes.get(REPO + "/branches/{branch*}", needs="contents:read")
def get_branch(call: Call) -> JSON:
    repo, name = call.repo, call.params["branch"]
    sha, url = repo.branch(name), f"{repo.url}/branches/{quote(name)}"
    if sha is None:
        raise not_found("Branch not found")
    return {
        "name": name,
        "commit": commits.commit(repo, sha, call.github.accounts),
        "_links": {"self": url, "html": f"{repo.html_url}/tree/{quote(name)}"},
        "protected": False,
        "protection": {"enabled": False},
        "protection_url": f"{url}/protection",
    }


def _listing(repo: Repo, ref: str, path: str, entry: Entry) -> JSON:
    is_blob = entry.mode not in (DIRECTORY, SUBMODULE)
    url = f"{repo.url}/contents/{quote(path)}?ref={quote(ref)}"
    git_url, html_url = f"{repo.url}/git/blobs/{entry.sha}", f"{repo.html_url}/blob/{quote(f'{ref}/{path}')}"
    return {
        "type": "dir" if entry.mode == DIRECTORY else "file",
        "name": posixpath.basename(path),
        "path": path,
        "sha": entry.sha,
        "size": len(repo.objects.blob(entry.sha)) if is_blob else 0,
        "url": url,
        "git_url": git_url,
        "html_url": html_url,
        "download_url": None,
        "_links": {"self": url, "git": git_url, "html": html_url},
    }


@routes.get(REPO + "/contents", needs="contents:read")
@routes.get(REPO + "/contents/{path*}", needs="contents:read")
def get_contents(call: Call) -> JSON | list[JSON] | Reply:
    repo, path, ref = call.repo, call.params.get("path", "").strip("/"), call.query.get("ref", "HEAD")
    entry = present(repo.objects.lookup(call.commit(ref, 404), path))
    if entry.mode == DIRECTORY:
        children = list(repo.objects.entries(entry.sha).items())[:MOST_DIRECTORY_ENTRIES]
        return [_listing(repo, ref, posixpath.join(path, name), child) for name, child in children]
    shown = _listing(repo, ref, path, entry)
    if entry.mode == SUBMODULE:
        return {**shown, "type": "submodule", "submodule_git_url": f"{repo.html_url}.git"}
    data = repo.objects.blob(entry.sha)
    if call.wants("raw"):
        return Reply(data)
    if len(data) > LARGEST_INLINE_FILE:
        return {**shown, "encoding": "none", "content": ""}
    return {**shown, "encoding": "base64", "content": base64.encodebytes(data).decode()}
