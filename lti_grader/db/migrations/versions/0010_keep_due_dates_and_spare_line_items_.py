"""Keep due dates and spare line items with their columns"""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    with op.batch_alter_table("accommodations") as batch_op:
        batch_op.add_column(sa.Column("lms_excused", sa.Boolean(), server_default=sa.false(), nullable=False))

    with op.batch_alter_table("courses") as batch_op:
        batch_op.add_column(
            sa.Column("group_names", sa.JSON(none_as_null=True), server_default="{}", nullable=False)
        )

    with op.batch_alter_table("grade_columns") as batch_op:
        batch_op.add_column(sa.Column("standalone", sa.Boolean(), server_default=sa.false(), nullable=False))
        batch_op.add_column(sa.Column("spare_url", sa.Text(), nullable=True))
        batch_op.add_column(sa.Column("due_at", sa.DateTime(), nullable=True))
        batch_op.add_column(sa.Column("listed_due_dates", sa.Text(), nullable=True))

    op.execute("UPDATE members SET id_number = NULL WHERE id_number = '$Person.sourcedId'")
    activities = "FROM links WHERE links.assignment_id = grade_columns.assignment_id"
    op.execute(f"UPDATE grade_columns SET due_at = (SELECT max(followed_due_at) {activities})")
    # Until its activity is first opened, a line item that came with one cannot be told from the tool's own.
    op.execute(
        f"UPDATE grade_columns SET standalone = url IS NOT NULL AND NOT EXISTS (SELECT 1 {activities})"
    )
    with op.batch_alter_table("links") as batch_op:
        batch_op.drop_column("followed_due_at")
