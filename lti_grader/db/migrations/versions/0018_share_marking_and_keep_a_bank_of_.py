"""Share marking and keep a bank of comments"""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.create_table(
        "allocations",
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("member_id", sa.Integer(), nullable=False),
        sa.Column("marker_id", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(
            ["assignment_id"],
            ["assignments.id"],
            name=op.f("fk_allocations_assignment_id"),
            ondelete="CASCADE",
            deferrable=True,
        ),
        sa.ForeignKeyConstraint(
            ["marker_id"],
            ["members.id"],
            name=op.f("fk_allocations_marker_id"),
            ondelete="SET NULL",
            deferrable=True,
        ),
        sa.ForeignKeyConstraint(
            ["member_id"],
            ["members.id"],
            name=op.f("fk_allocations_member_id"),
            ondelete="CASCADE",
            deferrable=True,
        ),
        sa.PrimaryKeyConstraint("assignment_id", "member_id", name=op.f("pk_allocations")),
    )
    with op.batch_alter_table("allocations", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_allocations_marker_id"), ["marker_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_allocations_member_id"), ["member_id"], unique=False)

    op.create_table(
        "marking_plans",
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("hides_names", sa.Boolean(), nullable=False),
        sa.Column("marker_by_section", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["assignment_id"],
            ["assignments.id"],
            name=op.f("fk_marking_plans_assignment_id"),
            ondelete="CASCADE",
            deferrable=True,
        ),
        sa.PrimaryKeyConstraint("assignment_id", name=op.f("pk_marking_plans")),
    )
    op.create_table(
        "bank_comments",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("exercise_id", sa.Integer(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("points", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["exercise_id"],
            ["exercises.id"],
            name=op.f("fk_bank_comments_exercise_id"),
            ondelete="CASCADE",
            deferrable=True,
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_bank_comments")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("bank_comments", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_bank_comments_exercise_id"), ["exercise_id"], unique=False)

    op.create_table(
        "comment_uses",
        sa.Column("attempt_id", sa.Integer(), nullable=False),
        sa.Column("comment_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["attempt_id"],
            ["reviews.attempt_id"],
            name=op.f("fk_comment_uses_attempt_id"),
            ondelete="CASCADE",
            deferrable=True,
        ),
        sa.ForeignKeyConstraint(
            ["comment_id"],
            ["bank_comments.id"],
            name=op.f("fk_comment_uses_comment_id"),
            ondelete="CASCADE",
            deferrable=True,
        ),
        sa.PrimaryKeyConstraint("attempt_id", "comment_id", name=op.f("pk_comment_uses")),
    )
    with op.batch_alter_table("comment_uses", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_comment_uses_comment_id"), ["comment_id"], unique=False)

    with op.batch_alter_table("reviews", schema=None) as batch_op:
        batch_op.add_column(sa.Column("adjustment", sa.Double(), server_default="0", nullable=False))
