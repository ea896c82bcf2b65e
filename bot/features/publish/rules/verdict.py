"""The check's verdict. Neutral satisfies a required check, so a required gate never uses it."""

from collections.abc import Iterable

from bot.config.model import Config
from bot.features.checklist.rules.items import ItemState
from bot.features.publish.rules.result import Result
from bot.model.check import Check, Verdict


def decide_verdict(result: Result, config: Config) -> Verdict:
    if config.dry_run:
        return Verdict.NEUTRAL
    if config.gate == "advisory":
        if result.proposed_config_errors:
            return Verdict.FAILURE
        return Verdict.SUCCESS if not result.doubts and all(item.done for item in result.items) else Verdict.NEUTRAL
    states = {item.status.state for item in result.items if item.required and not item.done}
    if result.doubts or result.proposed_config_errors or ItemState.FAILED in states:
        return Verdict.ACTION_REQUIRED
    if ItemState.RUNNING in states:
        return Verdict.IN_PROGRESS
    return Verdict.ACTION_REQUIRED if states else Verdict.SUCCESS


def worst(checks: Iterable[Check]) -> Check:
    """Picks the worst check. All pull requests on a commit pick the same one, so they never overwrite each other."""
    return max(checks, key=lambda check: (list(Verdict).index(check.verdict), -check.number))
