"""Real git repositories in a test's folder."""

import os
import subprocess
from pathlib import Path

_ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if not name.startswith("GIT_")},
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{role}_NAME": "contributor" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "contributor@example.invalid" for role in ("AUTHOR", "COMMITTER")},
}


class LocalRepo:
    def __init__(self, path: Path, *init_options):
        self.path = path
        self._now = 1_750_000_000
        path.mkdir(parents=True, exist_ok=True)
        self.git("init", "--template=", "--initial-branch=main", *init_options)

    def git(self, *args):
        dates = {f"GIT_{role}_DATE": f"{self._now} +0000" for role in ("AUTHOR", "COMMITTER")}
        done = subprocess.run(["git", *args], cwd=self.path, env=_ENVIRONMENT | dates, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        """A value is text, bytes, or None to delete the file."""
        for name, content in files.items():
            file = self.path / name
            if content is None:
                file.unlink()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files, message="Change", days_later=1):
        self._now += days_later * 86400
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")
