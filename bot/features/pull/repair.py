"""The pull request that repairs a broken policy is judged by the last valid one, so that it can merge."""

from collections.abc import Collection
from dataclasses import replace

from bot.config.load import CONFIG_PATH
from bot.config.merge_rules import MERGE_RULES_PATH, PytorchRule, parse_merge_rules
from bot.config.policy import Policy, with_cautious_switches
from bot.config.problems import ConfigError
from bot.detect.catalogue import load_catalogue
from bot.features.pull.default_branch import DefaultBranch
from bot.github.client import Client
from bot.github.first_parents import read_first_parents
from bot.github.pulls import read_changed_paths
from bot.model.pull import PullRequest

MAX_COMMITS_BACK = 100


async def for_repair(client: Client, branch: DefaultBranch, pull: PullRequest) -> DefaultBranch:
    """Returns the branch with its last valid policy if the pull request repairs it, and otherwise unchanged."""
    if not branch.policy.problems or pull.base_ref != pull.default_branch or not (pull.open or pull.merged):
        return branch
    edited = await read_changed_paths(client, branch.repository, pull)
    if edited.isdisjoint(branch.policy.files):
        return branch
    # A merged pull request may be the one that broke the policy. `revert` on it then opens the repair.
    if not pull.merged and (await branch.policy_with(dict.fromkeys(edited, pull.head_sha))).problems:
        return branch
    policy = await _last_valid(client, branch)
    return replace(branch, policy=policy, catalogue=load_catalogue(policy.config.custom_signs)) if policy else branch


async def _last_valid(client: Client, branch: DefaultBranch) -> Policy | None:
    """Only the broken files go back in time, and only to versions that the branch itself has had."""
    policy = branch.policy
    versions: dict[str, str] = {}
    for commit in await read_first_parents(client, branch.repository, branch.sha, MAX_COMMITS_BACK):
        broken = {problem.file for problem in policy.problems}
        if not broken.issubset(policy.files):
            # The broken file is the organisation's, so this repository's history cannot help.
            return None
        versions |= dict.fromkeys(broken, commit)
        policy = await branch.policy_with(versions)
        if not policy.problems:
            return with_cautious_switches(policy, branch.policy.config) if CONFIG_PATH in versions else policy
    return None


async def merge_rules_for_repair(
    client: Client, branch: DefaultBranch, pull: PullRequest, edited: Collection[str]
) -> tuple[PytorchRule, ...]:
    """For broken merge rules: their last valid version if the pull request repairs them or turns them off."""
    if pull.base_ref != pull.default_branch:
        return ()
    proposed = await branch.policy_with(dict.fromkeys(edited, pull.head_sha))
    turns_off = not (proposed.problems or proposed.config.merge.merge_rules)
    if not (turns_off or (MERGE_RULES_PATH in edited and await _valid_merge_rules(branch, pull.head_sha))):
        return ()
    for commit in await read_first_parents(client, branch.repository, branch.sha, MAX_COMMITS_BACK):
        if rules := await _valid_merge_rules(branch, commit):
            return rules
    return ()


async def _valid_merge_rules(branch: DefaultBranch, commit: str) -> tuple[PytorchRule, ...]:
    try:
        return parse_merge_rules(await branch.source.file(commit, MERGE_RULES_PATH) or b"")
    except ConfigError:
        return ()
