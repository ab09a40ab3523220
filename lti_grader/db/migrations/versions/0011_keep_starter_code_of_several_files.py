"""Keep starter code of several files"""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    with op.batch_alter_table("exercises") as batch_op:
        batch_op.add_column(
            sa.Column("other_starter_files", sa.JSON(none_as_null=True), server_default="{}", nullable=False)
        )
