"""Small workflows, and how their jobs are read."""

import json

from bot.config.load import parse_config
from bot.detect.catalogue import load_catalogue
from bot.workflows.events import Event
from bot.workflows.files import MemoryFiles
from bot.workflows.reader import CiReader

PULL = Event("pull_request", sha="a" * 40, number=1, base="main", head_branch="topic", repository="acme/widgets")
HOSTED, NVIDIA, AMD = "ubuntu-latest", "linux.g5.4xlarge.nvidia.gpu", "linux-mi300-1gpu"
BUILD_CUDA = "cmake -B b -DAPP_CUDA=ON && cmake --build b"
LINUX_JOB = "org/infra/.github/workflows/linux_job.yml@main"


def job(runner, *steps, **keys):
    return {"runs-on": runner, "steps": [{"run": step} if isinstance(step, str) else step for step in steps], **keys}


def reader_of(jobs, files=None, config="", on="pull_request", title="CI"):
    files = {".github/workflows/ci.yml": json.dumps({"name": title, "on": on, "jobs": jobs}), **(files or {})}
    parsed = parse_config(config.encode())
    contents = MemoryFiles({path: text.encode() for path, text in files.items()})
    return CiReader(contents, load_catalogue(parsed.custom_signs), parsed.ci.jobs)


def read(definition, name="job", event=PULL, runner=(), **options):
    shown = f"{name} / linux-job" if "uses" in definition else name
    return reader_of({"a": {"name": name, **definition}}, **options).read_job("ci.yml", shown, event, runner=runner)


def devices(reading):
    return " ".join(f"{key}:{level}" for key, level in reading.backends.items() if key not in ("x86", "arm"))
