"""Merging, at once and in the background; branch rules; native stacks."""

import uuid
from typing import Literal

from bot.sandbox.http.routing import REPO, Body, Call, Reply, Routes, given, present
from bot.sandbox.landing import merges
from bot.sandbox.landing.state import AsyncMerge, Landing, has_queue, protection_of, stack_of
from bot.sandbox.refusal import Refusal
from bot.sandbox.shapes import issues as shapes
from bot.sandbox.shapes.basics import timestamp
from bot.sandbox.state import JSON

routes = Routes()
PULL = REPO + "/pulls/{pull_number}"


class MergeBody(Body):
    commit_title: str | None = None
    commit_message: str | None = None
    sha: str | None = None
    merge_method: Literal["merge", "squash", "rebase"] | None = None


class AsyncMergeBody(MergeBody):
    merge_action: Literal["default", "direct_merge", "merge_queue"] = "default"
    bypass_rules: bool = False


@routes.put(PULL + "/merge", needs="contents:write")
def merge(call: Call) -> JSON:
    body, pull = call.parse(MergeBody), call.pull
    if stack_of(pull):
        raise Refusal(405, "A stacked pull request must be merged asynchronously")
    if has_queue(pull):
        raise Refusal(405, "Changes must be made through the merge queue")
    merges.require_mergeable(pull, body.sha)
    sha = merges.merge(call.github, pull, given(body), call.actor)
    return {"sha": sha, "merged": True, "message": "Pull Request successfully merged"}


@routes.put(PULL + "/merge-async", needs="contents:write")
def merge_async(call: Call) -> Reply:
    body, pull, requests = call.parse(AsyncMergeBody), call.pull, call.repo.extension(Landing).async_merges
    if pull.merged:
        return Reply(_result("merged", "Already merged", sha=pull.merge_commit_sha))
    if pull in merges.queue_of(pull):
        return Reply(_result("enqueued", "Already in the merge queue"))
    if pull.closed_at or pull.draft:
        return Reply(_result("failed", "The pull request is closed or a draft"), 400)
    for request in requests.values():
        if request.pull is pull and request.result["status"] == "pending":
            return Reply(request.result, 409)
    key, fields = str(uuid.UUID(int=call.github.new_id())), given(body) | {"sha": body.sha or pull.head_sha}
    choices = {"merge_method": body.merge_method or "default", "merge_action": body.merge_action}
    result = _result("pending", "Merge requested", uuid=key, expected_head_sha=fields["sha"], **choices)
    requests[key] = AsyncMerge(pull, call.actor, fields, result)
    return Reply(result, 202)


@routes.get(PULL + "/merge-async/{uuid}", needs="contents:read")
def merge_result(call: Call) -> JSON:
    """A pending merge is carried out when it is first asked about."""
    request = present(call.repo.extension(Landing).async_merges.get(call.params["uuid"]))
    if request.result["status"] == "pending":
        try:
            request.result = _carry_out(call, request)
        except Refusal as refusal:
            request.result = _result("failed", refusal.body["message"])
    return request.result


def _carry_out(call: Call, request: AsyncMerge) -> JSON:
    pull, stack = request.pull, stack_of(request.pull)
    merges.require_mergeable(pull, request.fields["sha"])
    lower = [member for member in stack.pulls[: stack.pulls.index(pull)] if not member.closed_at] if stack else []
    if has_queue(pull):
        for member in (*lower, pull):
            merges.enqueue(call.github, member, request.actor)
        return _result("enqueued", "Added to the merge queue")
    for member in lower:
        merges.merge(call.github, member, {"merge_method": request.fields.get("merge_method")}, request.actor)
    return _result("merged", "Merged", sha=merges.merge(call.github, pull, request.fields, request.actor))


def _result(status: str, message: str, **details: object) -> JSON:
    return {"status": status, "details": {"message": message, **details}}


@routes.get(REPO + "/rules/branches/{branch*}", needs="metadata:read")
def branch_rules(call: Call) -> Reply:
    protection = protection_of(call.repo, call.params["branch"])
    kinds = ["non_fast_forward", *["merge_queue"] * protection.merge_queue] if protection else []
    return call.page([] if protection and protection.classic else kinds, lambda kind: {"type": kind})


@routes.get(REPO + "/stacks/{stack_number}", needs="pull_requests:read")
def stack(call: Call) -> JSON:
    stacks = {stack.number: stack for stack in call.repo.extension(Landing).stacks}
    found = present(stacks.get(call.number("stack_number")))
    return {
        "id": found.id,
        "number": found.number,
        "node_id": f"PRS_{found.id}",
        "url": f"{call.repo.url}/stacks/{found.number}",
        "base": {"ref": found.base},
        "open": any(not pull.closed_at for pull in found.pulls),
        "created_at": timestamp(found.created_at),
        "pull_requests": [shapes.listed_pull(pull) for pull in found.pulls],
    }
