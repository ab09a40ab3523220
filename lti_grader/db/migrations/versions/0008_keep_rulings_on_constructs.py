"""Keep rulings on constructs"""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    with op.batch_alter_table("reviews") as batch_op:
        batch_op.add_column(
            sa.Column("rulings", sa.JSON(none_as_null=True), server_default="{}", nullable=False)
        )
