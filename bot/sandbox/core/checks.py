"""Check runs, their suites, and commit statuses."""

from typing import Any

from bot.sandbox.core.part import Part
from bot.sandbox.refusal import Refusal
from bot.sandbox.shapes import ci as shapes
from bot.sandbox.shapes import commits
from bot.sandbox.state import Account, App, Check, Repo, Status, Suite

MOST_STATUSES = 1000


class Checks(Part):
    def new_suite(self, repo: Repo, app: App, sha: str) -> Suite:
        """The branch is unknown for a commit that only a fork has."""
        branch = next((name for name, tip in repo.refs.under("refs/heads/").items() if tip == sha), None)
        suite = Suite(self.github.new_id(), repo, app, sha, branch, self.github.now())
        repo.suites[sha].append(suite)
        return suite

    def suite_of(self, repo: Repo, app: App, sha: str) -> Suite:
        """An App has one suite for each commit. A check that a workflow creates joins the first run's suite."""
        return next((suite for suite in repo.suites[sha] if suite.app is app), None) or self.new_suite(repo, app, sha)

    def create(self, suite: Suite, name: str, status: str = "queued", **fields: Any) -> Check:
        """`fields` are those of Check. A conclusion completes it."""
        conclusion = fields.pop("conclusion", None)
        check = Check(self.github.new_id(), suite, name, self.github.now(), status, **fields)
        if conclusion:
            self._conclude(check, conclusion)
        self.register(check)
        self.announce(check, "created")
        if conclusion:
            self._announce_completion(check)
        return check

    def register(self, check: Check) -> None:
        check.suite.checks.append(check)
        check.suite.repo.checks[check.id] = check
        check.suite.rerequested = False
        self.github.retention.keep_check(check)

    def complete(self, check: Check, conclusion: str) -> None:
        self._conclude(check, conclusion)
        self._announce_completion(check)

    def _conclude(self, check: Check, conclusion: str) -> None:
        if conclusion not in shapes.WORST_FIRST:
            raise Refusal(422, f"{conclusion} is not a conclusion; use one of {', '.join(shapes.WORST_FIRST)}")
        check.status, check.conclusion, check.completed_at = "completed", conclusion, self.github.now()

    def _announce_completion(self, check: Check) -> None:
        self.announce(check, "completed")
        if not check.suite.run and shapes.suite_status(check.suite) == "completed":
            self.announce_suite(check.suite, "completed")

    def announce(self, check: Check, action: str, sender: Account | None = None, **fields: Any) -> None:
        repo, webhooks = check.suite.repo, self.github.webhooks
        if webhooks.wanted("check_run", repo):
            fields["check_run"] = shapes.check_with_suite(check)
            webhooks.emit("check_run", repo, sender or check.suite.app.bot, action=action, **fields)

    def announce_suite(self, suite: Suite, action: str, sender: Account | None = None) -> None:
        webhooks = self.github.webhooks
        if webhooks.wanted("check_suite", suite.repo):
            shown = shapes.suite(suite)
            webhooks.emit("check_suite", suite.repo, sender or suite.app.bot, action=action, check_suite=shown)

    def set_status(
        self,
        repo: Repo,
        sha: str,
        context: str,
        state: str,
        actor: Account,
        description: str | None = None,
        target_url: str | None = None,
    ) -> Status:
        if state not in ("error", "failure", "pending", "success"):
            raise Refusal(422, f"{state} is not a state of a commit status")
        if sum(status.context.lower() == context.lower() for status in repo.statuses[sha]) >= MOST_STATUSES:
            raise Refusal(422, "This SHA and context has reached the maximum number of statuses.")
        status = Status(self.github.new_id(), context, state, description, target_url, actor, self.github.now())
        repo.statuses[sha].append(status)
        self.github.retention.keep_status(status, repo.statuses[sha])
        fields = {
            key: value for key, value in shapes.status(repo, sha, status).items() if key not in ("url", "node_id")
        }
        commit = commits.commit(repo, sha, self.github.accounts)
        self.github.webhooks.emit(
            "status", repo, actor, **fields, sha=sha, name=repo.full_name, commit=commit, branches=[]
        )
        return status
