"""Empty databases. BACKENDBOT_TEST_DATABASE_URL names a PostgreSQL server on which tests may create their own."""

import contextlib
import os
import secrets
from urllib.parse import urlsplit

import pytest

POSTGRES = os.environ.get("BACKENDBOT_TEST_DATABASE_URL")


@contextlib.contextmanager
def empty_postgres():
    import psycopg

    name = f"backendbot_test_{secrets.token_hex(6)}"
    with psycopg.connect(POSTGRES, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(POSTGRES)._replace(path=name).geturl()
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def postgres_url():
    if not POSTGRES:
        pytest.skip("needs BACKENDBOT_TEST_DATABASE_URL")
    with empty_postgres() as url:
        yield url


@pytest.fixture
def database_url(request, tmp_path):
    """On PostgreSQL where there is one, else on SQLite."""
    return request.getfixturevalue("postgres_url") if POSTGRES else f"sqlite:///{tmp_path}/bot.sqlite3"
