"""The context lines, the CLA label, and recognising a pull request that another tool landed."""

from bot.features.ci.rules.identity import job_matches
from bot.features.ci.stack_members import gather_members
from bot.features.publish.rules.context import cla_line, landed_line, related_line, revision_line, stack_line
from bot.features.pull.rules.references import differential_revision, landing_commit, related_changes, trunk_of
from bot.features.pull.visit import Visit
from bot.github.history import read_commit_note, read_history, read_merge_base
from bot.model.ci import CiState, Job, Outcome
from bot.model.landed import LandedAs


async def gather_context(visit: Visit, ci: CiState) -> tuple[str, ...]:
    pull = visit.pull
    lines = []
    if landed := await _gather_landing(visit):
        lines.append(landed_line(landed, pull.repository_url))
    if members := await gather_members(visit):
        lines.append(stack_line(members, pull.number))
    if revision := differential_revision(pull):
        lines.append(revision_line(revision))
    if related := related_changes(pull):
        lines.append(related_line(related, pull.repository_url))
    if visit.config.people.cla_check:
        lines.append(cla_line(_cla_check(visit, ci)))
    return tuple(lines)


def cla_labels(visit: Visit, ci: CiState) -> tuple[str, ...]:
    """The label stays while the check runs again after a push."""
    label, check = visit.config.people.cla_label, _cla_check(visit, ci)
    if label is None:
        return ()
    if check is None or check.outcome is Outcome.PENDING:
        return (label,) if label.lower() in map(str.lower, visit.pull.labels) else ()
    return (label,) if check.outcome is Outcome.PASSED else ()


def _cla_check(visit: Visit, ci: CiState) -> Job | None:
    """Finds the CLA check. If several jobs match, it prefers one that has not passed."""
    pattern = visit.config.people.cla_check
    checks = [job for job in ci.jobs if pattern and job_matches(pattern, job) and job.outcome is not Outcome.SKIPPED]
    return min(checks, key=lambda job: job.outcome is Outcome.PASSED, default=None)


def known_landing(visit: Visit) -> LandedAs | None:
    """Returns the landing that `gather_context` found and stored, if any."""
    return None if visit.pull.open else visit.ledger.get(LandedAs, _closing(visit))


def _closing(visit: Visit) -> str:
    return f"{visit.pull.closed_at or 0:.0f}"


async def _gather_landing(visit: Visit) -> LandedAs | None:
    pull = visit.pull
    if not (pull.open or pull.merged or known_landing(visit)) and (sha := await _find_landing(visit)):
        await visit.ledger.put(LandedAs(sha=sha, branch=trunk_of(pull)), _closing(visit))
    return known_landing(visit)


async def _find_landing(visit: Visit) -> str | None:
    pull, client, trunk = visit.pull, visit.client, trunk_of(visit.pull)
    reopened_at = max((event.at for event in visit.events if event.event == "reopened"), default=None)
    closing = next((event.commit for event in reversed(visit.events) if event.event == "closed"), None)
    commit = await read_commit_note(client, visit.repository, closing) if closing else None
    # The commit that closed it may be in a fork or on another branch.
    if commit and landing_commit(pull, [commit], None):
        on_trunk = await read_merge_base(client, visit.repository, trunk, commit.sha) == commit.sha
        if on_trunk:
            return commit.sha
    return landing_commit(pull, await read_history(client, visit.repository, trunk), reopened_at)
