"""Keep what each import stated"""

import json

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

REFERENCES = {
    "members": "member_id",
    "exams": "exam_id",
    "assignments": "assignment_id",
    "exercises": "exercise_id",
    "attempts": "attempt_id",
}


def upgrade() -> None:
    statements = op.create_table(
        "statements",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("cohort_id", sa.Integer(), nullable=False),
        sa.Column("import_id", sa.Integer(), nullable=True),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("member_id", sa.Integer(), nullable=True),
        sa.Column("exam_id", sa.Integer(), nullable=True),
        sa.Column("assignment_id", sa.Integer(), nullable=True),
        sa.Column("exercise_id", sa.Integer(), nullable=True),
        sa.Column("attempt_id", sa.Integer(), nullable=True),
        sa.Column("section", sa.Text(), nullable=True),
        sa.Column("sets", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("defaults", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("stated_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["assignment_id"],
            ["assignments.id"],
            name=op.f("fk_statements_assignment_id"),
            ondelete="CASCADE",
            deferrable=True,
        ),
        sa.ForeignKeyConstraint(
            ["attempt_id"],
            ["attempts.id"],
            name=op.f("fk_statements_attempt_id"),
            ondelete="CASCADE",
            deferrable=True,
        ),
        sa.ForeignKeyConstraint(
            ["cohort_id"],
            ["cohorts.id"],
            name=op.f("fk_statements_cohort_id"),
            ondelete="CASCADE",
            deferrable=True,
        ),
        sa.ForeignKeyConstraint(
            ["exam_id"], ["exams.id"], name=op.f("fk_statements_exam_id"), ondelete="CASCADE", deferrable=True
        ),
        sa.ForeignKeyConstraint(
            ["exercise_id"],
            ["exercises.id"],
            name=op.f("fk_statements_exercise_id"),
            ondelete="CASCADE",
            deferrable=True,
        ),
        sa.ForeignKeyConstraint(
            ["import_id"],
            ["imports.id"],
            name=op.f("fk_statements_import_id"),
            ondelete="CASCADE",
            deferrable=True,
        ),
        sa.ForeignKeyConstraint(
            ["member_id"],
            ["members.id"],
            name=op.f("fk_statements_member_id"),
            ondelete="CASCADE",
            deferrable=True,
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_statements")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("statements", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_statements_assignment_id"), ["assignment_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_statements_attempt_id"), ["attempt_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_statements_cohort_id"), ["cohort_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_statements_exam_id"), ["exam_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_statements_exercise_id"), ["exercise_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_statements_import_id"), ["import_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_statements_member_id"), ["member_id"], unique=False)

    op.add_column("exams", sa.Column("marked_at", sa.DateTime(), nullable=True))
    _state_added_rows()
    _state_changes(statements)
    op.drop_table("import_changes")
    op.execute(
        """UPDATE exams SET marked_at = (
            SELECT min(stated_at) FROM statements
            WHERE exam_id = exams.id AND subject = 'exam_marks' AND import_id IS NOT NULL
            GROUP BY import_id ORDER BY count(*) DESC, import_id LIMIT 1)"""
    )

    op.add_column("remembered_matches", sa.Column("import_id", sa.Integer(), nullable=True))
    # Which import a choice was made in was not stored. The first to touch that student is the likeliest.
    op.execute(
        """UPDATE remembered_matches SET import_id = coalesce(
            (SELECT min(import_id) FROM statements WHERE member_id = remembered_matches.member_id),
            (SELECT max(id) FROM imports
                WHERE cohort_id = remembered_matches.cohort_id AND state = 'done' AND kind <> 'pull'))"""
    )
    op.execute("DELETE FROM remembered_matches WHERE import_id IS NULL")
    with op.batch_alter_table("remembered_matches", schema=None) as batch_op:
        batch_op.alter_column("import_id", existing_type=sa.Integer(), nullable=False)
        batch_op.create_index(batch_op.f("ix_remembered_matches_import_id"), ["import_id"], unique=False)
        batch_op.create_foreign_key(
            batch_op.f("fk_remembered_matches_import_id"),
            "imports",
            ["import_id"],
            ["id"],
            ondelete="CASCADE",
            deferrable=True,
        )


def _state_added_rows() -> None:
    """An import states that the rows it added exist. Their columns may have been edited since."""
    for table, reference in REFERENCES.items():
        columns, ids, credits = reference, "added.id", ""
        if table == "attempts":
            columns, ids = f"{reference}, member_id", "added.id, credits.member_id"
            credits = "JOIN credits ON credits.attempt_id = added.id"
        op.execute(
            f"""INSERT INTO statements (cohort_id, import_id, subject, {columns}, sets, defaults, stated_at)
            SELECT imports.cohort_id, imports.id, '{table}', {ids}, '{{}}', '{{}}', imports.finished_at
            FROM {table} AS added JOIN imports ON imports.id = added.import_id {credits}
            WHERE imports.state = 'done'"""
        )


def _state_changes(statements: sa.Table) -> None:
    """Each logged change is a statement. What it replaced is one too, unless the log accounts for that."""
    connection = op.get_bind()
    existing = {
        reference: set(connection.scalars(sa.text(f"SELECT id FROM {table}")))
        for table, reference in REFERENCES.items()
    }
    log = sa.text(
        """SELECT cohort_id, import_id, finished_at, table_name, row_key, before, after
        FROM import_changes JOIN imports ON imports.id = import_id ORDER BY import_changes.id"""
    ).columns(finished_at=sa.DateTime, before=sa.JSON, after=sa.JSON)
    partners = sa.text("SELECT member_id FROM credits WHERE attempt_id = :attempt_id")
    latest: dict[tuple[int, str, str], object] = {}
    rows = []
    for cohort_id, import_id, stated_at, table, row_key, before, after in connection.execute(log).all():
        key = json.loads(row_key)
        key.pop("column", None)
        if "id" in key:
            key[REFERENCES[table]] = key.pop("id")
        if any(key[reference] not in ids for reference, ids in existing.items() if reference in key):
            continue
        common = dict.fromkeys([*existing, "section"]) | key
        subject = "courses" if table == "settings" else table
        common |= {"cohort_id": cohort_id, "subject": subject, "defaults": {}, "stated_at": stated_at}
        if before != latest.get((cohort_id, table, row_key)):
            rows.append(common | {"import_id": None, "sets": before})
        latest[cohort_id, table, row_key] = after
        for member_id in connection.scalars(partners, key) if table == "attempts" else [common["member_id"]]:
            rows.append(common | {"import_id": import_id, "sets": after, "member_id": member_id})
    op.bulk_insert(statements, rows)
