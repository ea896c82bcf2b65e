"""The events of a pull request, as the workflow reader wants them."""

from dataclasses import dataclass, replace

from bot.model.ci import Run
from bot.model.pull import PullRequest
from bot.workflows.events import Event


@dataclass(frozen=True, slots=True)
class PullEvents:
    pull: PullRequest
    repository: str
    # None when the list of files is incomplete.
    changed: tuple[str, ...] | None

    def of_any_pull(self, name: str, action: str | None = None) -> Event:
        """It knows nothing of this pull request, so one reading serves them all."""
        return Event(name, self.pull.default_branch, self.repository, action, labels=None, draft=None, fork=None)

    def of_this_pull(self, name: str = "pull_request") -> Event:
        pull = self.pull
        if name == "push":
            # A fork's branch is often called "main", which says nothing about this repository's filters.
            branch = f"pull-request-{pull.number}" if pull.from_fork else pull.head_ref
            return Event(name, pull.default_branch, self.repository, ref=f"refs/heads/{branch}", sha=pull.head_sha)
        return replace(
            self.of_any_pull(name),
            sha=pull.head_sha,
            number=pull.number,
            base=pull.base_ref,
            head_branch=pull.head_ref,
            labels=tuple(sorted(pull.labels)),
            changed=self.changed,
            draft=pull.draft,
            fork=pull.from_fork,
        )

    def of_similar_pull(self) -> Event:
        """A pull request like this one that matches no path filter. Many share it, so one reading serves them."""
        return replace(self.of_this_pull(), sha=None, number=None, head_branch=None, labels=(), changed=())

    def at_last_push(self, name: str) -> Event:
        """The labels and the draft state may have changed since then, so they are unknown."""
        return replace(self.of_this_pull(name), labels=None, draft=None)

    def of_tag(self, tag: str) -> Event:
        return replace(self.of_this_pull("push"), ref=f"refs/tags/{tag}")

    def of_run(self, run: Run, inputs: tuple[tuple[str, str], ...] | None) -> Event:
        """`inputs` are those of a dispatch, when the bot sent it."""
        if run.event == "pull_request_target":
            # Whether it checks out this commit is the question, so the commit must be known.
            return replace(self.at_last_push(run.event), changed=None)
        if run.event == "pull_request":
            return replace(self.of_any_pull(run.event), base=self.pull.base_ref, fork=self.pull.from_fork)
        branches = (self.pull.head_ref, self.pull.base_ref, self.pull.default_branch)
        kind = "tags" if run.event == "push" and run.head_branch not in branches else "heads"
        ref = f"refs/{kind}/{run.head_branch}" if run.head_branch else None
        return replace(self.of_this_pull("push"), name=run.event, ref=ref, inputs=inputs)
