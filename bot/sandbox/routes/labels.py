"""Labels, on a repository and on an issue."""

from bot.sandbox.http.routing import REPO, Body, Call, Reply, Routes, present
from bot.sandbox.refusal import lacks_permission
from bot.sandbox.routes.issues import ISSUE, READ, WRITE, writable
from bot.sandbox.shapes import issues as shapes
from bot.sandbox.state import JSON

# GitHub's documentation says that `pull_requests: write` will do, but it often does not.
CREATE = "issues:write"

routes = Routes()


class NewLabel(Body):
    name: str
    color: str = "ededed"
    description: str | None = None


class LabelNames(Body):
    labels: list[str]


@routes.get(REPO + "/labels", needs=READ)
def list_labels(call: Call) -> Reply:
    repo = call.repo
    return call.page(sorted(repo.labels), lambda name: shapes.label(repo, repo.labels[name]))


@routes.post(REPO + "/labels", needs=CREATE)
def create_label(call: Call) -> Reply:
    body = call.parse(NewLabel)
    label = call.github.issues.create_label(call.repo, body.name, body.color, body.description)
    return Reply(shapes.label(call.repo, label), 201)


@routes.get(REPO + "/labels/{name}", needs=READ)
def get_label(call: Call) -> JSON:
    return shapes.label(call.repo, present(call.repo.labels.get(call.params["name"].lower())))


@routes.get(ISSUE + "/labels", needs=READ)
def list_issue_labels(call: Call) -> Reply:
    return call.page(call.issue.labels, lambda label: shapes.label(call.repo, label))


def _all_labels(call: Call) -> list[JSON]:
    return [shapes.label(call.repo, label) for label in call.issue.labels]


@routes.post(ISSUE + "/labels", needs=WRITE)
def add_labels(call: Call) -> list[JSON]:
    names = call.parse(list[str]) if isinstance(call.body, list) else call.parse(LabelNames).labels
    if any(name.lower() not in call.repo.labels for name in names) and not (call.token and call.token.permits(CREATE)):
        raise lacks_permission(CREATE)
    call.github.issues.add_labels(writable(call, call.issue), names, call.actor)
    return _all_labels(call)


@routes.delete(ISSUE + "/labels/{name}", needs=WRITE)
def remove_label(call: Call) -> list[JSON]:
    call.github.issues.remove_label(writable(call, call.issue), call.params["name"], call.actor)
    return _all_labels(call)
