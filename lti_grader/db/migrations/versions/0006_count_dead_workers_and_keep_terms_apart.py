"""Count dead workers and keep terms apart"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "roster_exclusions",
        sa.Column("course_id", sa.Integer(), nullable=False),
        sa.Column("person", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["course_id"],
            ["courses.id"],
            name=op.f("fk_roster_exclusions_course_id"),
            ondelete="CASCADE",
            deferrable=True,
        ),
        sa.PrimaryKeyConstraint("course_id", "person", name=op.f("pk_roster_exclusions")),
    )
    _name_past_terms_apart()
    with op.batch_alter_table("cohorts", schema=None) as batch_op:
        batch_op.create_index(
            "one_past_cohort_per_name",
            ["course_id", "name"],
            unique=True,
            sqlite_where=sa.text("archived_at IS NOT NULL"),
            postgresql_where=sa.text("archived_at IS NOT NULL"),
        )

    with op.batch_alter_table("outbox", schema=None) as batch_op:
        batch_op.add_column(sa.Column("deaths", sa.Integer(), server_default="0", nullable=False))
        batch_op.add_column(sa.Column("not_before", sa.DateTime(), nullable=True))


def _name_past_terms_apart() -> None:
    """The first of a name keeps it. The others are numbered, and one with no name gets its year."""
    names = ("id", "course_id", "name")
    dates = (sa.column("starts_at", sa.DateTime), sa.column("archived_at", sa.DateTime))
    cohorts = sa.table("cohorts", *map(sa.column, names), *dates)
    connection = op.get_bind()
    past = connection.execute(cohorts.select().where(cohorts.c.archived_at.is_not(None)).order_by("id")).all()
    taken = {(term.course_id, term.name): term.id for term in reversed(past) if term.name}
    for term in past:
        name = stem = term.name or str((term.starts_at or term.archived_at).year)
        number = 1
        while taken.setdefault((term.course_id, name), term.id) != term.id:
            number += 1
            name = f"{stem} ({number})"
        connection.execute(cohorts.update().where(cohorts.c.id == term.id).values(name=name))
