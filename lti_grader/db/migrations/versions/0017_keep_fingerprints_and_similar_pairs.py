"""Keep fingerprints and similar pairs"""

from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"

COMPARE_STORED_WORK = sa.text("""
    INSERT INTO outbox (kind, subject, priority, due_at, failures, done, total)
    SELECT 'compare_work', id, 0, :now, 0, 0, 0 FROM courses
""")


def upgrade() -> None:
    op.create_table(
        "exercise_comparisons",
        sa.Column("exercise_id", sa.Integer(), nullable=False),
        sa.Column("basis", sa.Text(), nullable=False),
        sa.Column("credits", sa.Integer(), nullable=False),
        sa.Column("last_attempt", sa.Integer(), nullable=False),
        sa.Column("group_places", sa.Integer(), nullable=False),
        sa.Column("authors", sa.Integer(), nullable=False),
        sa.Column("too_short", sa.Boolean(), nullable=False),
        sa.Column("compared_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["exercise_id"],
            ["exercises.id"],
            name=op.f("fk_exercise_comparisons_exercise_id"),
            ondelete="CASCADE",
            deferrable=True,
        ),
        sa.PrimaryKeyConstraint("exercise_id", name=op.f("pk_exercise_comparisons")),
    )
    op.create_table(
        "fingerprints",
        sa.Column("attempt_id", sa.Integer(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("hashes", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["attempt_id"],
            ["attempts.id"],
            name=op.f("fk_fingerprints_attempt_id"),
            ondelete="CASCADE",
            deferrable=True,
        ),
        sa.PrimaryKeyConstraint("attempt_id", name=op.f("pk_fingerprints")),
    )
    op.create_table(
        "similar_pairs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("exercise_id", sa.Integer(), nullable=False),
        sa.Column("attempt_a_id", sa.Integer(), nullable=False),
        sa.Column("attempt_b_id", sa.Integer(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("dismissed_at", sa.DateTime(), nullable=True),
        sa.Column("dismissed_by_id", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(
            ["attempt_a_id"],
            ["attempts.id"],
            name=op.f("fk_similar_pairs_attempt_a_id"),
            ondelete="CASCADE",
            deferrable=True,
        ),
        sa.ForeignKeyConstraint(
            ["attempt_b_id"],
            ["attempts.id"],
            name=op.f("fk_similar_pairs_attempt_b_id"),
            ondelete="CASCADE",
            deferrable=True,
        ),
        sa.ForeignKeyConstraint(
            ["dismissed_by_id"],
            ["members.id"],
            name=op.f("fk_similar_pairs_dismissed_by_id"),
            ondelete="SET NULL",
            deferrable=True,
        ),
        sa.ForeignKeyConstraint(
            ["exercise_id"],
            ["exercises.id"],
            name=op.f("fk_similar_pairs_exercise_id"),
            ondelete="CASCADE",
            deferrable=True,
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_similar_pairs")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("similar_pairs", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_similar_pairs_attempt_a_id"), ["attempt_a_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_similar_pairs_attempt_b_id"), ["attempt_b_id"], unique=False)
        batch_op.create_index(
            batch_op.f("ix_similar_pairs_dismissed_by_id"), ["dismissed_by_id"], unique=False
        )
        batch_op.create_index(batch_op.f("ix_similar_pairs_exercise_id"), ["exercise_id"], unique=False)

    now = datetime.now(UTC).replace(tzinfo=None)
    op.execute(COMPARE_STORED_WORK.bindparams(sa.bindparam("now", now, type_=sa.DateTime())))
