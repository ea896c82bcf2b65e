"""The schema revisions that this release knows."""

from bot.errors import UserError

# Every revision under migrations/versions, oldest first.
REVISIONS = ("0001",)
READ_REVISION = "SELECT version_num FROM alembic_version"


def refuse_newer(revision: str | None) -> None:
    if revision is not None and revision not in REVISIONS:
        raise UserError(
            f"the database has schema {revision}, from a newer backendbot; this one knows up to {REVISIONS[-1]}. "
            "Upgrade backendbot, or restore a backup made before the upgrade"
        )
