"""Where the bot under test keeps its data."""

import itertools
import shutil
from pathlib import Path
from typing import Protocol


class Databases(Protocol):
    def create(self) -> str:
        """The URL of a new database that holds no data."""


class SqliteFiles:
    def __init__(self, directory: Path, template: Path | None = None) -> None:
        """Copying a migrated `template` saves migrating each file."""
        self._paths = (directory / f"bot-{number}.sqlite3" for number in itertools.count(1))
        self._template = template

    def create(self) -> str:
        path = next(self._paths)
        if self._template:
            shutil.copyfile(self._template, path)
        return f"sqlite:///{path}"
