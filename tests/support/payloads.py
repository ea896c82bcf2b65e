"""The smallest webhook payloads that the handlers accept."""

from datetime import UTC, datetime

APP_ID = 77
INSTALLATION_ID = 6_000_000_001
REPOSITORY_ID = 7_000_000_001
HEAD, BASE, OTHER = "a" * 40, "b" * 40, "c" * 40
NOON = datetime(2026, 5, 1, 12, tzinfo=UTC).timestamp()

PERSON = {"id": 1, "login": "maintainer", "type": "User"}
MYSELF = {"id": 2, "login": "backendbot[bot]", "type": "Bot"}
OTHER_BOT = {"id": 3, "login": "exporter[bot]", "type": "Bot"}


def stamp(seconds_after_noon=0):
    return datetime.fromtimestamp(NOON + seconds_after_noon, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def repository(name="acme/widgets", at=0, id=REPOSITORY_ID):
    return {"id": id, "full_name": name, "updated_at": stamp(at)}


def event(action=None, installation=INSTALLATION_ID, **fields):
    return {
        "action": action,
        "installation": {"id": installation},
        "repository": repository(),
        "sender": PERSON,
    } | fields


def pull_event(action="opened", number=1, sha=HEAD, at=0, state="open", **fields):
    head, base = {"sha": sha, "ref": "topic", "repo": None}, {"sha": BASE, "ref": "main"}
    pull = {"number": number, "state": state, "body": None, "head": head, "base": base, "updated_at": stamp(at)}
    return event(action, pull_request=pull, **fields)


def comment_event(action, body, by=PERSON, was=None, **fields):
    comment = {"id": 500, "body": body, "user": by, "created_at": stamp(10), "updated_at": stamp(20)}
    changes = {"changes": {"body": {"from": was}}} if was else {}
    issue = {"number": 1, "pull_request": {"url": "..."}}
    return event(action, **{"issue": issue, "comment": comment, "sender": by, **changes, **fields})
