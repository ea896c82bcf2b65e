"""Merge rules. Each changed file needs one rule that holds, so several owners can cover a pull request together."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from bot import markdown as md
from bot.config.globs import PathFilter, name_matches
from bot.config.merge import MergeRule
from bot.config.merge_rules import PrefixPatterns, PytorchRule
from bot.config.model import Config
from bot.features.landing.rules.blocker import Blocker, codes

# Team ("org/slug", in lower case) -> its members' logins in lower case; empty when the team is unknown.
Teams = Mapping[str, frozenset[str]]


@dataclass(frozen=True, slots=True)
class MandatoryCheck:
    """CI jobs that must pass."""

    pattern: str
    # pytorchbot's names are substrings that often stand for a whole workflow, in which some jobs skip or are excused.
    substring: bool = False

    def matches(self, name: str, full_name: str) -> bool:
        if self.substring:
            return self.pattern in full_name
        return name_matches(self.pattern, name) or name_matches(self.pattern, full_name)


@dataclass(frozen=True, slots=True)
class ApprovalRule:
    name: str
    covers: Callable[[str], bool]
    # Logins and teams in lower case, without "@". None: any writer.
    approvers: tuple[str, ...] | None
    checks: tuple[MandatoryCheck, ...] = ()
    excuses_flaky: bool = True

    @property
    def teams(self) -> tuple[str, ...]:
        return tuple(name for name in self.approvers or () if "/" in name)

    def approved_by(self, logins: frozenset[str], teams: Teams) -> bool:
        if self.approvers is None:
            return True
        return any(name in logins or logins & teams.get(name, frozenset()) for name in self.approvers)


def _handles(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name.strip().removeprefix("@").lower() for name in names))


def own_rules(config: Config, backends_of_path: Callable[[str], tuple[str, ...]]) -> tuple[ApprovalRule, ...]:
    return tuple(_own_rule(rule, index, config, backends_of_path) for index, rule in enumerate(config.merge.rules, 1))


def _own_rule(
    rule: MergeRule, index: int, config: Config, backends_of_path: Callable[[str], tuple[str, ...]]
) -> ApprovalRule:
    paths = PathFilter(rule.paths)

    # Paths alone decide: an author could put a backend's name into any file's text.
    def covers(path: str) -> bool:
        owned = bool(rule.backends) and not set(rule.backends).isdisjoint(backends_of_path(path))
        return paths.matches(path) or (owned and not paths.excludes(path))

    owners = [owner for name in rule.backends if name in config.backends for owner in config.backends[name].owners]
    return ApprovalRule(
        name=rule.name or ", ".join(rule.backends) or f"rule {index}",
        covers=covers,
        approvers=_handles(rule.approvers or owners) if rule.approvers or rule.backends else None,
        checks=tuple(map(MandatoryCheck, rule.checks)),
    )


def pytorch_rules(rules: Iterable[PytorchRule]) -> tuple[ApprovalRule, ...]:
    return tuple(
        ApprovalRule(
            name=rule.name,
            covers=PrefixPatterns(rule.patterns).matches,
            approvers=_handles(rule.approved_by) or None,
            checks=tuple(MandatoryCheck(name, substring=True) for name in rule.mandatory_checks_name),
            excuses_flaky=rule.ignore_flaky_failures,
        )
        for rule in rules
    )


def rule_blockers(
    rules: tuple[ApprovalRule, ...],
    paths: Iterable[str],
    logins: frozenset[str],
    teams: Teams,
    check_blockers: Callable[[ApprovalRule], list[Blocker]],
) -> list[Blocker]:
    """`logins` have approved. `check_blockers` says what a rule's own checks still lack."""
    if not rules:
        return []
    approved = {
        rule: _unknown_teams(rule, teams) + check_blockers(rule) for rule in rules if rule.approved_by(logins, teams)
    }
    # Prefer a rule that already holds, then one that is only waiting for CI.
    best_first = sorted(approved, key=lambda rule: (any(not one.waits for one in approved[rule]), len(approved[rule])))
    used = {path: next((rule for rule in best_first if rule.covers(path)), None) for path in paths}
    uncovered = [path for path, rule in used.items() if rule is None]
    if uncovered:
        return [_uncovered(uncovered, rules, teams)]
    return [blocker for rule in dict.fromkeys(used.values()) if rule for blocker in approved[rule]]


def _unknown_teams(rule: ApprovalRule, teams: Teams) -> list[Blocker]:
    return [
        Blocker(f"The rule {md.code(rule.name)} names {md.code(team)}, an empty or unknown team.", "Correct the rule.")
        for team in rule.teams
        if not teams.get(team)
    ]


def _uncovered(paths: list[str], rules: tuple[ApprovalRule, ...], teams: Teams) -> Blocker:
    ruleless = [path for path in paths if not any(rule.covers(path) for rule in rules)]
    if ruleless:
        return Blocker(f"No merge rule covers {codes(ruleless)}.", "Add a rule on the default branch.")
    reach = Counter(rule for rule in rules for path in paths if rule.covers(path))
    offers = [_offer(rule, teams) for rule, _ in reach.most_common(3)]
    return Blocker(f"No owner of {codes(paths)} has approved.", f"Ask {'; or '.join(offers)}.")


def _offer(rule: ApprovalRule, teams: Teams) -> str:
    names = [
        md.code(name) + (" (an empty or unknown team)" if "/" in name and not teams.get(name) else "")
        for name in rule.approvers or ()
    ]
    return f"{md.series(names, last='or') or 'a maintainer to name its owners'} for the rule {md.code(rule.name)}"
