"""What a job's name says."""

import re

from bot.config.globs import name_matches
from bot.detect.catalogue import Catalogue
from bot.model.ci import Job

_MAX_NAME = 500
# `(default, 3, 4, runner)`: a shard, the number of shards and maybe a runner.
_MATRIX_SHARD = re.compile(r"(?<=[(,]) ?(\d{1,3}), ?(\d{1,3})(?:,[^,()]+)?(?=[,)])")
_WORDED_SHARD = re.compile(
    r"\b(?:shard|split|part|chunk)[ _=:-]{0,2}\d+(?:(?:/|[ -]of[ -])\d+)?\b|(?<![\w.])\d{1,3}(?:/| of )\d{1,3}(?![\w.])"
)
_UNSTABLE = re.compile(r"(?<![a-z])unstable(?![a-z])")
_OTHER_SENSE = re.compile(r"(?:debian|nixos|nixpkgs)[ :/_-]unstable|unstable[ _-](?:sort|api|abi|feature)|not unstable")


def job_matches(pattern: str, job: Job) -> bool:
    """A pattern may be for the job's own name, or for `workflow / job`."""
    return name_matches(pattern, job.name) or name_matches(pattern, job.full_name)


def identity(job: Job, catalogue: Catalogue) -> str:
    """The same for every shard and runner of a job, but never for two backends, even if only the runner tells."""
    name = _MATRIX_SHARD.sub(_without_shard, _WORDED_SHARD.sub("", job.name[:_MAX_NAME].lower()))
    words = " ".join(re.findall(r"[\w.+]+", _UNSTABLE.sub("", name)))
    return "|".join((job.run.workflow if job.run else job.app, words, *catalogue.named_in(job.name)))


def _without_shard(found: re.Match[str]) -> str:
    return "" if int(found[1]) <= int(found[2]) else found[0]


def named_unstable(job: Job) -> bool:
    """By the workflow's file, since `run-name` can put a pull request's title into a run's name."""
    name = f"{job.run.workflow if job.run else ''} / {job.name}".lower()
    named_alone = job.run is not None and job.run.name.lower() == "unstable"
    return named_alone or _UNSTABLE.search(_OTHER_SENSE.sub("", name)) is not None
