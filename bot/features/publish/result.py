"""An evaluation with its warnings, ready to be shown."""

from collections.abc import Iterable

from bot import markdown
from bot.config.problems import Problem
from bot.features.evaluation import Evaluation
from bot.features.publish.rules.result import Result
from bot.features.pull.visit import Visit


def result_of(visit: Visit, evaluation: Evaluation, notices: Iterable[str] = ()) -> Result:
    pull = visit.pull
    return Result(
        head_sha=pull.head_sha,
        repository_url=pull.repository_url,
        detection=evaluation.detection,
        backends=visit.default_branch.catalogue.backends,
        items=evaluation.items,
        doubts=tuple(_doubts(visit, evaluation)),
        notices=(*_notices(visit, evaluation), *notices),
        proposed_config_errors=tuple(map(_problem, evaluation.proposed_config_problems)),
    )


def _doubts(visit: Visit, evaluation: Evaluation) -> Iterable[str]:
    if not evaluation.change.complete:
        listed = f"{len(evaluation.change.files):,} of {visit.pull.changed_files:,}"
        yield f"The diff is incomplete: GitHub listed {listed} files. More may be affected; no label is removed."
    for problem in visit.default_branch.policy.problems:
        yield f"The config on {markdown.code(visit.pull.default_branch)} is invalid: {_problem(problem)}"


def _notices(visit: Visit, evaluation: Evaluation) -> Iterable[str]:
    if visit.looks_like_bad_rebase:
        yield (
            f"{visit.pull.commits} commits look like a rebase gone wrong (the limit is {visit.config.max_commits}). "
            "Labels, mentions and runs are held until a push brings the number down."
        )
    if evaluation.detection.unread:
        files = markdown.plural(evaluation.detection.unread, "file")
        yield f"{files} went unread, so guards around their changes were not seen."


def _problem(problem: Problem) -> str:
    return f"{markdown.place(problem.file, problem.line)}: {markdown.text(problem.message, 400)}"
