"""What people can see of each pull request, written so that two worlds can be compared."""

import difflib
import hashlib
import itertools
import re
from collections.abc import Collection, Iterator

from benchmarks.faults.events import Event, heads_of, is_tag_of, runs_of
from benchmarks.faults.flows import GPU_LABEL
from bot.sandbox.driver.issue import MARKER
from bot.sandbox.driver.landing import is_queued
from bot.sandbox.driver.pull import PullHandle
from bot.sandbox.driver.repo import RepoHandle
from bot.sandbox.driver.runs import RunHandle

REPLY_MARKER = re.compile(r"\s*<!-- backendbot:reply \w+ -->")
DISPATCH_KEY = re.compile(r"\bbb[0-9a-f]{12}\b")
COMMIT_OR_ID = re.compile(r"\b[0-9a-f]{7,40}\b")
JOB_NOTE = re.compile(r": .*(?= <!-- item:\w+-tests (?:running|failed) )")
# The only answers that excuse a command: the bot did nothing, and says how to ask again.
MOVED, UNKNOWN = "the head had moved", "the head was unknown"
REFUSALS = {
    MOVED: re.compile(r"The head or the base has moved since you asked\.|I saw your \S+ late, and the head has moved"),
    UNKNOWN: re.compile(r"I cannot tell which commit was the head when you asked\."),
}
NO_CI_YET = re.compile(r"\n- (?:No CI job has passed|The checklist item `\w+-tests` is (?:open|stale)).*")
UNKNOWN_DISPATCH = re.compile(r"Not verified: no run of \S+ appeared")


def refusal_of(pull: PullHandle, key: str) -> tuple[int, str] | None:
    """The id of the reply that refused this very command, and the cause."""
    marker = f"<!-- backendbot:reply {hashlib.sha256(key.encode()).hexdigest()[:16]} -->"
    for comment in pull.comments:
        for cause, pattern in REFUSALS.items():
            if marker in comment.body and pattern.match(comment.body):
                return comment.id, cause
    return None


def is_fair(cause: str, command: Event, events: list[Event]) -> bool:
    """Whether the round holds the push that such a refusal rests on."""
    relevant = events[events.index(command) :] if cause == MOVED else events
    return any(
        each.kind.endswith("push") for each in relevant if (each.repo, each.number) == (command.repo, command.number)
    )


class View:
    """Commits and ids differ between worlds, so each is replaced by a name that says what it is."""

    def __init__(self, repo: RepoHandle) -> None:
        self.repo = repo
        # Comments that the other world is not expected to have.
        self.excused: set[int] = set()
        self._names: dict[str, str] = {}

    def outline(self) -> list[str]:
        """What the repository has, so that a doubled pull request or a branch left behind shows."""
        branches = [COMMIT_OR_ID.sub("<commit>", name) for name in self.repo.branches]
        return [f"{len(self.repo.pulls)} pull requests", *sorted(f"branch: {name}" for name in branches)]

    def describe(self, pull: PullHandle) -> list[str]:
        self._name_everything(pull)
        bot = self.repo.github.apps.own.bot
        comments = [each for each in pull.comments if each.id not in self.excused]
        own = [each.body for each in comments if each.user is bot]
        runs = runs_of(self.repo, pull.number)
        under_way = any(run.head_sha == pull.head and not run.conclusion for run in runs)
        sections = [
            [f"state: {'merged' if pull.merged else pull.state}", f"labels: {sorted(pull.labels)}"],
            self._commits(pull),
            self._signals(pull),
            [f"command: {each.body} {each.reactions}" for each in comments if each.user is not bot],
            [f"comment: {_held_still(body) if under_way else body}" for body in own if MARKER in body],
            sorted(self._plain(f"reply: {_without_late_reasons(body)}") for body in own if MARKER not in body),
            self._check(pull, under_way=under_way),
            [self._run(run) for run in runs],
            [f"on main: {message}" for message in self._landed(pull)],
        ]
        return self._plain("\n".join(itertools.chain(*sections))).splitlines()

    def _commits(self, pull: PullHandle) -> Iterator[str]:
        trees = [self.repo.state.objects.tree_of(head)[:7] for head in heads_of(pull)]
        yield f"heads, by their trees: {trees} on {pull.base}"
        if pull.author.app:
            yield f"proposed: {pull.title}\n{pull.body}\n{self.repo.message(pull.head)}"

    def _signals(self, pull: PullHandle) -> Iterator[str]:
        """Each of these starts CI, so it counts how often they happened and not only where they ended."""
        for ref, commits in sorted(self.repo.state.refs.history.items()):
            if is_tag_of(pull, ref.removeprefix("refs/tags/")):
                yield f"{ref}: pushed at {[sha for sha in commits if sha]}, now at {commits[-1]}"
        events = pull.record.events
        labels = [each.details["label"]["name"] for each in events if each.name == "labeled"]
        yield f"CI labels added: {[name for name in labels if name == GPU_LABEL or name.startswith('ciflow/')]}"
        yield f"queued {sum(each.name == 'added_to_merge_queue' for each in events)} times, now {is_queued(pull)}"

    def _check(self, pull: PullHandle, *, under_way: bool) -> Iterator[str]:
        for ref, sha in self.repo.branches.items():
            if ref.startswith(f"gh-readonly-queue/{pull.base}/pr-{pull.number}-"):
                yield f"check in the queue: {[each.conclusion for each in pull.checks_at(sha)]}"
        if check := pull.check:
            yield f"check: {check.status} {check.conclusion} {check.title}"
            yield "" if under_way else f"{check.buttons} {check.summary}"
        for head in heads_of(pull):
            # A second check run is right only where a completed one has to be reopened.
            for earlier, _ in itertools.pairwise(pull.checks_at(head)):
                if earlier.status != "completed":
                    yield f"a check run was doubled on {head}"

    def _run(self, run: RunHandle) -> str:
        attempts = [(attempt.actor.login, attempt.conclusion) for attempt in run.record.attempts]
        return f"run: {run.id} {run.event} on {run.head_sha} with {run.inputs}: {attempts}"

    def _landed(self, pull: PullHandle) -> list[str]:
        messages = map(self.repo.message, self.repo.state.objects.history(self.repo.sha()))
        return [message for message in messages if message.partition("\n")[0].endswith(f"(#{pull.number})")]

    def _name_commit(self, sha: str, name: str) -> None:
        self._names |= {sha[:length]: f"<{name}>" for length in range(7, 41)}

    def _name_everything(self, pull: PullHandle) -> None:
        for sha in self.repo.state.objects.history(self.repo.sha()):
            if sha not in self._names:
                self._name_commit(sha, self.repo.message(sha).partition("\n")[0])
        for each in self.repo.pulls:
            for place, head in enumerate(heads_of(each), 1):
                if head not in self._names:
                    self._name_commit(head, f"head {place} of #{each.number}")
        for workflow, runs in itertools.groupby(runs_of(self.repo, pull.number), lambda run: run.workflow):
            for place, run in enumerate(runs, 1):
                self._names[str(run.id)] = f"<{workflow} {place}>"
                for job in run.record.suite.checks:
                    self._names[str(job.id)] = f"<{workflow} {place}, {job.name}, attempt {job.attempt}>"
        people = (each for each in pull.comments if not each.user.app and each.id not in self.excused)
        self._names |= {str(comment.id): f"<command {place}>" for place, comment in enumerate(people, 1)}
        self._names |= {str(review.id): f"<review {place}>" for place, review in enumerate(pull.record.reviews, 1)}

    def _plain(self, text: str) -> str:
        text = DISPATCH_KEY.sub("<key>", REPLY_MARKER.sub("", text.replace(self.repo.github.url, "")))
        return COMMIT_OR_ID.sub(lambda found: self._names.get(found[0], found[0]), text)


def _held_still(comment: str) -> str:
    """Until the head's runs have ended the bot spares itself edits, so these parts depend on when it last looked."""
    return JOB_NOTE.sub("", comment.partition("\n\n**CI: ")[0])


def _without_late_reasons(reply: str) -> str:
    """A merge that is refused more than five minutes late also lists the CI that it would still have waited for."""
    return NO_CI_YET.sub("", reply) if "\n- No CI job has passed" in reply else reply


def differences(calm: View, stormy: View, numbers: Collection[int]) -> dict[int, str]:
    """A diff for each of these pull requests that differs."""
    found = {number: diff(*(view.describe(view.repo.pull(number)) for view in (calm, stormy))) for number in numbers}
    return {number: text for number, text in found.items() if text}


def diff(expected: list[str], seen: list[str]) -> str:
    return "\n".join(difflib.unified_diff(expected, seen, "without faults", "with faults", n=1, lineterm=""))
