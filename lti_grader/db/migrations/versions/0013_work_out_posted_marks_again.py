"""Work out posted marks again, so that the gradebook follows the same rules as the pages"""

from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

# A course that nobody has opened lately is over, and its grades are final.
OWE_MARKS = sa.text("""
    INSERT INTO outbox (kind, subject, priority, due_at, failures, done, total)
    SELECT 'refresh_marks', grade_columns.assignment_id, 0, :now, 0, 0, 0
    FROM grade_columns JOIN cohorts ON cohorts.id = grade_columns.cohort_id
    WHERE grade_columns.assignment_id IS NOT NULL AND cohorts.archived_at IS NULL
      AND EXISTS (SELECT 1 FROM members WHERE members.cohort_id = cohorts.id AND launched_at > :lately)
    ON CONFLICT (kind, subject) DO UPDATE SET due_at = excluded.due_at
""")


def upgrade() -> None:
    now = datetime.now(UTC).replace(tzinfo=None)
    moments = {"now": now, "lately": now - timedelta(days=60)}
    op.execute(OWE_MARKS.bindparams(*(sa.bindparam(*one, type_=sa.DateTime()) for one in moments.items())))
