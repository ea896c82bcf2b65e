"""Whether the database opens, and its work gets done."""

import shutil

from bot.clock import Clock
from bot.doctor.diagnosis import Diagnosis, fault, ok, warning
from bot.errors import UserError
from bot.settings import ServerSettings
from bot.store.crashes import CRASHED
from bot.store.database import StoreUnavailable, is_postgres, sqlite_path
from bot.store.opening import open_store
from bot.store.queue import Depth, TroubledWork

LOW_DISK_BYTES = 100 << 20
OVERDUE_SECONDS = 120
MAX_WORK_SHOWN = 10


async def check_database(settings: ServerSettings, clock: Clock) -> list[Diagnosis]:
    url = settings.database_url
    try:
        store = await open_store(url, clock, inspect=True)
        try:
            depth, troubled = await store.queue.depth(clock.now()), await store.queue.troubled()
        finally:
            await store.close()
    except (UserError, StoreUnavailable) as error:
        advice = "Check DATABASE_URL, and run this in the server's folder and with its environment."
        return [fault("Database", str(error), advice)]
    findings = [_check_space(url), _check_queue(depth), *map(_describe, troubled[:MAX_WORK_SHOWN])]
    if len(troubled) > MAX_WORK_SHOWN:
        more = f"at least {len(troubled) - MAX_WORK_SHOWN} more pieces of work are failing"
        findings.append(warning("Work", more, 'Search the server\'s log for "job failed".'))
    return findings


def _check_space(url: str) -> Diagnosis:
    if is_postgres(url):
        return ok("Database", "PostgreSQL, with the current schema")
    path = sqlite_path(url).resolve()
    if (free := shutil.disk_usage(path).free) < LOW_DISK_BYTES:
        return fault("Database", f"the disk of {path} has {free >> 20} MiB free", "Free some space.")
    return ok("Database", f"SQLite at {path}, with the current schema")


def _check_queue(depth: Depth) -> Diagnosis:
    if depth.oldest_due_seconds > OVERDUE_SECONDS:
        text = f"{depth.by_state['due']} due, the oldest for {depth.oldest_due_seconds / 60:.0f} minutes"
        return fault("Queue", text, "Start `backendbot serve`. If it is running, raise WORKERS or add a replica.")
    return ok("Queue", ", ".join(f"{count} {state}" for state, count in depth.by_state.items()))


def _describe(troubled: TroubledWork) -> Diagnosis:
    work, failure = troubled.work, troubled.failure
    name = f"{troubled.repository} {work.kind} {work.key}" if troubled.repository else "the sweep"
    if troubled.parked:
        restart = "" if failure.error == CRASHED else "restart the server or "
        advice = f"Mend the cause, then {restart}comment `refresh` to the bot on the pull request."
        return fault("Work", f"{name} is parked after {failure.count} failures: {failure.error}", advice)
    advice = "It is retried by itself. If it keeps failing, the server's log has the traceback."
    return warning("Work", f"{name} is failing: {failure.error}", advice)
