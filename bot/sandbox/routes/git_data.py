"""Refs, trees, blobs and commits as git has them."""

import base64
import itertools

from dulwich.objects import Blob, Commit, ShaFile, Tree
from dulwich.refs import Ref, check_ref_format

from bot.sandbox.gitstore.objects import DIRECTORY, SUBMODULE, Entry
from bot.sandbox.http.routing import REPO, Body, Call, Reply, Routes, present
from bot.sandbox.refusal import Refusal, lacks_permission
from bot.sandbox.shapes import commits as shapes
from bot.sandbox.state import JSON, Repo

GIT = REPO + "/git"
READ, WRITE = "contents:read", "contents:write"

routes = Routes()


class NewRef(Body):
    ref: str
    sha: str


class RefMove(Body):
    sha: str
    force: bool = False


@routes.get(GIT + "/ref/{ref*}", needs=READ)
def get_ref(call: Call) -> JSON:
    name = f"refs/{call.params['ref']}"
    present(call.repo.refs.all.get(name))
    return shapes.ref(call.repo, name)


@routes.get(GIT + "/matching-refs/{ref*}", needs=READ)
def list_matching_refs(call: Call) -> list[JSON]:
    prefix = f"refs/{call.params['ref']}"
    return [shapes.ref(call.repo, prefix + rest) for rest in call.repo.refs.under(prefix)]


def _point(call: Call, name: str, sha: str) -> JSON:
    repo, git = call.repo, call.github.git
    if not repo.objects.find(sha, ShaFile) or not repo.objects.find(repo.objects.peel(sha), Commit):
        raise Refusal(422, "Object does not exist")
    if git.brings_new_workflows(repo, sha) and not present(call.token).permits("workflows:write"):
        raise lacks_permission("contents:write,workflows:write")
    git.set_ref(repo, name, sha, call.actor)
    return shapes.ref(repo, name)


@routes.post(GIT + "/refs", needs=WRITE)
def create_ref(call: Call) -> Reply:
    body = call.parse(NewRef)
    if not body.ref.startswith(("refs/heads/", "refs/tags/")) or not check_ref_format(Ref(body.ref.encode())):
        raise Refusal(422, f"{body.ref} is not a valid ref name.")
    if body.ref in call.repo.refs.all:
        raise Refusal(422, "Reference already exists")
    if any(f"{name}/".startswith(f"{body.ref}/") or body.ref.startswith(f"{name}/") for name in call.repo.refs.all):
        raise Refusal(422, "Reference update failed")
    return Reply(_point(call, body.ref, body.sha), 201)


def _existing_ref(call: Call) -> str:
    name = f"refs/{call.params['ref']}"
    if name not in call.repo.refs.all or name.startswith("refs/pull/"):
        raise Refusal(422, "Reference does not exist")
    return name


@routes.patch(GIT + "/refs/{ref*}", needs=WRITE)
def move_ref(call: Call) -> JSON:
    body, name, objects = call.parse(RefMove), _existing_ref(call), call.repo.objects
    if (
        not body.force
        and objects.find(body.sha, Commit)
        and call.repo.refs.all[name] not in objects.ancestors(body.sha)
    ):
        raise Refusal(422, "Update is not a fast forward")
    return _point(call, name, body.sha)


@routes.delete(GIT + "/refs/{ref*}", needs=WRITE)
def delete_ref(call: Call) -> Reply:
    name = _existing_ref(call)
    if name == f"refs/heads/{call.repo.default_branch}":
        raise Refusal(422, "Cannot delete the default branch")
    call.github.git.set_ref(call.repo, name, None, call.actor)
    return Reply(status=204)


@routes.get(GIT + "/commits/{commit_sha}", needs=READ)
def get_commit(call: Call) -> JSON:
    present(call.repo.objects.find(call.params["commit_sha"], Commit))
    return shapes.git_commit(call.repo, call.params["commit_sha"])


def _tree_entry(repo: Repo, path: str, entry: Entry) -> JSON:
    kind = {DIRECTORY: "tree", SUBMODULE: "commit"}.get(entry.mode, "blob")
    shown: JSON = {"path": path, "mode": f"{entry.mode:06o}", "type": kind, "sha": entry.sha}
    if kind == "blob":
        shown["size"] = repo.objects.size(entry.sha)
    if kind != "commit":
        shown["url"] = f"{repo.url}/git/{kind}s/{entry.sha}"
    return shown


@routes.get(GIT + "/trees/{tree_sha*}", needs=READ)
def get_tree(call: Call) -> JSON:
    """Any value of `recursive` turns it on. Asked for a commit, GitHub gives that commit's id as `sha`."""
    repo, objects, wanted = call.repo, call.repo.objects, call.params["tree_sha"]
    sha = wanted if objects.find(wanted, Tree) else present(repo.resolve(wanted))
    tree = sha if objects.find(sha, Tree) else objects.tree_of(sha)
    entries = objects.walk(tree) if "recursive" in call.query else iter(objects.entries(tree).items())
    shown = [_tree_entry(repo, *item) for item in itertools.islice(entries, call.github.git.most_tree_entries)]
    return {"sha": sha, "url": f"{repo.url}/git/trees/{sha}", "tree": shown, "truncated": any(entries)}


@routes.get(GIT + "/blobs/{file_sha}", needs=READ)
def get_blob(call: Call) -> JSON | Reply:
    sha = call.params["file_sha"]
    data = present(call.repo.objects.find(sha, Blob)).data
    if call.wants("raw"):
        return Reply(data)
    links = {"sha": sha, "node_id": f"B_{sha}", "url": f"{call.repo.url}/git/blobs/{sha}"}
    return {**links, "size": len(data), "encoding": "base64", "content": base64.encodebytes(data).decode()}
