"""Memory must level off however many small pull requests the server sees."""

from functools import partial

from bot.features.pull.diff import CACHED_PULL_REQUESTS, DetectionCache
from bot.model.change import Change
from bot.model.detection import Detection


async def test_one_pull_request_past_the_limit_drops_the_oldest():
    async def read(value, number):
        reads.append(number)
        return value

    cache = DetectionCache()
    for memo, value in ((cache.changes, Change(())), (cache.detections, Detection())):
        reads = []
        for number in (*range(CACHED_PULL_REQUESTS + 1), 1, 0):
            await memo.get(number, partial(read, value, number))
        assert reads == [*range(CACHED_PULL_REQUESTS + 1), 0]
