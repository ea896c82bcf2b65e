"""Structured logs: structlog over the standard library, one JSON object a line, with secrets removed."""

import logging
import re
import sys
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

import msgspec
import structlog

REDACTED = "[redacted]"
SECRET_SHAPES = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)",
    r"gh[opsur]_[\w.-]{8,}",
    r"github_pat_[\w.-]{8,}",
    r"eyJ[\w-]{8,}\.[\w-]+\.[\w-]+",  # a JSON Web Token
    r"://[^\s/:@]*:[^\s/]+@",  # credentials in a URL
    r"[?&](?:sig|token|code|password)=[^\s&'\"]+",
    r"(?i:authorization: \w+ \S+)",
)
_SECRET = re.compile("|".join(SECRET_SHAPES))
# Blanking a very short secret would blank ordinary words too.
SHORTEST_SECRET = 6
_known_secrets: set[str] = set()

bound = structlog.contextvars.bound_contextvars


def get_logger(name: str) -> structlog.stdlib.BoundLogger:
    return structlog.stdlib.BoundLogger(logging.getLogger(name), _PROCESSORS, {})


def current_delivery() -> str | None:
    """The webhook delivery that caused what is running now."""
    delivery: str | None = structlog.contextvars.get_contextvars().get("delivery")
    return delivery


def keep_secret(secrets: Iterable[str]) -> None:
    """Also remove these exact values, which have no shape to be known by."""
    _known_secrets.update(secret for secret in secrets if len(secret) >= SHORTEST_SECRET)


def redact(text: str) -> str:
    for secret in _known_secrets:
        text = text.replace(secret, REDACTED)
    return _SECRET.sub(_blank, text)


def _blank(match: re.Match[str]) -> str:
    return f"://{REDACTED}@" if match[0].startswith("://") else REDACTED


class _Line(dict[str, Any]):
    """A log record's message: fields for the JSON formatter, and readable text for any other."""

    def __str__(self) -> str:
        return redact(" ".join([self["event"], *(f"{key}={value}" for key, value in self.items() if key != "event")]))


def _to_record(_logger: Any, _level: str, fields: Any) -> Any:
    exc_info = fields.pop("exc_info", None)
    return (_Line(fields),), {"exc_info": exc_info}


_PROCESSORS: list[Any] = [structlog.stdlib.filter_by_level, _to_record]


class JsonFormatter(logging.Formatter):
    """Formats the libraries' records as well as ours, so that nothing escapes redaction."""

    def format(self, record: logging.LogRecord) -> str:
        fields = {
            **structlog.contextvars.get_contextvars(),
            **(record.msg if isinstance(record.msg, _Line) else {"event": record.getMessage()}),
        }
        if record.exc_info:
            fields["exception"] = self.formatException(record.exc_info)
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            **{key: _plain(value) for key, value in fields.items()},
        }
        return msgspec.json.encode(line).decode()


def _plain(value: object) -> object:
    if value is None or isinstance(value, int | float):
        return value
    return redact(str(value)).encode(errors="replace").decode()


def configure_logging(level: str = "info") -> None:
    """Send `level` and above to standard error; libraries only from warning up."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonFormatter())
    threshold = logging.getLevelNamesMapping()[level.upper()]
    logging.basicConfig(handlers=[handler], level=max(threshold, logging.WARNING), force=True)
    logging.getLogger("bot").setLevel(threshold)
