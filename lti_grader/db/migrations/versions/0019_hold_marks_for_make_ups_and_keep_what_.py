"""Hold marks for make-ups and keep what can be taken back"""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    with op.batch_alter_table("assignments", schema=None) as batch_op:
        batch_op.add_column(sa.Column("make_ups_end_at", sa.DateTime(), nullable=True))

    with op.batch_alter_table("exam_absences", schema=None) as batch_op:
        batch_op.add_column(
            sa.Column("follows_zero", sa.Boolean(), server_default=sa.false(), nullable=False)
        )

    with op.batch_alter_table("follow_ups", schema=None) as batch_op:
        batch_op.add_column(sa.Column("by_mailing", sa.Boolean(), server_default=sa.false(), nullable=False))

    with op.batch_alter_table("similar_pairs", schema=None) as batch_op:
        batch_op.add_column(sa.Column("returned_at", sa.DateTime(), nullable=True))
