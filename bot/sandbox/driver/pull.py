"""A pull request, as a test or the demo handles it."""

from dataclasses import dataclass

from bot.sandbox.core.pulls import GITHUB_SIGNATURE
from bot.sandbox.driver.ci import CiDriver, Target
from bot.sandbox.driver.issue import IssueHandle
from bot.sandbox.driver.stage import Stage
from bot.sandbox.gitstore.edits import Files, apply_files
from bot.sandbox.gitstore.merging import merge_commits, merge_trees
from bot.sandbox.shapes.commits import simple_commit
from bot.sandbox.state import Account, Check, Pull, Repo, Review


@dataclass(frozen=True)
class ReviewHandle:
    pull: "PullHandle"
    record: Review

    @property
    def id(self) -> int:
        return self.record.id

    async def edit(self, body: str) -> None:
        async with self.pull.world.action():
            self.record.body, self.record.edited_at = body, self.pull.github.now()

    async def dismiss(self, by: Account | None = None) -> None:
        github = self.pull.github
        async with self.pull.world.action():
            github.pulls.dismiss(self.pull.record, self.record, by or github.account("maintainer"))


@dataclass(frozen=True)
class MergeGroup:
    pull: "PullHandle"
    sha: str
    ref: str

    @property
    def check(self) -> Check | None:
        return next(reversed(self.pull.checks_at(self.sha)), None)


class PullHandle(IssueHandle, CiDriver):
    record: Pull

    def __init__(self, world: Stage, record: Pull) -> None:
        IssueHandle.__init__(self, world, record)
        CiDriver.__init__(self, world, record.repo)

    @property
    def head(self) -> str:
        return self.record.head_sha

    @property
    def branch(self) -> str:
        return self.record.head_ref

    @property
    def base(self) -> str:
        return self.record.base_ref

    @property
    def draft(self) -> bool:
        return self.record.draft

    @property
    def merged(self) -> bool:
        return self.record.merged

    @property
    def requested_reviewers(self) -> set[str]:
        """Logins, and teams as "owner/slug"."""
        teams = {f"{team.org.login}/{team.slug}" for team in self.record.requested_teams}
        return teams | {user.login for user in self.record.requested_reviewers}

    @property
    def checks(self) -> list[Check]:
        return self.checks_at()

    @property
    def check(self) -> Check | None:
        """The bot's newest check run on the head."""
        return next(reversed(self.checks), None)

    def target(self, ref: str | None) -> Target:
        source = self.record.head_repo or self._repo
        return Target(ref or self.head, self.branch, source, self.author, "pull_request", self.record)

    @property
    def _source(self) -> Repo:
        if self.record.head_repo is None:
            raise LookupError("the fork has been deleted")
        return self.record.head_repo

    @property
    def _base_tip(self) -> str:
        return self._repo.branch(self.base) or self.record.base_sha

    def _move_head(self, sha: str, by: Account | None) -> str:
        self.github.git.set_ref(self._source, f"refs/heads/{self.branch}", sha, by or self.author)
        return sha

    async def push(
        self, files: Files, force: bool = False, message: str = "Address review", by: Account | None = None
    ) -> str:
        """Add a commit or, with `force`, amend the last one."""
        objects, signature = self._repo.objects, (by or self.author).signature
        async with self.world.action():
            tip = self._source.branch(self.branch) or self.head
            parents = objects.parents(tip) if force else [tip]
            tree = apply_files(objects, tip, files)
            return self._move_head(objects.add_commit(tree, parents, message, signature, self.github.now()), by)

    async def reset(self, sha: str, by: Account | None = None) -> None:
        """Force-push a commit that exists."""
        async with self.world.action():
            self._move_head(sha, by)

    async def rebase(self, by: Account | None = None) -> str:
        """Replay its commits on the tip of the base branch."""
        objects = self._repo.objects
        async with self.world.action():
            tip = self._base_tip
            for sha in objects.history(self.head, without=tip):
                old, parents = objects.commit(sha), objects.parents(sha)
                if len(parents) == 1:
                    tree = _clean(merge_trees(objects, *map(objects.tree_of, (parents[0], tip, sha))))
                    tip = objects.add_commit(tree, [tip], old.message.decode(), old.author.decode(), self.github.now())
            return self._move_head(tip, by)

    def _merge_commit(self, ours: str, theirs: str, message: str, squash: bool = False) -> str:
        objects, parents = self._repo.objects, [ours] if squash else [ours, theirs]
        tree = _clean(merge_commits(objects, ours, theirs))
        return objects.add_commit(tree, parents, message, self.author.signature, self.github.now(), GITHUB_SIGNATURE)

    async def update_branch(self, by: Account | None = None) -> str:
        """Merge the base branch into it."""
        async with self.world.action():
            return self._move_head(self._merge_commit(self.head, self._base_tip, f"Merge branch '{self.base}'"), by)

    async def merge(self, by: Account | None = None, squash: bool = True) -> str:
        """A person presses GitHub's own button."""
        async with self.world.action():
            sha = self._merge_commit(self._base_tip, self.head, f"{self.title} (#{self.number})", squash)
            self.github.pulls.mark_merged(self.record, sha, by or self.github.account("maintainer"))
        return sha

    async def merge_group(self) -> MergeGroup:
        """A merge queue asks for checks on it."""
        repo, maintainer = self._repo, self.github.account("maintainer")
        async with self.world.action():
            base = self._base_tip
            sha = self._merge_commit(base, self.head, f"{self.title} (#{self.number})", squash=True)
            ref = f"refs/heads/gh-readonly-queue/{self.base}/pr-{self.number}-{base}"
            self.github.git.set_ref(repo, ref, sha, maintainer)
            group = {"head_sha": sha, "head_ref": ref, "head_commit": simple_commit(repo, sha)}
            group |= {"base_sha": base, "base_ref": f"refs/heads/{self.base}"}
            self.github.webhooks.emit("merge_group", repo, maintainer, action="checks_requested", merge_group=group)
        return MergeGroup(self, sha, ref)

    async def edit(
        self, title: str | None = None, body: str | None = None, *, by: Account | None = None, base: str | None = None
    ) -> None:
        async with self.world.action():
            self.github.issues.edit(self.record, by or self.author, title, body)
            self.github.pulls.retarget(self.record, base or self.base, by or self.author)

    async def ready(self, by: Account | None = None) -> None:
        async with self.world.action():
            self.github.pulls.set_draft(self.record, False, by or self.author)

    async def to_draft(self, by: Account | None = None) -> None:
        async with self.world.action():
            self.github.pulls.set_draft(self.record, True, by or self.author)

    async def delete_fork(self) -> None:
        """The pull request stays open, with `head.repo` null."""
        if self._source is self._repo:
            raise LookupError("this pull request is not from a fork")
        async with self.world.action():
            self.github.repos.delete_fork(self._source)

    async def review(
        self, state: str = "approved", by: Account | None = None, body: str = "", commit: str | None = None
    ) -> ReviewHandle:
        """`commit` is what the reviewer's page showed, if that is no longer the head."""
        reviewer = by or self.github.account("reviewer")
        async with self.world.action():
            return ReviewHandle(self, self.github.pulls.review(self.record, state.upper(), body, reviewer, commit))

    async def request_review(self, reviewer: Account, by: Account | None = None) -> None:
        async with self.world.action():
            self.github.pulls.request_reviews(self.record, [reviewer], [], by or self.author)

    async def press(self, button: str, by: Account | None = None, check: Check | None = None) -> None:
        """A button, by label or identifier, on the bot's check. GitHub shows buttons once a check has completed."""
        check = check or self.check
        shown = check.actions if check and check.status == "completed" else []
        action = next((each for each in shown if button in (each["label"], each["identifier"])), None)
        if check is None or action is None:
            raise AssertionError(f"no button {button} is shown on {check}")
        async with self.world.action():
            pressed, sender = {"identifier": action["identifier"]}, by or self.github.account("maintainer")
            self.github.checks.announce(check, "requested_action", sender, requested_action=pressed)

    async def rerequest(self, by: Account | None = None, suite: bool = False) -> None:
        """Press "Re-run" on the bot's check or, with `suite`, "Re-run all checks"."""
        check, sender = self.checks[-1], by or self.github.account("maintainer")
        async with self.world.action():
            check.suite.rerequested = True
            if suite:
                self.github.checks.announce_suite(check.suite, "rerequested", sender)
            else:
                self.github.checks.announce(check, "rerequested", sender)


def _clean(tree: str | None) -> str:
    if tree is None:
        raise ValueError("the pull request conflicts with its base branch")
    return tree
