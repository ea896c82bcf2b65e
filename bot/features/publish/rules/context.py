"""The comment's context: one line for each thing that applies."""

from collections.abc import Sequence

from bot import markdown
from bot.features.ci.rules.summary import member_state
from bot.features.pull.rules.references import Related
from bot.model.ci import Job, Outcome
from bot.model.landed import LandedAs
from bot.model.pull import PullRequest

_DIFFS = "https://www.internalfb.com/diff/"
_CLA = {Outcome.PASSED: "signed", Outcome.FAILED: "not signed", Outcome.AWAITING_APPROVAL: "not signed"}


def stack_line(members: Sequence[PullRequest], number: int) -> str:
    parts = (
        "**this one**" if member.number == number else f"#{member.number} ({member_state(member)})"
        for member in members
    )
    return f"Stack, bottom first: {', '.join(parts)}"


def revision_line(revision: str) -> str:
    return f"Differential Revision: {markdown.link(revision, _DIFFS + revision)}"


def related_line(related: Sequence[Related], repository_url: str) -> str:
    parts = [
        f"{each.relation} {f'#{each.target}' if isinstance(each.target, int) else _commit(each.target, repository_url)}"
        for each in related
    ]
    return f"This {markdown.series(parts)}"


def cla_line(check: Job | None) -> str:
    if check is None:
        return "CLA: not checked yet"
    return f"CLA: {markdown.link(_CLA.get(check.outcome, 'not checked yet'), check.url)}"


def landed_line(landed: LandedAs, repository_url: str) -> str:
    return f"This landed as {_commit(landed.sha, repository_url)} on {markdown.code(landed.branch)}"


def _commit(sha: str, repository_url: str) -> str:
    return markdown.link(sha[:7], f"{repository_url}/commit/{sha}")
