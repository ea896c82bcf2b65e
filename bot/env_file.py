"""Reads and writes `.env`."""

import io
import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from dotenv.parser import Binding, parse_stream

from bot.decoding import decode_text
from bot.errors import UserError

MAX_FILE_BYTES = 1 << 20
_NEEDS_NO_QUOTES = re.compile(r"[\w+/=:.-]*")


def read_env_file(path: Path) -> dict[str, str]:
    """Empty when there is no file. Values are taken as written: `$` expands nothing."""
    return {line.key.upper(): line.value or "" for line in _lines(path) if line.key}


def save_env_file(path: Path, values: Mapping[str, str]) -> None:
    """Set these variables and keep every other line. The file is replaced whole, by one only its owner can read."""
    kept = "".join(line.original.string for line in _lines(path) if (line.key or "").upper() not in values)
    if kept and not kept.endswith("\n"):
        kept += "\n"
    text = kept + "".join(f"{name}={_quote(value)}\n" for name, value in values.items())
    try:
        _replace(path.resolve(), text.encode())
    except OSError as error:
        raise UserError(f"{path} cannot be written: {error.strerror}") from None


def check_writable(path: Path) -> None:
    """Raises UserError if `save_env_file` would."""
    if path.exists() and not path.is_file():
        raise UserError(f"{path} is not a file, so the App's credentials could not be saved there")
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise UserError(f"{path} cannot be written: {error.strerror}") from None


def read_text(path: Path, name: str) -> str:
    """Reads a small file of settings or secrets. Bad bytes are refused, since a guess would change a secret."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise UserError(f"{name} is over 1 MiB")
        return decode_text(data, "strict")
    except OSError as error:
        raise UserError(f"{name} cannot be read: {error.strerror}") from None
    except UnicodeError:
        raise UserError(f"{name} is not UTF-8 text") from None


def _lines(path: Path) -> list[Binding]:
    if not path.is_file():
        return []
    lines = list(parse_stream(io.StringIO(read_text(path, str(path)))))
    for line in lines:
        if line.error:
            text = line.original.string
            number = line.original.line + text[: len(text) - len(text.lstrip())].count("\n")
            raise UserError(f"{path}:{number}: expected NAME=value; a value of several lines needs quotes around it")
    return lines


def _quote(value: str) -> str:
    if _NEEDS_NO_QUOTES.fullmatch(value):
        return value
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _replace(path: Path, data: bytes) -> None:
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f"{path.name}.")  # mode 600
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
