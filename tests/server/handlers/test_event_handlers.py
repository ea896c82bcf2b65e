from bot.model.observations import BoxesEdited, ButtonPressed, CommentSeen, HeadSeen, ReviewSeen
from bot.model.pull import GHOST, Account
from tests.support.payloads import (
    APP_ID,
    BASE,
    HEAD,
    MYSELF,
    NOON,
    OTHER,
    OTHER_BOT,
    PERSON,
    comment_event,
    event,
    pull_event,
    stamp,
)
from tests.support.server import WIDGETS
from tests.support.wire import reply

LOOK = [("pull", "1")]
MAINTAINER = Account(**PERSON)


async def test_every_pull_request_event_notes_the_head_and_its_cause(server):
    for payload in (
        pull_event("opened"),
        pull_event("synchronize", sha=OTHER, at=1),
        pull_event("edited", sha=OTHER, at=2, changes={"base": {"ref": {"from": "release"}}}),
        pull_event("edited", sha=OTHER, at=3, changes={"title": {"from": "Draft"}}),
    ):
        assert await server.deliver("pull_request", payload) == LOOK
    seen = [(head.at - NOON, head.cause, head.sha) for head in await server.records(HeadSeen)]
    assert seen == [(0, "opened", HEAD), (1, "push", OTHER), (2, "retarget", OTHER), (3, "seen", OTHER)]


async def test_a_late_event_does_not_bring_back_an_old_head(server):
    await server.deliver("pull_request", pull_event("synchronize", sha=OTHER, at=5))
    assert await server.deliver("pull_request", pull_event("opened")) == LOOK
    assert await server.store.open_pulls(WIDGETS.id) == {1: OTHER}


async def test_a_commit_finds_its_open_pull_requests_even_with_the_fork_deleted(server):
    for number, sha, state in ((1, HEAD, "open"), (2, HEAD, "open"), (3, OTHER, "open"), (4, HEAD, "closed")):
        await server.deliver("pull_request", pull_event(number=number, sha=sha, state=state))
    assert await server.store.open_pulls_at(WIDGETS.id, HEAD) == [1, 2]


async def test_only_the_apps_own_labels_cause_no_work(server):
    impostor = {"id": 9, "login": "backendbot", "type": "User"}
    for sender, work in ((MYSELF, []), (OTHER_BOT, LOOK), (impostor, LOOK), (None, LOOK)):
        assert await server.deliver("pull_request", pull_event("labeled", sender=sender)) == work
    assert await server.deliver("pull_request", pull_event("closed", sender=MYSELF)) == LOOK


async def test_webhooks_are_stored_while_github_cannot_say_who_the_app_is(server):
    server.github.script(reply(503))
    assert await server.deliver("issue_comment", comment_event("created", "@backendbot help", by=OTHER_BOT)) == LOOK
    own = comment_event("created", "Comment `@backendbot verify`", by=MYSELF)
    own["comment"]["performed_via_github_app"] = {"id": APP_ID}
    assert await server.deliver("issue_comment", own) == []


async def test_which_new_comments_cause_work(server):
    for payload, work in (
        (comment_event("created", "Looks good"), []),
        (comment_event("created", None), []),
        (comment_event("created", "Passed: HTTPS://ci.example/1"), LOOK),
        (comment_event("created", "Exported", by=OTHER_BOT), LOOK),
        (comment_event("created", "Comment `@backendbot verify`", by=MYSELF), []),
        (comment_event("created", "@backendbot verify", issue={"number": 1}), []),
    ):
        assert await server.deliver("issue_comment", payload) == work, payload["comment"]
    assert await server.records(CommentSeen) == []


async def test_a_command_is_kept_once_and_as_first_written(server):
    for _ in range(2):
        assert await server.deliver("issue_comment", comment_event("created", "@bot help\0"), "same") == LOOK
    assert await server.deliver("issue_comment", comment_event("edited", "@bot merge", was="@bot help")) == []
    assert await server.records(CommentSeen) == [
        CommentSeen(source="comment", id=500, author=MAINTAINER, body="@bot help\0", at=NOON + 10)
    ]


async def test_a_deleted_account_is_the_ghost(server):
    await server.deliver("issue_comment", comment_event("created", "@backendbot help", by=None))
    assert [comment.author for comment in await server.records(CommentSeen)] == [GHOST]


async def test_a_persons_tick_keeps_only_the_lines_that_changed(server):
    was, body = "Title\n- [ ] one\n- [ ] two\n", "Retitled\r\n- [ ] one\r\n- [x] two\r\n"
    assert await server.deliver("issue_comment", comment_event("edited", body, MYSELF, was, sender=PERSON), "d") == LOOK
    boxes = {"before": ("- [ ] two",), "after": ("- [x] two",)}
    assert await server.records(BoxesEdited) == [
        BoxesEdited(comment_id=500, editor=MAINTAINER, at=NOON + 20, delivery="d", **boxes)
    ]


async def test_no_other_edit_or_deletion_is_a_tick(server):
    for action, body, author, sender, work in (
        ("edited", "- [x] one", MYSELF, MYSELF, []),
        ("edited", "- [x] one", OTHER_BOT, OTHER_BOT, []),
        ("edited", "- [x] one", MYSELF, OTHER_BOT, LOOK),
        ("edited", "- [x] one", PERSON, PERSON, []),
        ("edited", "- [ ] one\nMore", MYSELF, PERSON, LOOK),
        ("deleted", "", MYSELF, PERSON, LOOK),
        ("deleted", "", MYSELF, MYSELF, []),
        ("deleted", "", PERSON, PERSON, []),
    ):
        payload = comment_event(action, body, author, "- [ ] one", sender=sender)
        assert await server.deliver("issue_comment", payload) == work, (action, author, sender)
    assert await server.records(BoxesEdited) == []


async def test_a_review_keeps_its_first_commit_its_command_and_the_head(server):
    review = {"id": 9, "user": PERSON, "body": "@backendbot merge", "commit_id": HEAD, "submitted_at": stamp(30)}
    assert await server.deliver("pull_request_review", pull_event("submitted", review=review)) == LOOK
    moved = review | {"commit_id": OTHER, "body": None}
    for action in ("submitted", "dismissed"):
        assert await server.deliver("pull_request_review", pull_event(action, review=moved)) == LOOK
    assert await server.records(ReviewSeen) == [ReviewSeen(id=9, commit=HEAD, base="main", base_sha=BASE, at=NOON + 30)]
    assert await server.records(HeadSeen) == [HeadSeen(sha=HEAD, base="main", at=NOON + 30)]
    assert [(each.source, each.body) for each in await server.records(CommentSeen)] == [("review", "@backendbot merge")]


async def test_a_click_on_the_apps_own_check_is_kept(server):
    run = {"id": 4, "head_sha": HEAD, "external_id": "1", "app": {"id": APP_ID}}
    click = event("requested_action", check_run=run, requested_action={"identifier": "verify"})
    assert await server.deliver("check_run", click, "a") == LOOK
    assert await server.deliver("check_run", event("rerequested", check_run=run), "b") == LOOK
    assert await server.deliver("check_run", click | {"check_run": run | {"app": {"id": 1}}}) == []
    assert await server.deliver("check_run", click | {"check_run": run | {"external_id": ""}}) == [("commit", HEAD)]
    assert await server.deliver("check_suite", event("rerequested", check_suite=run)) == [("commit", HEAD)]
    pressed = [(each.identifier, each.sha, each.sender) for each in await server.records(ButtonPressed)]
    assert pressed == [("verify", HEAD, MAINTAINER), ("rerequested", HEAD, MAINTAINER)]


async def test_a_finished_run_that_names_no_pull_request_wakes_its_commit(server):
    run = {"id": 8, "head_sha": HEAD, "pull_requests": []}
    assert ("commit", HEAD) in await server.deliver("workflow_run", event("completed", workflow_run=run))


async def test_a_merge_group_is_reported_on(server):
    payload = event("checks_requested", merge_group={"head_sha": HEAD, "head_ref": "refs/heads/queue/pr-1"})
    assert await server.deliver("merge_group", payload) == [("merge_group", f"{HEAD} refs/heads/queue/pr-1")]
    assert await server.deliver("merge_group", payload | {"action": "destroyed"}) == []
