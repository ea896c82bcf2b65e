"""Structured logs: one JSON object a line, with secrets removed."""

import contextlib
import logging
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextvars import ContextVar
from datetime import UTC, datetime
from functools import partialmethod

import msgspec

REDACTED = "[redacted]"
# Maps a fixed piece of text to the secret's pattern. Searching for the text first is several times quicker.
SECRET_SHAPES = {
    "-----BEGIN": r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)",
    "gh": r"gh[opsur]_[\w.-]{8,}",
    "github_pat_": r"github_pat_[\w.-]{8,}",
    "eyJ": r"eyJ[\w-]{8,}\.[\w-]+\.[\w-]+",  # a JSON Web Token
    "://": r"(?<=://)[^\s/:@]*:[^\s/]+(?=@)",  # credentials in a URL
    "=": r"[?&](?:sig|token|code|password)=[^\s&'\"]+",
    "ation: ": r"(?i:authorization: \w+ \S+)",
}
_SECRET = re.compile("|".join(SECRET_SHAPES.values()))
_SUSPECT = re.compile("|".join(map(re.escape, SECRET_SHAPES)))
# Blanking a very short secret would blank ordinary words too.
SHORTEST_SECRET = 6
_known_secrets: set[str] = set()
_context: ContextVar[Mapping[str, object] | None] = ContextVar("log_context", default=None)


def keep_secret(secrets: Iterable[str]) -> None:
    """Registers exact values to redact, for secrets that no pattern would recognise."""
    _known_secrets.update(secret for secret in secrets if len(secret) >= SHORTEST_SECRET)


def redact(text: str) -> str:
    for secret in _known_secrets:
        text = text.replace(secret, REDACTED)
    return _SECRET.sub(REDACTED, text) if _SUSPECT.search(text) else text


@contextlib.contextmanager
def bound(**fields: object) -> Iterator[None]:
    """Add the fields to every line logged inside, by this task and those that it starts."""
    token = _context.set({**(_context.get() or {}), **fields})
    try:
        yield
    finally:
        _context.reset(token)


def current_delivery() -> str | None:
    """The webhook delivery that caused what is running now."""
    delivery = (_context.get() or {}).get("delivery")
    return None if delivery is None else str(delivery)


class _Line(dict[str, object]):
    """A log record's message: fields for the JSON formatter, and readable text for any other."""

    def __str__(self) -> str:
        return redact(" ".join(str(value) if key == "event" else f"{key}={value}" for key, value in self.items()))


class Logger:
    """`log.info("what happened", key=value)`, on top of a standard logger."""

    def __init__(self, name: str) -> None:
        self._logger = logging.getLogger(name)

    def _log(self, level: int, event: str, /, exc_info: BaseException | None = None, **fields: object) -> None:
        if self._logger.isEnabledFor(level):
            error = (type(exc_info), exc_info, exc_info.__traceback__) if exc_info else None
            # We build the record ourselves, because the standard methods spend most of their time finding the caller's
            # line.
            line = _Line({"event": event, **fields})
            self._logger.handle(logging.LogRecord(self._logger.name, level, "", 0, line, (), error))

    debug = partialmethod(_log, logging.DEBUG)
    info = partialmethod(_log, logging.INFO)
    warning = partialmethod(_log, logging.WARNING)
    error = partialmethod(_log, logging.ERROR)

    def exception(self, event: str, /, **fields: object) -> None:
        self._log(logging.ERROR, event, sys.exception(), **fields)


def get_logger(name: str) -> Logger:
    return Logger(name)


class JsonFormatter(logging.Formatter):
    """Formats the libraries' records as well as ours, so that nothing escapes redaction."""

    def format(self, record: logging.LogRecord) -> str:
        fields = record.msg if isinstance(record.msg, _Line) else {"event": record.getMessage()}
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
        }
        for key, value in {**(_context.get() or {}), **fields}.items():
            line[key] = value if value is None or isinstance(value, int | float) else _clean(str(value))
        if record.exc_info:
            line["exception"] = _clean(self.formatException(record.exc_info))
        return msgspec.json.encode(line).decode()


def _clean(text: str) -> str:
    return redact(text if text.isascii() else text.encode(errors="replace").decode())


def configure_logging(level: str = "info") -> None:
    """Send `level` and above to standard error; libraries only from warning up."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonFormatter())
    threshold = logging.getLevelNamesMapping()[level.upper()]
    logging.basicConfig(handlers=[handler], level=max(threshold, logging.WARNING), force=True)
    logging.getLogger("bot").setLevel(threshold)
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
