"""A PostgreSQL of the benchmark's own, on loopback, with its default settings, so commits are synced."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.server.processes import free_port
from benchmarks.server.result import require

# PostgreSQL refuses to run as root.
USER = "nobody" if os.getuid() == 0 else None


def find_initdb() -> Path | None:
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return Path(found).resolve() if found else None


class Postgres:
    def __init__(self, programs: Path, directory: str) -> None:
        self._programs, self._directory, self._port = programs, directory, free_port()
        self._running = False
        self.url = f"postgresql://postgres@127.0.0.1:{self._port}/postgres"
        self._call("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync")

    def start(self) -> None:
        self._call("pg_ctl", "-l", "log", "-w", "-o", f"-h 127.0.0.1 -p {self._port} -k {self._directory}", "start")
        self._running = True

    def crash(self) -> None:
        """No checkpoint is written, so the next start recovers from the log."""
        if self._running:
            self._running = False
            self._call("pg_ctl", "-m", "immediate", "stop")

    def _call(self, program: str, *arguments: str) -> None:
        command = [str(self._programs / program), "-D", "data", *arguments]
        subprocess.run(command, cwd=self._directory, user=USER, check=True, stdout=subprocess.DEVNULL)


@contextlib.contextmanager
def throwaway_postgres() -> Iterator[Postgres]:
    initdb = find_initdb()
    require(initdb, "it needs PostgreSQL's initdb")
    with tempfile.TemporaryDirectory(prefix="backendbot-bench-") as directory:
        if USER:
            shutil.chown(directory, USER)
        postgres = Postgres(Path(str(initdb)).parent, directory)
        postgres.start()
        try:
            yield postgres
        finally:
            postgres.crash()
