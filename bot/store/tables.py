"""The tables, as the newest migration leaves them. Times are seconds since the epoch."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, MetaData, Table, Text, text

metadata = MetaData()

Table(
    "app_values",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
    sqlite_with_rowid=False,
)

# An installation with no row is active. A removed one keeps its id here, so that late webhooks are ignored.
Table(
    "inactive_installations",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("removed", Boolean, nullable=False),
    Column("since", Double, nullable=False),
    sqlite_with_rowid=False,
)

Table(
    "repositories",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("installation_id", BigInteger, nullable=False),
    Column("full_name", Text, nullable=False),
    # GitHub's time of the payload that gave the name, so that a late webhook cannot undo a rename.
    Column("as_of", Double, nullable=False),
    Column("added_at", Double, nullable=False),
    Index("repositories_by_installation", "installation_id"),
    sqlite_with_rowid=False,
)

Table(
    "pulls",
    metadata,
    Column("repository_id", BigInteger, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("head_sha", Text, nullable=False),
    Column("is_open", Boolean, nullable=False),
    Column("as_of", Double, nullable=False),
    Column("seen_at", Double, nullable=False),
    Index("pulls_by_head", "repository_id", "head_sha"),
    sqlite_with_rowid=False,
)

Table(
    "records",
    metadata,
    Column("repository_id", BigInteger, primary_key=True),
    Column("scope", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("value", Text, nullable=False),
    Column("written_at", Double, nullable=False),
    sqlite_with_rowid=False,
)

# With neither `due_at` nor `claim`, work is parked. With both, it runs again once the present run ends.
Table(
    "work",
    metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("installation_id", BigInteger, nullable=False),
    Column("repository_id", BigInteger, nullable=False),
    Column("key", Text, nullable=False),
    Column("due_at", Double),
    Column("delivery", Text),
    Column("claim", Text),
    Column("claimed_due_at", Double),
    Column("failures", Integer, nullable=False, server_default="0"),
    Column("failing_since", Double),
    Column("error", Text),
    Index("work_by_due", "due_at"),
    Index(
        "work_claimed",
        "installation_id",
        sqlite_where=text("claim IS NOT NULL"),
        postgresql_where=text("claim IS NOT NULL"),
    ),
    sqlite_with_rowid=False,
)

# One row for each write to GitHub in the last hour, so that pacing holds across replicas and restarts.
Table(
    "api_writes",
    metadata,
    Column("installation_id", BigInteger, primary_key=True),
    Column("sequence", BigInteger, primary_key=True),
    Column("at", Double, nullable=False),
    sqlite_with_rowid=False,
)
