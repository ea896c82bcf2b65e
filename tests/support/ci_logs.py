"""Job logs in the form that GitHub Actions gives them."""

EXIT = "##[error]Process completed with exit code 1."


def step(*lines, command="make test", failed=True):
    framed = [f"##[group]Run {command}", command, "##[endgroup]", *lines, *([EXIT] if failed else [])]
    return "".join(f"2026-01-05T10:00:00.0000000Z {line}\n" for line in framed)


def failing(*tests):
    return step(*(f"FAILED test_ops.py::{test} - assert False" for test in tests))
