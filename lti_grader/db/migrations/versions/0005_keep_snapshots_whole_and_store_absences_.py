"""Keep snapshots whole, and store absences and answers."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "exam_absences",
        sa.Column("exam_id", sa.Integer(), nullable=False),
        sa.Column("member_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["exam_id"],
            ["exams.id"],
            name=op.f("fk_exam_absences_exam_id"),
            ondelete="CASCADE",
            deferrable=True,
        ),
        sa.ForeignKeyConstraint(
            ["member_id"],
            ["members.id"],
            name=op.f("fk_exam_absences_member_id"),
            ondelete="CASCADE",
            deferrable=True,
        ),
        sa.PrimaryKeyConstraint("exam_id", "member_id", name=op.f("pk_exam_absences")),
    )
    with op.batch_alter_table("exam_absences", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_exam_absences_member_id"), ["member_id"], unique=False)

    op.create_table(
        "review_requests",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("member_id", sa.Integer(), nullable=False),
        sa.Column("asked_at", sa.DateTime(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("answered_at", sa.DateTime(), nullable=True),
        sa.Column("answered_by_id", sa.Integer(), nullable=True),
        sa.Column("answer", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["answered_by_id"],
            ["members.id"],
            name=op.f("fk_review_requests_answered_by_id"),
            ondelete="SET NULL",
            deferrable=True,
        ),
        sa.ForeignKeyConstraint(
            ["member_id"],
            ["members.id"],
            name=op.f("fk_review_requests_member_id"),
            ondelete="CASCADE",
            deferrable=True,
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_review_requests")),
    )
    with op.batch_alter_table("review_requests", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_review_requests_answered_by_id"), ["answered_by_id"], unique=False
        )
        batch_op.create_index(batch_op.f("ix_review_requests_member_id"), ["member_id"], unique=False)
        batch_op.create_index(
            "one_unanswered_review_request",
            ["member_id"],
            unique=True,
            sqlite_where=sa.text("answered_at IS NULL"),
            postgresql_where=sa.text("answered_at IS NULL"),
        )

    op.add_column("models", sa.Column("earlier_cohort_ids", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("models", sa.Column("method_version", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("released_grades", sa.Column("reasons", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("releases", sa.Column("minimum", sa.Double(), nullable=False, server_default="0"))
    op.add_column("releases", sa.Column("pass_mark", sa.Double(), nullable=False, server_default="0"))
    op.add_column("standings", sa.Column("absent_chance", sa.Double(), nullable=True))
    op.add_column("standings", sa.Column("due", sa.Integer(), nullable=False, server_default="0"))
    op.execute('UPDATE standings SET due = "set"')
    _fill_snapshots()
    _move_review_requests()


def _table(name: str) -> sa.Table:
    return sa.Table(name, sa.MetaData(), autoload_with=op.get_bind(), resolve_fks=False)


def _fill_snapshots() -> None:
    """Store what 0.1.0's page worked out from each snapshot's record."""
    db, releases, grades = op.get_bind(), _table("releases"), _table("released_grades")
    db.execute(releases.update().values(pass_mark=releases.c.maximum / 2))
    for release_id in db.scalars(sa.select(releases.c.id)).all():
        own = grades.c.release_id == release_id
        query = sa.select(grades.c.member_id, grades.c.record).where(own, grades.c.low.is_not(None))
        estimates = {member_id: record["estimate"] for member_id, record in db.execute(query)}
        if first := next(iter(estimates.values()), None):
            scale = {"minimum": first["scale"][0], "pass_mark": first["pass_mark"]}
            db.execute(releases.update().filter_by(id=release_id).values(scale))
            rows = [
                {"member": member, "reasons": _shown(one["reasons"])} for member, one in estimates.items()
            ]
            db.execute(grades.update().where(own, grades.c.member_id == sa.bindparam("member")), rows)


def _shown(reasons: list[dict[str, Any]]) -> list[Any]:
    own = [one for one in reasons if one["features"] and not one["staff_only"] and round(one["amount"], 1)]
    own.sort(key=lambda one: -abs(one["amount"]))
    return [[one["sentence"], round(one["amount"], 1)] for one in own[:5]]


def _move_review_requests() -> None:
    """In 0.1.0 a request was a follow-up, which the student's next contact or resolution answered."""
    db, steps, requests = op.get_bind(), _table("follow_ups"), _table("review_requests")
    asked = steps.c.step == "review_asked"
    for request in db.execute(sa.select(steps).where(asked).order_by(steps.c.id)).all():
        later = steps.c.member_id == request.member_id, steps.c.id > request.id, steps.c.step != "reopened"
        answer = db.execute(sa.select(steps).where(*later).order_by(steps.c.id)).first()
        values = {
            "member_id": request.member_id,
            "asked_at": request.at,
            "message": request.note,
            "answer": "",
        }
        if answer:
            values |= {"answered_at": answer.at, "answered_by_id": answer.author_id}
        db.execute(requests.insert().values(values))
    db.execute(steps.delete().where(asked))
