"""GitHub Actions. A run starts by dispatch or from the driver, and its jobs end as the driver says."""

from collections.abc import Iterable
from dataclasses import replace

from bot.sandbox.core.git import WORKFLOWS
from bot.sandbox.core.part import Part
from bot.sandbox.core.workflow_files import WorkflowFile, accept_inputs, evaluate, parse_workflow_file
from bot.sandbox.gitstore.objects import DIRECTORY
from bot.sandbox.refusal import Refusal, not_found
from bot.sandbox.shapes import ci as shapes
from bot.sandbox.state import JSON, Account, Attempt, Check, Log, Repo, Run, Workflow

MOST_ATTEMPTS = 51
RERUN_SECONDS = 30 * 86400
FAILED = ("failure", "timed_out", "cancelled")


def read_workflow(repo: Repo, sha: str | None, filename: str) -> WorkflowFile | None:
    data = repo.objects.read(sha, f"{WORKFLOWS}/{filename}") if sha else None
    return None if data is None else parse_workflow_file(data)


class Actions(Part):
    def reset(self) -> None:
        # False, as on Enterprise Server: a dispatch is answered with 204.
        self.returns_run_id = True
        # Each log that was asked for and when its link expires, by the link's signature.
        self.log_links: dict[str, tuple[Log, int]] = {}
        self.app = self.github.apps.named("github-actions")

    def workflows(self, repo: Repo) -> list[Workflow]:
        """Those on the default branch, and any other that has run."""
        tip = repo.branch(repo.default_branch)
        folder = repo.objects.lookup(tip, WORKFLOWS) if tip else None
        for filename in repo.objects.entries(folder.sha) if folder and folder.mode == DIRECTORY else ():
            if filename.endswith((".yml", ".yaml")):
                self.workflow(repo, filename)
        return list(repo.workflows.values())

    def workflow(self, repo: Repo, filename: str, name: str | None = None) -> Workflow:
        """Made on first use, whether or not the file exists."""
        if filename not in repo.workflows:
            stem = filename.rpartition(".")[0] or filename
            repo.workflows[filename] = Workflow(self.github.new_id(), filename, stem, self.github.now())
        workflow = repo.workflows[filename]
        file = read_workflow(repo, repo.branch(repo.default_branch), filename)
        workflow.name = name or (file and file.name) or workflow.name
        return workflow

    def dispatch(self, repo: Repo, workflow: Workflow, ref: str, inputs: JSON, actor: Account) -> Run:
        """The file must be on the default branch, but the version at `ref` is the one that runs."""
        if read_workflow(repo, repo.branch(repo.default_branch), workflow.filename) is None:
            raise not_found()
        if workflow.state != "active":
            raise Refusal(422, "Cannot trigger a 'workflow_dispatch' on a disabled workflow")
        names = (ref,) if ref.startswith(("refs/heads/", "refs/tags/")) else (f"refs/heads/{ref}", f"refs/tags/{ref}")
        full = next((name for name in names if name in repo.refs.all), None)
        if full is None:
            raise Refusal(422, f"No ref found for: {ref}")
        sha, short = repo.objects.peel(repo.refs.all[full]), full.split("/", 2)[2]
        file = read_workflow(repo, sha, workflow.filename) or WorkflowFile()
        context = {"sha": sha, "ref": full, "ref_name": short, "actor": actor.login, "workflow": workflow.name}
        name = evaluate(file.run_name or "", accept_inputs(file, inputs), context)
        return self.start(repo, workflow, sha, short, "workflow_dispatch", None, actor, inputs=inputs, run_name=name)

    def run_name(self, repo: Repo, workflow: Workflow, sha: str, context: dict[str, str]) -> str:
        """Renders the `run-name` of the file at that commit. It is empty when the file has none."""
        file = read_workflow(repo, sha, workflow.filename) or WorkflowFile()
        return evaluate(file.run_name or "", {}, {"sha": sha, "workflow": workflow.name, **context})

    def start(
        self,
        repo: Repo,
        workflow: Workflow,
        sha: str,
        branch: str | None,
        event: str,
        title: str | None,
        actor: Account,
        *,
        inputs: JSON | None = None,
        head_repo: Repo | None = None,
        run_name: str = "",
    ) -> Run:
        github = self.github
        suite = github.checks.new_suite(repo, self.app, sha)
        workflow.run_count += 1
        attempts = [Attempt(1, actor, github.now(), github.now())]
        source, title = head_repo or repo, title or run_name or workflow.name
        run = Run(
            github.new_id(), suite, workflow, workflow.run_count, event, title, source, branch, inputs or {}, attempts
        )
        run.has_run_name = bool(run_name)
        suite.run = repo.runs[run.id] = run
        github.retention.keep_run(run)
        self._announce(run, "requested")
        return run

    def add_job(self, run: Run, name: str, labels: Iterable[str] = ()) -> Check:
        attempt = run.newest
        if attempt.status == "completed":
            raise ValueError(f"run {run.id} has finished; re-run it first")
        if attempt.status == "queued":
            attempt.status, attempt.updated_at = "in_progress", self.github.now()
            self._announce(run, "in_progress")
        job = self.github.checks.create(
            run.suite, name, "in_progress", is_job=True, attempt=attempt.number, labels=list(labels)
        )
        attempt.jobs.append(job)
        self._announce_job(run, job, "in_progress")
        return job

    def finish_job(self, run: Run, job: Check, conclusion: str) -> None:
        run.newest.updated_at = self.github.now()
        self.github.checks.complete(job, conclusion)
        self._announce_job(run, job, "completed")

    def finish(self, run: Run, conclusion: str | None = None) -> None:
        """Jobs that are still going end as the run does. Without a conclusion they pass, and the jobs decide."""
        attempt = run.newest
        if attempt.status == "completed":
            raise ValueError(f"run {run.id} has finished already")
        for job in attempt.jobs:
            if job.status != "completed":
                self.finish_job(run, job, conclusion or "success")
        attempt.status, attempt.updated_at = "completed", self.github.now()
        attempt.conclusion = conclusion or shapes.overall(attempt.jobs)
        self.github.checks.announce_suite(run.suite, "completed")
        self._announce(run, "completed")

    def cancel(self, run: Run) -> None:
        if run.newest.status == "completed":
            raise Refusal(409, "Cannot cancel a workflow run that is completed.")
        self.finish(run, "cancelled")

    def rerun(self, run: Run, actor: Account, only: list[Check] | None = None) -> None:
        """A new attempt under the same id. Jobs that are not run again are copied into it under new ids."""
        github, previous = self.github, run.newest
        if previous.status != "completed":
            raise Refusal(403, "This workflow is already running")
        if github.now() - run.attempts[0].started_at > RERUN_SECONDS or previous.number >= MOST_ATTEMPTS:
            raise Refusal(403, "Unable to retry this workflow run: it is over a month old, or was retried 50 times")
        if only == []:
            raise Refusal(403, "This workflow run cannot be retried: no job failed")
        attempt = Attempt(previous.number + 1, actor, github.now(), github.now())
        run.attempts.append(attempt)
        for job in previous.jobs:
            if only is None or job in only:
                self.add_job(run, job.name, job.labels)
            else:
                attempt.jobs.append(replace(job, id=github.new_id(), attempt=attempt.number))
                github.checks.register(attempt.jobs[-1])

    def rerun_failed(self, run: Run, actor: Account) -> None:
        self.rerun(run, actor, [job for job in run.jobs if job.conclusion in FAILED])

    def _announce(self, run: Run, action: str) -> None:
        if self.github.webhooks.wanted("workflow_run", run.repo):
            fields = {"workflow": shapes.workflow(run.repo, run.workflow), "workflow_run": shapes.run(run)}
            self.github.webhooks.emit("workflow_run", run.repo, run.newest.actor, action=action, **fields)

    def _announce_job(self, run: Run, job: Check, action: str) -> None:
        if self.github.webhooks.wanted("workflow_job", run.repo):
            shown = shapes.job(run, job)
            self.github.webhooks.emit("workflow_job", run.repo, run.newest.actor, action=action, workflow_job=shown)
