"""Something that happens in a repository and may start workflows."""

from dataclasses import dataclass

PULL_REQUEST_EVENTS = ("pull_request", "pull_request_target")


@dataclass(frozen=True, slots=True)
class Event:
    """None always means unknown."""

    # Such as pull_request, push, workflow_dispatch, schedule, merge_group or workflow_run.
    name: str
    default_branch: str = "main"
    # owner/name. When it is None, a test such as github.repository == 'a/b' holds.
    repository: str | None = None
    # For pull request events. None stands for an ordinary push to the pull request: opened or synchronize.
    action: str | None = None
    # refs/heads/x or refs/tags/x.
    ref: str | None = None
    sha: str | None = None
    number: int | None = None
    # The pull request's base branch.
    base: str | None = None
    head_branch: str | None = None
    # The pull request's title and description, and the commit's message, where one text can stand for all three.
    text: str | None = None
    labels: tuple[str, ...] | None = ()
    # For the action "labeled".
    added_label: str | None = None
    changed: tuple[str, ...] | None = None
    draft: bool | None = False
    fork: bool | None = False
    # A dispatch's inputs, over the defaults. None means that someone chose them and we do not know how.
    inputs: tuple[tuple[str, str], ...] | None = ()
    # For workflow_run: the event that started the earlier run.
    started_by: str | None = None

    @property
    def is_pull_request(self) -> bool:
        return self.name in PULL_REQUEST_EVENTS
