"""Links to runs, in the description or a comment, as proof."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import urlsplit

from bot import markdown
from bot.features.checklist.rules.judging import JudgedCommit
from bot.features.checklist.rules.runs import RunResult, holds_word
from bot.model.ci import Outcome, Run
from bot.workflows.workflow import Workflow

MAX_LINKS = 10
_ADDRESS = re.compile(r"https?://[^\s<>()\[\]\"'`]+", re.IGNORECASE)
_RUN_PATH = re.compile(r"/([^/]+/[^/]+)/actions/runs/([0-9]{1,18})(?![0-9A-Za-z])")
_COMMIT = re.compile(r"(?<![0-9a-z])[0-9a-f]{7,40}(?![0-9a-z])")


@dataclass(frozen=True, slots=True)
class RunLink:
    run_id: int
    in_this_repository: bool
    who: str


def find_run_links(texts: Iterable[tuple[str, str]], repository_url: str) -> list[RunLink]:
    """The newest links in (author, text) pairs. The host must be GitHub's own, not one named inside another address."""
    home = urlsplit(repository_url.lower())
    links: dict[int, RunLink] = {}
    for who, text in texts:
        for address in _ADDRESS.findall(text) if "/actions/runs/" in text else ():
            host, _, path = address.lower().partition("://")[2].partition("/")
            if host == home.netloc and (found := _RUN_PATH.match(f"/{path}")):
                link = RunLink(int(found[2]), found[1] == home.path.strip("/"), who)
                if link.in_this_repository or link.run_id not in links:
                    links[link.run_id] = link
    return list(links.values())[-MAX_LINKS:]


def title_holds_commit(run: Run, commit: str) -> bool:
    """Only a dispatch's title counts: a pull request's author chooses that of the runs which it starts."""
    return run.event == "workflow_dispatch" and any(map(commit.startswith, _COMMIT.findall(run.title.lower())))


def why_not_this_code(run: Run, filename: str, workflow: Workflow | None, judged: JudgedCommit) -> str:
    """Markdown; empty when the run is the item's workflow on this commit."""
    head = judged.pull.head_sha
    if run.workflow != filename:
        return f"is a run of {markdown.code(run.workflow)}, not of {markdown.code(filename)}"
    given_commit = may_build_another_ref(run, workflow) and title_holds_commit(run, head)
    if run.head_sha != head and not given_commit:
        return f"ran on {markdown.commit(run.head_sha)}, not on this commit"
    return "ran before the base changed" if run.created_at < judged.retargeted_at else ""


def may_build_another_ref(run: Run, workflow: Workflow | None) -> bool:
    if run.event in ("push", "pull_request"):
        return False
    return run.event != "workflow_dispatch" or workflow is None or bool(workflow.ref_inputs)


def names_arch(result: RunResult, arch: str) -> bool:
    names = (result.run.title, *(job.name for job in result.jobs if job.outcome is not Outcome.SKIPPED))
    return not arch or any(holds_word(name, arch) for name in names)
