"""The server reads the workflows of several repositories at once, each in a thread."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event as Signal

import pytest

from bot.detect.catalogue import load_catalogue
from bot.workflows.events import Event
from bot.workflows.files import MemoryFiles
from bot.workflows.reader import CiReader

WORKFLOW, SCRIPT = ".github/workflows/ci.yml", "ci/test.sh"
FILES = {
    WORKFLOW: b"on: pull_request\njobs:\n  unit:\n    runs-on: [self-hosted, cuda]\n    steps: [{run: ci/test.sh}]\n",
    SCRIPT: b"cmake -DUSE_CUDA=ON .\nmake\nctest\n",
}


class HookedFiles(MemoryFiles):
    def __init__(self, path, hook):
        super().__init__(FILES)
        self.hooked, self.hook = path, hook

    def read(self, path):
        if path == self.hooked:
            self.hook()
        return super().read(path)


def levels(files):
    reader = CiReader(files, load_catalogue())
    assert list(reader.planner.workflows) == ["ci.yml"]
    return [dict(found.reading.backends) for found in reader.forecast(Event("pull_request"))]


@pytest.mark.parametrize("path", FILES)
def test_a_reader_that_waits_for_a_file_holds_up_no_other(path):
    waiting, served = Signal(), Signal()
    with ThreadPoolExecutor(2) as threads:
        slow = threads.submit(levels, HookedFiles(path, lambda: (waiting.set(), served.wait())))
        try:
            assert waiting.wait(30)
            assert threads.submit(levels, MemoryFiles(FILES)).result(30) == [{"cuda": "tested"}]
        finally:
            served.set()
        assert slow.result() == [{"cuda": "tested"}]


@pytest.mark.parametrize("path", FILES)
def test_a_failed_read_is_raised_and_leaves_nothing_for_the_next_reader(path):
    def fail():
        raise TimeoutError

    with pytest.raises(TimeoutError):
        levels(HookedFiles(path, fail))
    assert levels(MemoryFiles(FILES)) == [{"cuda": "tested"}]
