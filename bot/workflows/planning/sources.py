"""Reads a repository's workflow and action files once each, and collects what is wrong with them."""

from typing import Any

from bot.config.problems import ConfigError, Problem
from bot.workflows.documents import MAX_WORKFLOW_BYTES, load_document
from bot.workflows.files import Files

MAX_REPORTED_PROBLEMS = 200


class Sources:
    def __init__(self, files: Files) -> None:
        self.files = files
        self._documents: dict[str, dict[str, Any] | None] = {}
        self._problems: dict[Problem, None] = {}

    @property
    def problems(self) -> tuple[Problem, ...]:
        return tuple(sorted(self._problems, key=lambda problem: (problem.file, problem.line)))

    def report(self, file: str, line: int, message: str) -> None:
        if len(self._problems) < MAX_REPORTED_PROBLEMS:
            self._problems[Problem(file, line, message)] = None

    def document(self, path: str) -> dict[str, Any] | None:
        """None when the file is missing or unreadable."""
        if path not in self._documents:
            self._documents[path] = self._load(path)
        return self._documents[path]

    def _load(self, path: str) -> dict[str, Any] | None:
        data = self.files.read(path)
        if data is None:
            if path in self.files.paths:
                self.report(path, 1, f"the file cannot be read, or is larger than {MAX_WORKFLOW_BYTES // 1000} kB")
            return None
        try:
            return load_document(data, path)
        except ConfigError as error:
            for problem in error.problems:
                self.report(problem.file, problem.line, problem.message)
            return None
