"""The merge decision for one pull request."""

from dataclasses import dataclass, field

from bot import markdown as md
from bot.config.globs import name_matches
from bot.features.checklist.rules.items import Item, ItemState, ProofBasis
from bot.features.landing.rules.approvals import Opinion, approvers, review_blockers
from bot.features.landing.rules.blocker import Blocker, codes
from bot.features.landing.rules.ci_gate import CiGate
from bot.features.landing.rules.merge_rules import ApprovalRule, Teams, rule_blockers
from bot.model.change import Change
from bot.model.doubt import Doubt
from bot.model.pull import PullRequest


@dataclass(frozen=True, slots=True)
class Candidate:
    """All that is known of a pull request whose head and base are the ones that the command meant."""

    pull: PullRequest
    change: Change
    items: tuple[Item, ...]
    opinions: tuple[Opinion, ...]
    ci: CiGate
    rules: tuple[ApprovalRule, ...] = ()
    teams: Teams = field(default_factory=dict)
    blocking_issues: tuple[int, ...] = ()
    # How many commits of the base branch the head lacks. They are counted only if the config asks.
    behind: int = 0
    # The heads that it had before it was reverted.
    reverted_heads: frozenset[str] = frozenset()
    # True when the landing itself moved the head, so that proof has had no chance to run.
    rebased: bool = False
    # True when the base was force-pushed, and the diff that GitHub still shows is not what would land.
    stale_diff: bool = False
    doubts: tuple[Doubt, ...] = ()
    # Markdown: errors in the config as the pull request edits it.
    config_errors: tuple[str, ...] = ()
    # Markdown: who may waive.
    waiver: str = "a writer"


def decide(candidate: Candidate) -> list[Blocker]:
    """Returns what blocks the merge. An empty result means that the pull request may merge."""
    blockers = [*lasting_blockers(candidate), *_rules(candidate, with_checks=True), *_conflict(candidate)]
    blockers += candidate.ci.blockers()
    if not candidate.ci.force:
        blockers += [*_behind(candidate), *_checklist(candidate), *_proof_before_revert(candidate)]
        blockers += [Blocker(doubt.cause, doubt.step) for doubt in candidate.doubts if doubt.holds]
        blockers += [
            Blocker(f"It would leave the config invalid: {error.rstrip('.')}.", "Correct that and push.")
            for error in candidate.config_errors[:1]
        ]
    return list(dict.fromkeys(blockers))


def lasting_blockers(candidate: Candidate) -> list[Blocker]:
    """Returns the blockers that neither a rebase nor a flag would clear."""
    return [
        *_state(candidate),
        *review_blockers(candidate.opinions, candidate.pull.head_sha),
        *_rules(candidate, with_checks=False),
        *candidate.ci.reported_cla_blockers(),
    ]


def _state(candidate: Candidate) -> list[Blocker]:
    pull, patterns = candidate.pull, candidate.ci.config.blocking_labels
    blockers = []
    if pull.draft:
        blockers.append(Blocker("It is a draft.", "Mark it ready for review."))
    if labels := [label for label in pull.labels if any(name_matches(pattern, label) for pattern in patterns)]:
        blockers.append(Blocker(f"It is labelled {codes(labels)}.", "Remove the label once its reason is gone."))
    if issues := [f"#{number}" for number in candidate.blocking_issues]:
        blockers.append(Blocker(f"Merging is stopped by {md.series(issues)}.", "Ask again once that is closed."))
    if candidate.stale_diff:
        cause = f"{md.code(pull.base_ref)} was force-pushed, and merging could bring back what was taken off it."
        blockers.append(Blocker(cause, "Rebase it by hand and push, so that GitHub shows what would land."))
    # A waiver or -f excuses proof, never an approval, and an unlisted file may need one.
    if candidate.rules and not candidate.change.complete:
        cause = "GitHub does not list all of its files, so the approval rules cannot be applied."
        blockers.append(Blocker(cause, "Split it, or merge it by hand."))
    return blockers


def _rules(candidate: Candidate, *, with_checks: bool) -> list[Blocker]:
    logins = frozenset(opinion.reviewer.login.lower() for opinion in approvers(candidate.opinions))
    checks = candidate.ci.rule_blockers if with_checks else lambda _: []
    return rule_blockers(candidate.rules, candidate.change.paths, logins, candidate.teams, checks)


def _conflict(candidate: Candidate) -> list[Blocker]:
    if candidate.pull.mergeable is False:
        return [Blocker(f"It conflicts with {md.code(candidate.pull.base_ref)}.", "Resolve the conflict and push.")]
    return []


def _behind(candidate: Candidate) -> list[Blocker]:
    if not candidate.behind:
        return []
    cause = f"It is {md.plural(candidate.behind, 'commit')} behind, so CI has not tested what would land."
    return [Blocker(cause, f"Comment `@{candidate.ci.handle} merge -r`.")]


def _checklist(candidate: Candidate) -> list[Blocker]:
    return [_open_item(item, candidate) for item in candidate.items if item.required and not item.done]


def _open_item(item: Item, candidate: Candidate) -> Blocker:
    state, name, handle = item.status.state, md.code(item.id), candidate.ci.handle
    ci_may_prove = item.kind.basis is ProofBasis.CI and candidate.ci.may_grow
    if state is ItemState.RUNNING or (state is not ItemState.FAILED and ci_may_prove):
        return Blocker(f"the checklist item {name}")
    action = "get that approval" if item.kind.basis is ProofBasis.PERSON else None
    if item.kind.verb:
        action = f"comment {md.code(f'@{handle} {item.kind.verb} {item.id}')}"
    if action and candidate.rebased and state is not ItemState.FAILED:
        return Blocker(f"the checklist item {name} ({action})")
    waive = md.code(f"@{handle} waive {item.id} REASON")
    state_text = "has failed" if state is ItemState.FAILED else f"is {state}"
    step = f"{action or 'see the checklist for what would prove it'}, or have {candidate.waiver} comment {waive}."
    return Blocker(f"The checklist item {name} {state_text}: {item.text.rstrip('.')}.", step[0].upper() + step[1:])


def _proof_before_revert(candidate: Candidate) -> list[Blocker]:
    old = [
        item.id
        for item in candidate.items
        if item.required and item.done and item.status.commit in candidate.reverted_heads
        if item.status.state is ItemState.WAIVED
        or item.kind.verb is not None
        or item.status.commit != candidate.pull.head_sha
    ]
    if candidate.pull.head_sha in candidate.reverted_heads:
        old += [doubt.id for doubt in candidate.doubts if not doubt.holds]
    if not old:
        return []
    return [Blocker(f"The proof of {codes(old)} dates from before the revert.", "Push or rebase, and prove it again.")]
