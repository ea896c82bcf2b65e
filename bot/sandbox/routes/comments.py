"""Comments and reactions."""

from bot.sandbox.http.routing import REPO, Body, Call, Reply, Routes, present
from bot.sandbox.routes.issues import ISSUE, READ, WRITE, updated_since, writable
from bot.sandbox.shapes import issues as shapes
from bot.sandbox.state import JSON, Comment, Issue

COMMENT = REPO + "/issues/comments/{comment_id}"

routes = Routes()


class CommentText(Body):
    body: str


class NewReaction(Body):
    content: str


def _comment(call: Call) -> Comment:
    comment = present(call.repo.comments.get(call.number("comment_id")))
    if call.request.method != "GET":
        writable(call, comment.issue)
    return comment


@routes.get(ISSUE + "/comments", needs=READ)
def list_comments(call: Call) -> Reply:
    trails = call.github.faults.trails
    shown = [comment for comment in call.issue.comments if comment.user is call.actor or not trails(comment.created_at)]
    return call.page(updated_since(call, shown), shapes.comment)


@routes.post(ISSUE + "/comments", needs=WRITE)
def create_comment(call: Call) -> Reply:
    comment = call.github.issues.comment(writable(call, call.issue), call.parse(CommentText).body, call.actor)
    return Reply(shapes.comment(comment), 201)


@routes.get(COMMENT, needs=READ)
def get_comment(call: Call) -> JSON:
    return shapes.comment(_comment(call))


@routes.patch(COMMENT, needs=WRITE)
def update_comment(call: Call) -> JSON:
    call.github.issues.edit_comment(_comment(call), call.parse(CommentText).body, call.actor)
    return get_comment(call)


@routes.delete(COMMENT, needs=WRITE)
def delete_comment(call: Call) -> Reply:
    call.github.issues.delete_comment(_comment(call), call.actor)
    return Reply(status=204)


def _subject(call: Call) -> Issue | Comment:
    if "comment_id" in call.params:
        return _comment(call)
    return call.issue if call.request.method == "GET" else writable(call, call.issue)


@routes.get(COMMENT + "/reactions", needs=READ)
@routes.get(ISSUE + "/reactions", needs=READ)
def list_reactions(call: Call) -> Reply:
    found = [each for each in _subject(call).reactions if call.query.get("content") in (None, each.content)]
    return call.page(found, shapes.reaction)


@routes.post(COMMENT + "/reactions", needs=WRITE)
@routes.post(ISSUE + "/reactions", needs=WRITE)
def react(call: Call) -> Reply:
    reaction, is_new = call.github.issues.react(_subject(call), call.parse(NewReaction).content, call.actor)
    return Reply(shapes.reaction(reaction), 201 if is_new else 200)


@routes.delete(COMMENT + "/reactions/{reaction_id}", needs=WRITE)
@routes.delete(ISSUE + "/reactions/{reaction_id}", needs=WRITE)
def delete_reaction(call: Call) -> Reply:
    reactions, wanted = _subject(call).reactions, call.number("reaction_id")
    reactions.remove(present(next((each for each in reactions if each.id == wanted), None)))
    return Reply(status=204)
