"""The child process. It runs one call at a time, and ends when the server closes its input."""

import contextlib
import pickle
import signal
import struct
import sys
import traceback
from typing import Any

# Each message in either direction is its length, then a pickle.
LENGTH = struct.Struct("!Q")
OUT_OF_MEMORY = 3


def ask_server(question: object) -> Any:
    """Lets a running call get something that only the server can read."""
    _send("question", question)
    return _receive()


def _send(kind: str, value: object) -> None:
    data = pickle.dumps((kind, value))
    sys.stdout.buffer.writelines((LENGTH.pack(len(data)), data))
    sys.stdout.buffer.flush()


def _receive() -> Any:
    header = sys.stdin.buffer.read(LENGTH.size)
    if not header:
        sys.exit()
    return pickle.loads(sys.stdin.buffer.read(*LENGTH.unpack(header)))


def _run_next_call(cpu_seconds: float) -> None:
    function, arguments = _receive()
    # The timer's signal ends the process, even in the middle of a regular expression.
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
    try:
        _send("result", function(*arguments))
    except MemoryError:
        raise
    except Exception:
        _send("error", traceback.format_exc())
    signal.setitimer(signal.ITIMER_PROF, 0)


def _serve(cpu_seconds: float, memory_bytes: int) -> None:
    # Windows lacks this module, and the command line must still load there.
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # macOS refuses this limit, and so does a host that has set a lower one.
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (memory_bytes, memory_bytes))
    with contextlib.suppress(MemoryError):
        while True:
            _run_next_call(cpu_seconds)
    sys.exit(OUT_OF_MEMORY)


if __name__ == "__main__":
    _serve(float(sys.argv[1]), int(sys.argv[2]))
