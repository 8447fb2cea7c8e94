"""Create the table of what each prompt led to."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "prompts",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("task", sa.Integer, nullable=False, index=True),
        sa.Column("at", sa.Text, nullable=False),
        sa.Column("until", sa.Text, nullable=False, index=True),
        sa.Column("document", sa.Text, nullable=False),
    )
