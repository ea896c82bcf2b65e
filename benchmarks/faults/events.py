"""What people and CI do. An event names things by number and place, so it can be played in either world."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from benchmarks.faults.project import JOBS, PROJECT, ROOT, failure_log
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
    repo: str = PROJECT

    def __str__(self) -> str:
        return f"{self.kind} {self.detail}".strip()


def runs_of(repo: RepoHandle, number: int) -> list[RunHandle]:
    """In an order that does not depend on when the bot got to each dispatch."""
    pull = repo.pull(number)

    def belongs(run: RunHandle) -> bool:
        # A fork's dispatch runs on the base branch, and names the fork's commit.
        for_fork = run.ref == pull.base and run.inputs.get("commit") in heads_of(pull)
        return run.ref == pull.branch or is_tag_of(pull, run.ref or "") or for_fork

    return sorted(filter(belongs, repo.runs), key=lambda run: run.workflow)


def is_tag_of(pull: PullHandle, name: str) -> bool:
    return name.startswith("ciflow/") and name.endswith(f"/{pull.number}")


def heads_of(pull: PullHandle) -> list[str]:
    """Every head that it has had, oldest first."""
    source = pull.record.head_repo or pull.record.repo
    return [sha for sha in source.refs.history[f"refs/heads/{pull.branch}"] if sha]


def on_pull(kind: str, number: int, detail: str, action: Callable[[PullHandle], Awaitable[object]]) -> Event:
    return Event(kind, number, detail, lambda repo: action(repo.pull(number)))


def opening(number: int, files: Mapping[str, str | None]) -> Event:
    async def play(repo: RepoHandle) -> None:
        repo.state.refs.set(f"refs/heads/change-{number}", repo.sha(ROOT))
        await repo.open_pr(files, f"Change {number}", branch=f"change-{number}")

    return Event("open", number, " ".join(files), play)


def command(number: int, line: str, by: str = "maintainer") -> Event:
    """`{head}` stands for the head commit, which differs between the worlds."""

    async def play(repo: RepoHandle) -> str:
        pull = repo.pull(number)
        comment = await pull.comment(f"@backendbot {line.format(head=pull.head)}", repo.user(by))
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


def tag_ci(number: int, label: str, *, finished: bool = True) -> Event:
    async def play(repo: RepoHandle) -> None:
        run = await repo.start_ci(["gpu"], "gpu.yml", ref=f"{label}/{number}")
        if finished:
            await run.finish("success")

    return Event("run CI on a tag", number, label, play)


def ending_run(number: int, run: RunHandle, failure: int | None, job: str = "build") -> Event:
    """`failure` numbers the test that fails, if one does. A run that has no job yet gets `job`."""
    workflow = run.workflow
    runs = runs_of(RepoHandle(run.world, run.record.repo), number)
    place = [each.id for each in runs if each.workflow == workflow].index(run.id)

    async def play(repo: RepoHandle) -> None:
        twin = [each for each in runs_of(repo, number) if each.workflow == workflow][place]
        going = [name for name, each in twin.jobs.items() if not each.conclusion] or ([] if twin.jobs else [job])
        results = dict.fromkeys(going, "success")
        if failure is not None and going:
            results[going[failure % len(going)]] = "failure"
        logs = {name: failure_log(failure or 0) for name, result in results.items() if result == "failure"}
        await twin.finish(jobs=results, logs=logs)

    kind = "end dispatched run" if run.event == "workflow_dispatch" else "end CI"
    return Event(kind, number, f"{workflow} {'well' if failure is None else 'badly'}", play)
