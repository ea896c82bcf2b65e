"""The first schema."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, Text, text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "app_values",
        Column("name", Text, primary_key=True),
        Column("value", Text, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "inactive_installations",
        Column("id", BigInteger, primary_key=True, autoincrement=False),
        Column("removed", Boolean, nullable=False),
        Column("since", Double, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "repositories",
        Column("id", BigInteger, primary_key=True, autoincrement=False),
        Column("installation_id", BigInteger, nullable=False),
        Column("full_name", Text, nullable=False),
        Column("as_of", Double, nullable=False),
        Column("added_at", Double, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("repositories_by_installation", "repositories", ["installation_id"])
    op.create_table(
        "pulls",
        Column("repository_id", BigInteger, primary_key=True),
        Column("number", BigInteger, primary_key=True),
        Column("head_sha", Text, nullable=False),
        Column("is_open", Boolean, nullable=False),
        Column("as_of", Double, nullable=False),
        Column("seen_at", Double, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("pulls_by_head", "pulls", ["repository_id", "head_sha"])
    op.create_table(
        "records",
        Column("repository_id", BigInteger, primary_key=True),
        Column("scope", Text, primary_key=True),
        Column("kind", Text, primary_key=True),
        Column("key", Text, primary_key=True),
        Column("value", Text, nullable=False),
        Column("written_at", Double, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "work",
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
        sqlite_with_rowid=False,
    )
    op.create_index("work_by_due", "work", ["due_at"])
    claimed = text("claim IS NOT NULL")
    op.create_index("work_claimed", "work", ["installation_id"], sqlite_where=claimed, postgresql_where=claimed)
    op.create_table(
        "api_writes",
        Column("installation_id", BigInteger, primary_key=True),
        Column("sequence", BigInteger, primary_key=True),
        Column("at", Double, nullable=False),
        sqlite_with_rowid=False,
    )
    if op.get_bind().dialect.name == "postgresql":
        from procrastinate.schema import SchemaManager

        op.get_bind().exec_driver_sql(SchemaManager.get_schema().replace("%", "%%"))
