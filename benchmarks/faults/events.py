"""What people and CI do. An event names things by number and place, so it can be played in either world."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from benchmarks.faults.project import JOBS, ROOT, failure_log
from bot.sandbox.driver.pull import PullHandle
from bot.sandbox.driver.repo import RepoHandle
from bot.sandbox.driver.runs import RunHandle


@dataclass(frozen=True, eq=False)
class Event:
    kind: str
    number: int
    detail: str
    # A command returns the key under which the bot answers it.
    play: Callable[[RepoHandle], Awaitable[object]]
    is_command: bool = False

    def __str__(self) -> str:
        return f"{self.kind} {self.detail}".strip()


def runs_of(repo: RepoHandle, number: int) -> list[RunHandle]:
    """In an order that does not depend on when the bot got to each dispatch."""
    branch = repo.pull(number).branch
    return sorted((run for run in repo.runs if run.ref == branch), key=lambda run: run.workflow)


def on_pull(kind: str, number: int, detail: str, action: Callable[[PullHandle], Awaitable[object]]) -> Event:
    return Event(kind, number, detail, lambda repo: action(repo.pull(number)))


def opening(number: int, files: Mapping[str, str | None]) -> Event:
    async def play(repo: RepoHandle) -> None:
        repo.state.refs.set(f"refs/heads/change-{number}", repo.sha(ROOT))
        await repo.open_pr(files, f"Change {number}", branch=f"change-{number}")

    return Event("open", number, " ".join(files), play)


def command(number: int, line: str) -> Event:
    async def play(repo: RepoHandle) -> str:
        comment = await repo.pull(number).comment(f"@backendbot {line}", repo.maintainer)
        return f"comment/{comment.id}"

    verb, _, detail = line.partition(" ")
    return Event(verb, number, detail, play, is_command=True)


def flipping(number: int, item: str) -> Event:
    async def play(repo: RepoHandle) -> str:
        pull = repo.pull(number)
        await (pull.untick if pull.item(item).ticked else pull.tick)(item)
        waiting = repo.world.webhooks.held
        return f"boxes/{waiting[-1].guid}" if waiting else ""

    return Event("tick", number, item, play, is_command=True)


def starting_ci(number: int) -> Event:
    return on_pull("start CI", number, "", lambda pull: pull.start_ci(JOBS))


def ending_run(number: int, run: RunHandle, failure: int | None) -> Event:
    """`failure` numbers the test that fails, if one does."""
    workflow, place = run.workflow, _place_of(run)

    async def play(repo: RepoHandle) -> None:
        twin = [each for each in runs_of(repo, number) if each.workflow == workflow][place]
        going = [name for name, job in twin.jobs.items() if not job.conclusion] or ([] if twin.jobs else ["build"])
        results = dict.fromkeys(going, "success")
        if failure is not None and going:
            results[going[failure % len(going)]] = "failure"
        logs = {name: failure_log(failure or 0) for name, result in results.items() if result == "failure"}
        await twin.finish(jobs=results, logs=logs)

    kind = "end dispatched run" if run.event == "workflow_dispatch" else "end CI"
    return Event(kind, number, f"{workflow} {'well' if failure is None else 'badly'}", play)


def _place_of(run: RunHandle) -> int:
    record = run.record
    alike = (each for each in record.repo.runs.values() if each.workflow is record.workflow)
    return [each for each in alike if each.head_branch == record.head_branch].index(record)
