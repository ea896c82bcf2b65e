"""Merging a pull request as GitHub does, directly or through the queue, and moving the rest of its stack."""

from bot.sandbox.core.pulls import GITHUB_SIGNATURE
from bot.sandbox.github import GitHub
from bot.sandbox.gitstore.merging import merge_commits, merge_trees
from bot.sandbox.gitstore.objects import Objects, text
from bot.sandbox.landing.state import Landing, protection_of, stack_of
from bot.sandbox.refusal import Refusal
from bot.sandbox.state import JSON, Account, Pull

_SATISFYING = ("success", "neutral", "skipped")


def require_mergeable(pull: Pull, expected_head: str | None) -> None:
    if pull.closed_at or pull.draft:
        raise Refusal(405, "Pull Request is still a draft" if pull.draft else "Pull Request is not mergeable")
    if expected_head and expected_head != pull.head_sha:
        raise Refusal(409, "Head branch was modified. Review and try the merge again.")
    protection = protection_of(pull.repo, pull.base_ref)
    if protection is None:
        return
    latest = {review.user: review.state for review in pull.reviews if review.state != "COMMENTED"}
    if list(latest.values()).count("APPROVED") < protection.approvals:
        raise Refusal(
            405, f"At least {protection.approvals} approving reviews are required by reviewers with write access."
        )
    results = {status.context: status.state for status in pull.repo.statuses[pull.head_sha]}
    results |= {
        check.name: check.conclusion or "" for suite in pull.repo.suites[pull.head_sha] for check in suite.latest
    }
    for name in protection.checks:
        if results.get(name) not in _SATISFYING:
            raise Refusal(405, f'Required status check "{name}" is expected.')


def merge(github: GitHub, pull: Pull, fields: JSON, actor: Account) -> str:
    """`fields` are those of the merge endpoint."""
    objects, method = pull.repo.objects, fields.get("merge_method") or "merge"
    if pull.repo.extra.get("allow_merge_commit" if method == "merge" else f"allow_{method}_merge") is False:
        raise Refusal(405, f"{method.capitalize()} merges are not allowed on this repository.")
    tip = pull.repo.branch(pull.base_ref) or pull.base_sha
    title = fields.get("commit_title") or f"{pull.title} (#{pull.number})"
    message = f"{title}\n\n{fields.get('commit_message') or ''}"
    if method == "rebase":
        commit = replay(objects, objects.history(pull.head_sha, without=tip), tip)
    else:
        tree = merge_commits(objects, tip, pull.head_sha)
        parents, author = ([tip], pull.user) if method == "squash" else ([tip, pull.head_sha], actor)
        commit = tree and objects.add_commit(tree, parents, message, author.signature, github.now(), GITHUB_SIGNATURE)
    if not commit:
        raise Refusal(405, "Pull Request is not mergeable")
    github.pulls.mark_merged(pull, commit, actor)
    _restack(github, pull, actor)
    return commit


def replay(objects: Objects, commits: list[str], onto: str) -> str | None:
    """None on a conflict."""
    for sha in commits:
        old, parents = objects.commit(sha), objects.parents(sha)
        if len(parents) > 1:
            continue
        tree = merge_trees(objects, *(objects.tree_of(commit) for commit in (parents[0], onto, sha)))
        if tree is None:
            return None
        onto = objects.add_commit(tree, [onto], text(old.message), text(old.author), old.author_time, GITHUB_SIGNATURE)
    return onto


def _restack(github: GitHub, merged: Pull, actor: Account) -> None:
    stack, repo = stack_of(merged), merged.repo
    above = [pull for pull in stack.pulls if not pull.closed_at] if stack else []
    own_commits = [pull.commits for pull in above]
    onto = merged.merge_commit_sha
    if above:
        github.pulls.retarget(above[0], merged.base_ref, actor)
    for pull, commits in zip(above, own_commits, strict=True):
        if onto := onto and replay(repo.objects, commits, onto):
            github.git.set_ref(repo, f"refs/heads/{pull.head_ref}", onto, actor)


def queue_of(pull: Pull) -> dict[Pull, str]:
    """The queue, without what has been closed or pushed to since it joined."""
    queue = pull.repo.extension(Landing).queue
    for queued, head in list(queue.items()):
        if queued.closed_at or queued.head_sha != head:
            del queue[queued]
    return queue


def enqueue(github: GitHub, pull: Pull, actor: Account) -> None:
    queue_of(pull)[pull] = pull.head_sha
    github.issues.record(pull, "added_to_merge_queue", actor)
    github.issues.announce(pull, "enqueued", actor)


def dequeue(github: GitHub, pull: Pull, actor: Account, reason: str) -> None:
    del queue_of(pull)[pull]
    github.issues.record(pull, "removed_from_merge_queue", actor)
    github.issues.announce(pull, "dequeued", actor, reason=reason)
