"""The bot's own check run."""

from typing import Any

from bot.github.client import Client
from bot.github.fields import repo_path
from bot.github.pacing import Urgency, writing_as
from bot.model.check import CHECK_NAME, Check, PostedCheck, Verdict
from bot.model.work import Repository


async def read_own_check(client: Client, repository: Repository, sha: str, app_id: int) -> PostedCheck | None:
    query = {"check_name": CHECK_NAME, "app_id": str(app_id)}
    rows = await client.pages(repo_path(repository, "commits", sha, "check-runs"), query, key="check_runs")
    return next(iter(own_checks_among(rows, app_id)), None)


def own_checks_among(rows: list[Any], app_id: int) -> tuple[PostedCheck, ...]:
    """Newest first."""
    own = [row for row in rows if row["name"] == CHECK_NAME and (row.get("app") or {}).get("id") == app_id]
    return tuple(map(_parse_check, sorted(own, key=lambda row: row["id"], reverse=True)))


def _parse_check(data: Any) -> PostedCheck:
    output = data.get("output") or {}
    return PostedCheck(
        id=data["id"],
        verdict=data.get("conclusion") or Verdict.IN_PROGRESS,
        title=output.get("title") or "",
        summary=output.get("summary") or "",
    )


async def write_check(
    client: Client, repository: Repository, sha: str, check: Check, posted: PostedCheck | None
) -> None:
    with writing_as(Urgency.CHECK):
        # A completed check run cannot return to "in progress".
        if posted is None or (check.verdict is Verdict.IN_PROGRESS and posted.verdict != Verdict.IN_PROGRESS):
            await client.post(repo_path(repository, "check-runs"), {"name": CHECK_NAME, "head_sha": sha} | _body(check))
        elif (posted.verdict, posted.title, posted.summary) != (check.verdict, check.title, check.summary):
            await client.patch(repo_path(repository, "check-runs", posted.id), _body(check))


def _body(check: Check) -> dict[str, Any]:
    verify = {"label": "Verify", "identifier": "verify", "description": "Start what would prove the open items"}
    state = (
        {"status": "in_progress"}
        if check.verdict is Verdict.IN_PROGRESS
        else {"status": "completed", "conclusion": check.verdict.value}
    )
    return state | {
        "external_id": str(check.number),
        "details_url": check.url,
        "output": {"title": check.title, "summary": check.summary},
        "actions": [verify] if check.can_verify else [],
    }
