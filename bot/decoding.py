"""Turns the bytes of a file that a person saved into text."""

import json
from typing import Literal


def decode_text(data: bytes, errors: Literal["strict", "replace"]) -> str:
    """Reads UTF-8, UTF-16 and UTF-32, with or without a byte order mark.

    The first four bytes decide, by the rule that JSON and YAML share. A detector that scores the whole text would
    misread some valid UTF-8.
    """
    return data.decode(json.detect_encoding(data), errors)
