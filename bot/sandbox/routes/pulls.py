"""Pull requests, their files, commits and reviews."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from bot.sandbox.core.pulls import not_collaborators
from bot.sandbox.gitstore.diffs import FileDiff, unified_diff
from bot.sandbox.http.routing import REPO, Body, Call, Reply, Routes, present
from bot.sandbox.refusal import Refusal, not_found
from bot.sandbox.routes.issues import in_state, ordered, set_state
from bot.sandbox.shapes import basics, commits
from bot.sandbox.shapes import issues as shapes
from bot.sandbox.state import JSON, Pull

PULL = REPO + "/pulls/{pull_number}"
READ, WRITE = "pull_requests:read", "pull_requests:write"
MOST_FILES, MOST_COMMITS = 3000, 250
MOST_FILES_IN_A_DIFF, MOST_LINES_IN_A_DIFF, LARGEST_DIFF = 300, 20_000, 1 << 20

routes = Routes()


class NewPull(Body):
    title: str
    head: str
    base: str
    body: str | None = None
    draft: bool = False
    maintainer_can_modify: bool = True


class PullEdit(Body):
    title: str | None = None
    body: str | None = None
    base: str | None = None
    state: Literal["open", "closed"] | None = None


class Reviewers(Body):
    reviewers: Sequence[str] = ()
    team_reviewers: Sequence[str] = ()


@routes.get(REPO + "/pulls", needs=READ)
def list_pulls(call: Call) -> Reply:
    """As on GitHub, a `head` without its owner filters nothing."""
    (owner, colon, head), base = call.query.get("head", "").partition(":"), call.query.get("base")
    found = [
        pull
        for pull in in_state(call, call.repo.pulls)
        if base in (None, pull.base_ref)
        and (not colon or (pull.head_owner.login.lower(), pull.head_ref) == (owner.lower(), head))
    ]
    return call.page(
        ordered(call, found, descending=call.query.get("sort", "created") == "created"), shapes.listed_pull
    )


@routes.post(REPO + "/pulls", needs=WRITE)
def create_pull(call: Call) -> Reply:
    body, repo = call.parse(NewPull), call.repo
    owner, _, branch = body.head.rpartition(":")
    source = present(call.github.repos.find(f"{owner}/{repo.name}")) if owner else repo
    pull = call.github.pulls.open(
        repo, (source, branch), body.base, title=body.title, body=body.body, actor=call.actor, draft=body.draft
    )
    return Reply(shapes.pull_request(pull), 201)


def diff_reply(files: list[FileDiff]) -> Reply:
    text = unified_diff(files).encode()
    if len(files) > MOST_FILES_IN_A_DIFF or text.count(b"\n") > MOST_LINES_IN_A_DIFF or len(text) > LARGEST_DIFF:
        errors = [{"resource": "PullRequest", "field": "diff", "code": "too_large"}]
        raise Refusal(406, "Sorry, the diff exceeded the maximum size.", errors=errors)
    return Reply(text, headers={"Content-Type": "application/vnd.github.diff; charset=utf-8"})


def _as_read(call: Call) -> Pull:
    """The pull request as a read that trails its webhook shows it."""
    pull, trails = call.pull, call.github.faults.trails
    if trails(pull.created_at) and pull.user is not call.actor:
        raise not_found()
    return replace(pull, head_sha=pull.last_push[0]) if pull.last_push and trails(pull.last_push[1]) else pull


@routes.get(PULL, needs=f"{READ}|contents:read")
def get_pull(call: Call) -> JSON | Reply:
    if call.wants("diff"):
        return diff_reply(_as_read(call).files)
    call.github.pulls.test_merge(call.pull)
    return shapes.pull_request(_as_read(call))


@routes.patch(PULL, needs=WRITE)
def update_pull(call: Call) -> JSON:
    body, pull = call.parse(PullEdit), call.pull
    if body.base:
        call.github.pulls.retarget(pull, body.base, call.actor)
    call.github.issues.edit(pull, call.actor, body.title, body.body)
    set_state(call, pull, body.state)
    return shapes.pull_request(pull)


@routes.get(PULL + "/files", needs=READ)
def list_files(call: Call) -> Reply:
    pull = _as_read(call)
    return call.page(pull.files[:MOST_FILES], lambda file: commits.changed_file(pull.repo, pull.head_sha, file))


@routes.get(PULL + "/commits", needs=READ)
def list_commits(call: Call) -> Reply:
    shas = _as_read(call).commits[:MOST_COMMITS]
    return call.page(shas, lambda sha: commits.commit(call.repo, sha, call.github.accounts))


@routes.get(PULL + "/reviews", needs=READ)
def list_reviews(call: Call) -> Reply:
    reviews = [review for review in call.pull.reviews if not call.github.faults.trails(review.submitted_at)]
    return call.page(reviews, lambda review: shapes.review(call.pull, review))


@routes.get(PULL + "/reviews/{review_id}", needs=READ)
def get_review(call: Call) -> JSON:
    wanted = call.number("review_id")
    return shapes.review(call.pull, present(next((each for each in call.pull.reviews if each.id == wanted), None)))


@routes.get(PULL + "/requested_reviewers", needs=READ)
def list_requested(call: Call) -> JSON:
    pull = call.pull
    return {
        "users": [basics.account(user) for user in pull.requested_reviewers],
        "teams": [basics.team(team) for team in pull.requested_teams],
    }


@routes.post(PULL + "/requested_reviewers", needs=WRITE)
def request_reviewers(call: Call) -> Reply:
    body, github, pull = call.parse(Reviewers), call.github, call.pull
    try:
        users = [github.accounts[login.lower()] for login in body.reviewers]
        teams = [github.teams[pull.repo.owner, slug.lower()] for slug in body.team_reviewers]
    except KeyError:
        raise not_collaborators() from None
    github.pulls.request_reviews(pull, users, teams, call.actor)
    return Reply(shapes.listed_pull(pull), 201)
