"""Add a format version to each row of the daemon's state."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    # The version is per row, with a default, because a format-1 daemon saves once more after the package is upgraded.
    op.add_column("memory", sa.Column("format_version", sa.Integer, nullable=False, server_default="1"))
