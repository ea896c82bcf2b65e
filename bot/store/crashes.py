"""Work that was running when its process died. It may be the cause, so it rests, and in the end it is parked."""

# With this as a row's error, `failures` counts the crashes in a row and `failing_since` is the time of the last.
CRASHED = "the process ended while this ran"
PARK_AFTER_CRASHES = 5
PARK_AFTER_SHARED_CRASHES = 12
SECONDS_BETWEEN_SUSPECTS = 10
FIRST_REST_SECONDS = 30
LONGEST_REST_SECONDS = 6 * 3600


def rest_after(crashes: int) -> float:
    """Two crashes in a row can be chance. After that, each rest is four times as long as the one before."""
    return 0 if crashes < 3 else min(FIRST_REST_SECONDS * 4 ** min(crashes - 3, 10), LONGEST_REST_SECONDS)


def restart_delay(crashes: int, place: int) -> float:
    """Any of the jobs may be the cause. From the second crash they start apart, so that the others can end."""
    return 0 if crashes < 2 else rest_after(min(crashes, PARK_AFTER_CRASHES)) + place * SECONDS_BETWEEN_SUSPECTS


def is_to_blame(crashes: int, suspects: int) -> bool:
    """A host that keeps killing the process also hits harmless jobs, so a job that had company gets more tries."""
    return crashes >= (PARK_AFTER_CRASHES if suspects == 1 else PARK_AFTER_SHARED_CRASHES)
