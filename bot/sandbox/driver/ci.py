"""CI on a commit, which repositories and pull requests share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

from bot.sandbox.driver.runs import Jobs, Labels, Logs, RunHandle, Steps
from bot.sandbox.driver.stage import Stage
from bot.sandbox.state import Account, Check, Pull, Repo


class Target(NamedTuple):
    sha: str
    branch: str
    source: Repo
    actor: Account
    event: str
    pull: Pull | None = None


class CiDriver(ABC):
    """`ref` defaults to the default branch of a repository, and to the head of a pull request."""

    def __init__(self, world: Stage, repo: Repo) -> None:
        self.world, self.github = world, world.github
        self._repo = repo

    @abstractmethod
    def target(self, ref: str | None) -> Target: ...

    def _start(
        self,
        jobs: Jobs,
        workflow: str,
        *,
        name: str | None = None,
        title: str | None = None,
        event: str | None = None,
        ref: str | None = None,
        by: Account | None = None,
        run_name: str | None = None,
        labels: Labels | None = None,
    ) -> RunHandle:
        actions, (sha, branch, source, actor, usual_event, pull) = self.github.actions, self.target(ref)
        known, event, actor = actions.workflow(self._repo, workflow, name), event or usual_event, by or actor
        context = {"ref_name": branch, "actor": actor.login, "event_name": event}
        if pull:
            context |= {"event.pull_request.title": pull.title, "event.pull_request.number": str(pull.number)}
        run_name = run_name or actions.run_name(self._repo, known, sha, context)
        run = actions.start(self._repo, known, sha, branch, event, title, actor, head_repo=source, run_name=run_name)
        for job in jobs:
            actions.add_job(run, job, (labels or {}).get(job, ()))
        return RunHandle(self.world, run)

    async def start_ci(self, jobs: Jobs = (), workflow: str = "ci.yml", **details: Any) -> RunHandle:
        """Start a run and its jobs. `details` are name, run_name, title, event, ref, by and labels."""
        async with self.world.action():
            return self._start(jobs, workflow, **details)

    def start_ci_now(self, jobs: Jobs) -> RunHandle:
        """`start_ci` without waiting for the bot, for use while the sandbox handles one of the bot's requests."""
        return self._start(jobs, "ci.yml")

    async def start_twins(self, jobs: Jobs, workflow: str = "ci.yml", **details: Any) -> RunHandle:
        """Start two runs in one concurrency group, which cancels the higher id. Returns the run that goes on."""
        names = list(jobs)
        async with self.world.action():
            kept = self._start(names, workflow, **details)
            self._start(names, workflow, **details).end("cancelled", {})
        return kept

    async def run_ci(
        self,
        jobs: Mapping[str, str],
        workflow: str = "ci.yml",
        *,
        logs: Logs | None = None,
        conclusion: str | None = None,
        labels: Labels | None = None,
        steps: Steps | None = None,
        **details: Any,
    ) -> RunHandle:
        """A whole run at once, with each job's conclusion by its name."""
        async with self.world.action():
            run = self._start((), workflow, **details)
            run.end(conclusion, jobs, logs, labels, steps)
        return run

    async def report_check(
        self,
        name: str,
        conclusion: str | None = "success",
        app: str = "circleci",
        ref: str | None = None,
        **output: str,
    ) -> Check:
        """Another App's check run; None leaves it in progress. `output` is title, summary, text and details_url."""
        checks = self.github.checks
        async with self.world.action():
            suite = checks.suite_of(self._repo, self.github.apps.named(app), self.target(ref).sha)
            unfinished = (each for each in suite.latest if not each.conclusion and not each.is_job)
            check = next((each for each in unfinished if each.name == name), None)
            if check is None:
                return checks.create(suite, name, "in_progress", conclusion=conclusion, **output)
            vars(check).update(output)
            if conclusion:
                checks.complete(check, conclusion)
        return check

    async def report_status(
        self,
        context: str,
        state: str = "success",
        description: str | None = None,
        target_url: str | None = None,
        ref: str | None = None,
    ) -> None:
        async with self.world.action():
            sha, reporter = self.target(ref).sha, self.github.account("ci-service")
            self.github.checks.set_status(self._repo, sha, context, state, reporter, description, target_url)

    def checks_at(self, ref: str | None = None) -> list[Check]:
        """The bot's check runs, oldest first."""
        suites = self._repo.suites[self.target(ref).sha]
        return [check for suite in suites if suite.app is self.github.apps.own for check in suite.checks]
