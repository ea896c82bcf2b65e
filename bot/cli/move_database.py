"""`backendbot move-database`."""

import asyncio
from typing import Annotated

import typer

from bot.clock import SystemClock
from bot.settings import load_server_settings
from bot.store.move import move_database


def command(target: Annotated[str, typer.Argument(help="An empty database: postgresql://USER@HOST/NAME")]) -> None:
    """Copy the SQLite database in DATABASE_URL into an empty PostgreSQL database. Stop the server first."""
    copied = asyncio.run(move_database(load_server_settings().database_url, target, SystemClock()))
    for table, rows in copied.items():
        typer.echo(f"{table}: {rows}")
    typer.echo("Copied. Set DATABASE_URL to the PostgreSQL database and start the server.")
