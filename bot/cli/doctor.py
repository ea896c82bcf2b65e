"""`backendbot doctor`."""

import asyncio

import typer

from bot.clock import SystemClock
from bot.doctor.diagnosis import Diagnosis
from bot.doctor.examine import examine
from bot.logs import redact
from bot.settings import read_variables

COLOURS = {"ok": "green", "warning": "yellow", "fault": "red"}


def command() -> None:
    """Check the key, clock, permissions, webhook and database. Exits with 1 when there is a fault."""
    if asyncio.run(_report()):
        raise typer.Exit(1)


async def _report() -> bool:
    faulty = False
    async for finding in examine(read_variables(), SystemClock()):
        _show(finding)
        faulty |= finding.level == "fault"
    return faulty


def _show(finding: Diagnosis) -> None:
    level = typer.style(f"{finding.level:<8}", fg=COLOURS[finding.level], bold=True)
    typer.echo(f"{level}{finding.topic:<14}{redact(finding.text)}")
    if finding.fix:
        typer.echo(f"{'':<22}Fix: {finding.fix}")
