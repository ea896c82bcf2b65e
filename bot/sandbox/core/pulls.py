"""Pull requests: their branches, reviews and merged state."""

from collections.abc import Sequence

from bot.sandbox.core.part import Part
from bot.sandbox.gitstore.merging import merge_commits
from bot.sandbox.refusal import Refusal, invalid
from bot.sandbox.shapes import basics
from bot.sandbox.shapes import issues as shapes
from bot.sandbox.state import Account, Pull, Repo, Review, Team

GITHUB_SIGNATURE = "GitHub <noreply@github.com>"


class Pulls(Part):
    def reset(self) -> None:
        # For how long after a change `mergeable` stays null.
        self.computing_seconds = 0.0

    def open(
        self,
        repo: Repo,
        head: tuple[Repo, str],
        base: str,
        *,
        title: str,
        body: str | None,
        actor: Account,
        draft: bool = False,
        maintainer_can_modify: bool = True,
    ) -> Pull:
        head_repo, head_ref = head
        head_sha, base_sha = head_repo.branch(head_ref), repo.branch(base)
        if not head_sha or not base_sha:
            raise invalid("PullRequest", "base" if head_sha else "head", "no such branch")
        if head_sha in repo.objects.ancestors(base_sha):
            raise invalid("PullRequest", "head", f"No commits between {base} and {head_ref}", "custom")
        if any((other.head_repo, other.head_ref, other.base_ref) == (*head, base) for other in repo.open_pulls):
            message = f"A pull request already exists for {head_repo.owner.login}:{head_ref}."
            raise invalid("PullRequest", "head", message, "custom")
        pull = Pull(
            **self.github.issues.fields_of_new(repo, title, body, actor),
            head_repo=head_repo,
            head_owner=head_repo.owner,
            head_ref=head_ref,
            head_sha=head_sha,
            base_ref=base,
            base_sha=base_sha,
            draft=draft,
            maintainer_can_modify=maintainer_can_modify and head_repo is not repo,
        )
        repo.issues[pull.number] = pull
        self.catch_up(pull)
        self.github.issues.announce(pull, "opened", actor)
        return pull

    def catch_up(self, pull: Pull) -> None:
        """Updates the pull request to the current tips of its head and base branches."""
        head = pull.head_repo.branch(pull.head_ref) if pull.head_repo else pull.head_sha
        base = pull.repo.branch(pull.base_ref)
        if pull.merged or not head or not base:
            raise invalid("PullRequest", "state", "it is merged, or one of its branches has been deleted", "custom")
        pull.head_sha, pull.base_sha = head, base
        pull.repo.refs.set(f"refs/pull/{pull.number}/head", head)
        self._forget_mergeable(pull)

    def _forget_mergeable(self, pull: Pull) -> None:
        pull.mergeable = pull.tested = None
        pull.computing_until = self.github.clock.now() + self.computing_seconds

    def test_merge(self, pull: Pull) -> None:
        """Work out `mergeable` and the test merge commit, as GitHub does when somebody looks."""
        objects, base = pull.repo.objects, pull.repo.branch(pull.base_ref)
        if pull.closed_at or not base or pull.tested == (base, pull.head_sha):
            return
        if self.github.clock.now() < pull.computing_until:
            return
        tree = merge_commits(objects, base, pull.head_sha)
        pull.tested, pull.mergeable = (base, pull.head_sha), tree is not None
        message = f"Merge {pull.head_sha} into {base}"
        pull.merge_commit_sha = tree and objects.add_commit(
            tree, pull.tested, message, GITHUB_SIGNATURE, self.github.now()
        )

    def branch_moved(self, repo: Repo, branch: str, actor: Account) -> None:
        tip = repo.branch(branch)
        for pull in repo.open_pulls + (repo.parent.open_pulls if repo.parent else []):
            is_head = pull.head_repo is repo and pull.head_ref == branch
            if not is_head and not (pull.repo is repo and pull.base_ref == branch):
                continue
            if tip is None:
                self.github.issues.close(pull, actor)
                self.github.issues.record(pull, "head_ref_deleted" if is_head else "base_ref_deleted", actor)
            elif is_head:
                self._head_moved(pull, actor)
            else:
                self._base_moved(pull, tip, actor)

    def _head_moved(self, pull: Pull, actor: Account) -> None:
        before = pull.head_sha
        pull.last_push = (before, self.github.now())
        self.catch_up(pull)
        if before not in pull.repo.objects.ancestors(pull.head_sha):
            self.github.issues.record(pull, "head_ref_force_pushed", actor, pull.head_sha)
        self.github.issues.announce(pull, "synchronize", actor, before=before, after=pull.head_sha)

    def _base_moved(self, pull: Pull, tip: str, actor: Account) -> None:
        objects = pull.repo.objects
        if pull.head_sha in objects.ancestors(tip):
            self.mark_merged(pull, tip, actor)
            return
        # `base.sha` does not follow a force-push.
        forced = pull.base_sha not in objects.ancestors(tip)
        if not forced and objects.merge_base(tip, pull.head_sha) != objects.merge_base(pull.base_sha, pull.head_sha):
            pull.base_sha = tip
        self._forget_mergeable(pull)

    def mark_merged(self, pull: Pull, commit: str, actor: Account) -> None:
        """Close it as merged, and move its base branch to `commit`."""
        pull.merged_by, pull.merge_commit_sha, pull.mergeable = actor, commit, None
        self.github.issues.record(pull, "merged", actor, commit)
        self.github.issues.close(pull, actor)
        self.github.git.set_ref(pull.repo, f"refs/heads/{pull.base_ref}", commit, actor)

    def retarget(self, pull: Pull, base: str, actor: Account) -> None:
        if base == pull.base_ref:
            return
        if pull.closed_at or not pull.repo.branch(base):
            raise invalid("PullRequest", "base", f"Proposed base branch '{base}' was not found, or it is closed")
        changes = {"base": {"ref": {"from": pull.base_ref}, "sha": {"from": pull.base_sha}}}
        pull.base_ref = base
        self.catch_up(pull)
        self.github.issues.record(pull, "base_ref_changed", actor)
        self.github.issues.announce(pull, "edited", actor, changes=changes)

    def set_draft(self, pull: Pull, draft: bool, actor: Account) -> None:
        if pull.draft != draft:
            pull.draft = draft
            self.github.issues.record(pull, "convert_to_draft" if draft else "ready_for_review", actor)
            self.github.issues.announce(pull, "converted_to_draft" if draft else "ready_for_review", actor)

    def review(self, pull: Pull, state: str, body: str, actor: Account, commit: str | None = None) -> Review:
        if state not in ("APPROVED", "CHANGES_REQUESTED", "COMMENTED"):
            raise invalid("PullRequestReview", "event", f"{state} is not a state of a review")
        review = Review(self.github.new_id(), actor, state, body, commit or pull.head_sha, self.github.now())
        pull.reviews.append(review)
        if actor in pull.requested_reviewers:
            pull.requested_reviewers.remove(actor)
        self._review_changed(pull, review, "submitted", actor)
        return review

    def dismiss(self, pull: Pull, review: Review, actor: Account, message: str = "") -> None:
        if review.state not in ("APPROVED", "CHANGES_REQUESTED"):
            raise Refusal(422, f"Can not dismiss a {review.state.lower()} pull request review")
        details = {"state": review.state.lower(), "review_id": review.id, "dismissal_message": message}
        self.github.issues.record(pull, "review_dismissed", actor, dismissed_review=details)
        review.state = "DISMISSED"
        self._review_changed(pull, review, "dismissed", actor)

    def _review_changed(self, pull: Pull, review: Review, action: str, actor: Account) -> None:
        pull.updated_at = self.github.now()
        shown = {**shapes.review(pull, review), "state": review.state.lower(), "body": review.body or None}
        self.github.webhooks.emit(
            "pull_request_review", pull.repo, actor, action=action, review=shown, pull_request=shapes.listed_pull(pull)
        )

    def request_reviews(self, pull: Pull, users: Sequence[Account], teams: Sequence[Team], actor: Account) -> None:
        if pull.user in users:
            raise Refusal(422, "Review cannot be requested from pull request author.")
        if not all(user in pull.repo.roles for user in users):
            raise not_collaborators()
        for user in users:
            if user not in pull.requested_reviewers:
                pull.requested_reviewers.append(user)
                self._review_requested(pull, actor, requested_reviewer=basics.account(user))
        for team in teams:
            if team not in pull.requested_teams:
                pull.requested_teams.append(team)
                self._review_requested(pull, actor, requested_team=basics.team(team))

    def _review_requested(self, pull: Pull, actor: Account, **whom: object) -> None:
        self.github.issues.record(pull, "review_requested", actor, None, review_requester=basics.account(actor), **whom)
        self.github.issues.announce(pull, "review_requested", actor, **whom)


def not_collaborators() -> Refusal:
    return Refusal(422, "Reviews may only be requested from collaborators. One or more of the users or teams is not.")
