"""What one check found."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Diagnosis:
    level: Literal["ok", "warning", "fault"]
    topic: str
    text: str
    fix: str = ""


def ok(topic: str, text: str) -> Diagnosis:
    return Diagnosis("ok", topic, text)


def warning(topic: str, text: str, fix: str) -> Diagnosis:
    return Diagnosis("warning", topic, text, fix)


def fault(topic: str, text: str, fix: str) -> Diagnosis:
    return Diagnosis("fault", topic, text, fix)
