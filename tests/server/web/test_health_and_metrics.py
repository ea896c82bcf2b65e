from prometheus_client.parser import text_string_to_metric_families

from bot import metrics
from tests.support.payloads import pull_event
from tests.support.server import pull_work


async def scrape(server):
    status, text = await server.get("/metrics")
    assert status == 200
    assert "acme" not in text
    families = text_string_to_metric_families(text)
    return {(sample.name, *sample.labels.values()): sample.value for each in families for sample in each.samples}


async def test_a_running_server_is_alive_ready_and_past_set_up(server):
    assert [(await server.get(path))[0] for path in ("/healthz", "/readyz", "/setup")] == [200, 200, 403]


async def test_metrics_give_the_queues_depth_and_age(server):
    await server.restart(workers=0)
    await server.schedule(pull_work(1), pull_work(2))
    await server.schedule(pull_work(3), at=server.clock.now() + 100)
    await server.advance(30)
    figures = await scrape(server)
    assert [figures["backendbot_queue_depth", state] for state in ("due", "waiting", "running")] == [2, 1, 0]
    assert figures["backendbot_queue_age_seconds",] == 30


async def test_metrics_count_webhooks_errors_and_the_time_to_comment(server):
    async def comment_then_fail(work):
        await server.clock.sleep(3)
        metrics.comment_written(server.clock.now())
        raise RuntimeError("acme/widgets is broken")

    server.job = comment_then_fail
    before = await scrape(server)
    await server.deliver("pull_request", pull_event())
    after = await scrape(server)
    for figure, rise in {
        ("backendbot_webhooks_total", "202"): 1,
        ("backendbot_errors_total", "job"): 1,
        ("backendbot_jobs_total", "pull", "failed"): 1,
        ("backendbot_time_to_comment_seconds_sum",): 3,
    }.items():
        assert round(after[figure] - before.get(figure, 0), 3) == rise
