"""Add own due dates from the LMS"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    with op.batch_alter_table("accommodations") as batch_op:
        batch_op.add_column(
            sa.Column("has_lms_due_at", sa.Boolean(), server_default=sa.false(), nullable=False)
        )
        batch_op.add_column(sa.Column("lms_due_at", sa.DateTime(), nullable=True))
