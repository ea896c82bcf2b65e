from bot.github.runs import assemble, parse_run
from bot.model.ci import Outcome


def at(minute):
    return f"2026-01-05T10:{minute:02}:00Z"


def run(run_id, conclusion="success", *, event="pull_request", attempt=1, started=0):
    data = {
        "id": run_id,
        "path": ".github/workflows/ci.yml@main",
        "event": event,
        "head_sha": "a" * 40,
        "html_url": "u",
    }
    data |= {"status": "completed" if conclusion else "queued", "conclusion": conclusion, "check_suite_id": run_id}
    return parse_run(
        data | {"run_attempt": attempt, "created_at": at(0), "updated_at": at(0), "run_started_at": at(started)}
    )


def check(check_id, suite, conclusion, start=0, end=5):
    data = {"id": check_id, "name": "test", "status": "completed" if conclusion else "queued", "conclusion": conclusion}
    data |= {"check_suite": {"id": suite}, "app": {"slug": "github-actions"}}
    return data | {"started_at": at(start), "completed_at": at(end) if conclusion else None}


def outcomes(runs, checks, statuses=()):
    return [job.outcome for job in assemble("a" * 40, runs, checks, list(statuses)).jobs]


def test_the_newest_attempt_counts_even_while_pending():
    checks = [check(2, 1, None, start=9), check(1, 1, "success")]
    assert outcomes([run(1, None, attempt=2)], checks) == [Outcome.PENDING]


def test_a_failed_job_whose_rerun_has_no_check_yet_is_pending():
    assert outcomes([run(1, None, attempt=2, started=9)], [check(1, 1, "failure")]) == [Outcome.PENDING]


def test_a_pass_on_push_does_not_hide_a_failure_on_pull_request():
    runs = [run(1, "failure"), run(2, event="push")]
    assert outcomes(runs, [check(1, 1, "failure"), check(2, 2, "success")]) == [Outcome.FAILED, Outcome.PASSED]


def test_a_newer_run_supersedes_an_older_one():
    assert outcomes([run(1, "cancelled"), run(2)], [check(1, 1, "cancelled"), check(2, 2, "success")]) == [
        Outcome.PASSED
    ]


def test_a_run_that_skipped_everything_hides_no_failure():
    runs = [run(1, "failure"), run(2, "skipped")]
    assert outcomes(runs, [check(1, 1, "failure"), check(2, 2, "skipped")]) == [Outcome.FAILED]


def test_two_jobs_of_one_name_get_the_worse_outcome():
    assert outcomes([run(1, "failure")], [check(1, 1, "failure"), check(2, 1, "success", 6, 9)]) == [Outcome.FAILED]


def test_a_failure_copied_into_a_new_attempt_has_not_been_tried_twice():
    (job,) = assemble(
        "a" * 40, [run(1, "failure", attempt=2)], [check(1, 1, "failure"), check(2, 1, "failure")], []
    ).jobs
    assert (job.id, job.failed_attempt) == (2, None)


def test_a_run_that_could_not_start_is_a_failure():
    assert outcomes([run(1, "startup_failure")], []) == [Outcome.FAILED]


def test_a_statuss_context_ignores_case():
    statuses = [{"id": 2, "context": "Jenkins", "state": "error"}, {"id": 1, "context": "jenkins", "state": "success"}]
    assert outcomes([], [], statuses) == [Outcome.FAILED]
