"""Record who may see each assignment and student"""

import re

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "activity_launches",
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("member_id", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("open_until", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["assignment_id"],
            ["assignments.id"],
            name=op.f("fk_activity_launches_assignment_id"),
            ondelete="CASCADE",
            deferrable=True,
        ),
        sa.ForeignKeyConstraint(
            ["member_id"],
            ["members.id"],
            name=op.f("fk_activity_launches_member_id"),
            ondelete="CASCADE",
            deferrable=True,
        ),
        sa.PrimaryKeyConstraint("assignment_id", "member_id", name=op.f("pk_activity_launches")),
    )
    with op.batch_alter_table("activity_launches", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_activity_launches_member_id"), ["member_id"], unique=False)

    with op.batch_alter_table("accommodations", schema=None) as batch_op:
        batch_op.add_column(sa.Column("unassigned", sa.Boolean(), nullable=False, server_default=sa.false()))

    with op.batch_alter_table("assignments", schema=None) as batch_op:
        batch_op.add_column(sa.Column("published", sa.Boolean(), nullable=False, server_default=sa.false()))
        batch_op.add_column(
            sa.Column("opens_untested", sa.Boolean(), nullable=False, server_default=sa.false())
        )
        batch_op.add_column(sa.Column("assignees_read_at", sa.DateTime(), nullable=True))

    with op.batch_alter_table("members", schema=None) as batch_op:
        batch_op.add_column(sa.Column("lms_groups", sa.JSON(none_as_null=True), nullable=True))
        batch_op.add_column(sa.Column("limited_in_lms", sa.Boolean(), nullable=True))
        batch_op.add_column(
            sa.Column("sees_whole_class", sa.Boolean(), nullable=False, server_default=sa.false())
        )

    _keep_open_what_is_in_use()
    _take_groups_from_sections()
    _doubt_teachers_whom_no_roster_confirmed()


def _keep_open_what_is_in_use() -> None:
    """An assignment that nobody has worked on may be an exam whose hidden activity was never opened."""
    work = "SELECT assignment_id FROM exercises JOIN attempts ON attempts.exercise_id = exercises.id"
    op.execute(f"UPDATE assignments SET opens_untested = TRUE WHERE id IN ({work})")
    op.execute(
        f"UPDATE assignments SET published = TRUE WHERE id IN ({work} WHERE attempts.import_id IS NULL) "
        "AND NOT EXISTS (SELECT 1 FROM links WHERE links.assignment_id = assignments.id)"
    )


def _take_groups_from_sections() -> None:
    """Only each person's first group was stored. Their next launch brings the rest."""
    members = sa.table("members", sa.column("lms_section"), sa.column("lms_groups", sa.JSON()))
    for section in op.get_bind().scalars(sa.select(members.c.lms_section).distinct()).all():
        if section:
            groups = [re.sub(r"^Group (?=\d+$)", "", section)]
            op.execute(members.update().where(members.c.lms_section == section).values(lms_groups=groups))


def _doubt_teachers_whom_no_roster_confirmed() -> None:
    """With Moodle's roster off, non-editing teachers were stored as teachers. A lone one is real."""
    op.execute(
        """
        UPDATE members SET role = 'assistant' WHERE role = 'teacher' AND NOT role_fixed AND cohort_id IN (
            SELECT cohorts.id FROM cohorts
            JOIN courses ON courses.id = cohorts.course_id
            JOIN platforms ON platforms.id = courses.platform_id
            JOIN members AS teachers ON teachers.cohort_id = cohorts.id AND teachers.role = 'teacher'
            WHERE platforms.product = 'moodle' AND courses.memberships_url IS NULL
                AND cohorts.archived_at IS NULL
            GROUP BY cohorts.id HAVING COUNT(*) > 1
        )
        """
    )
    op.execute(
        "UPDATE grants SET role = 'assistant' "
        "WHERE role = 'teacher' AND member_id IN (SELECT id FROM members WHERE role = 'assistant')"
    )
