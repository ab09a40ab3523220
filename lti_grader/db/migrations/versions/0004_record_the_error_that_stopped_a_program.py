"""Record the error that stopped a program"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


_BATCH = 500


def upgrade() -> None:
    op.add_column("results", sa.Column("error", sa.Text(), nullable=True))
    results = sa.table(
        "results",
        sa.column("attempt_id"),
        sa.column("test_score"),
        sa.column("report", sa.JSON),
        sa.column("error"),
    )
    db = op.get_bind()
    failing = db.scalars(sa.select(results.c.attempt_id).where(results.c.test_score < 1)).all()
    for start in range(0, len(failing), _BATCH):
        batch = results.c.attempt_id.in_(failing[start : start + _BATCH])
        for attempt_id, report in db.execute(
            sa.select(results.c.attempt_id, results.c.report).where(batch)
        ).all():
            problems = [case.get("problem") for case in report.get("cases", ()) if case["verdict"] == "error"]
            if error := next((one["error"] for one in problems if one and one.get("error")), None):
                db.execute(results.update().where(results.c.attempt_id == attempt_id).values(error=error))
