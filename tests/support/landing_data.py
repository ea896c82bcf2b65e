"""Frozen data for the merge decision: by default, a pull request that may merge."""

from dataclasses import replace

from bot.config.merge import MergeConfig
from bot.features.checklist.rules.items import Item, ItemState, ProofKind, Status
from bot.features.landing.rules.approvals import Opinion, ReviewStanding
from bot.features.landing.rules.ci_gate import CiGate
from bot.features.landing.rules.gate import Candidate
from bot.model.change import Change, FileChange
from bot.model.ci import CiState, Job, Outcome, Run
from bot.model.pull import Account, PullRequest

HEAD = "a" * 40
NOW = 1_000_000.0
AUTHOR = Account(1, "author")
REVIEWER = Account(2, "reviewer")
PULL = PullRequest(
    number=7,
    node_id="PR_7",
    url="https://github.example/acme/widgets/pull/7",
    title="Add a kernel",
    body="",
    author=AUTHOR,
    open=True,
    draft=False,
    merged=False,
    head_sha=HEAD,
    head_ref="topic",
    head_repository="acme/widgets",
    from_fork=False,
    maintainer_can_modify=False,
    base_sha="b" * 40,
    base_ref="main",
    default_branch="main",
    repository_url="https://github.example/acme/widgets",
    labels=(),
    commits=1,
    changed_files=1,
    comments=0,
    created_at=0,
    updated_at=0,
    closed_at=None,
    mergeable=True,
    merge_commit_sha=None,
    stack=None,
)
RUN = Run(1, "pull", "pull.yml", "", "pull_request", HEAD, "topic", Outcome.PASSED, 1, "", NOW - 90, NOW - 60)


def job(name, outcome="passed", run=RUN, **fields):
    return Job(name, name, Outcome(outcome), "", **{"id": 1, "run": run, "completed_at": NOW - 60, **fields})


def item(item_id, state, kind=ProofKind.JOBS, required=True, backends=("rocm",), **status):
    return Item(item_id, "It works", kind, required, backends, status=Status(ItemState(state), **status))


def opinion(login="reviewer", standing=ReviewStanding.VALID, writer=True):
    return Opinion(Account(len(login) + 100, login), writer, standing)


def candidate(*, jobs=None, runs=(), failures=None, paths=("a.py",), pull=None, config=None, gate=None, **fields):
    ci = CiState(HEAD, tuple(runs), tuple([job("build")] if jobs is None else jobs), failures or {})
    defaults = {
        "pull": replace(PULL, **(pull or {})),
        "change": Change(tuple(map(FileChange, paths))),
        "items": (),
        "opinions": (opinion(),),
        "ci": replace(CiGate(ci, MergeConfig(**(config or {})), "bot", NOW, "main"), **(gate or {})),
    }
    return Candidate(**{**defaults, **fields})
