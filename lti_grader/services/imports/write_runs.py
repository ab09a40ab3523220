"""Writing an import's trial runs. Each import keeps its own copy, so undoing one leaves the others whole."""

from collections.abc import Mapping, Sequence

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from lti_grader.db import outbox
from lti_grader.db.tables.courses import Member
from lti_grader.db.tables.imports import Import
from lti_grader.db.tables.workspace import Run
from lti_grader.formats.submissions import Submission
from lti_grader.services.imports.write_plan import ExerciseIds
from lti_grader.services.workspace import runs


def write_runs(
    db: Session,
    record: Import,
    lines: Sequence[Submission],
    exercises: ExerciseIds,
    members: Mapping[str, tuple[int, ...]],
) -> int:
    """Returns how many were not known. Runs of an exercise that the course lacks are left out."""
    rows = [
        {
            "member_id": member,
            "exercise_id": exercise,
            "ran_at": line.submitted_at,
            "files": None if line.source is None else {line.filename: line.source},
            "error": line.error,
            "import_id": record.id,
        }
        for line in lines
        if (exercise := exercises.get((line.assignment, line.exercise)))
        for member in members.get(line.student, ())
    ]
    if not rows:
        return 0
    stored = select(Run.member_id, Run.exercise_id, Run.ran_at).join(Member)
    known = set(map(tuple, db.execute(stored.where(Member.cohort_id == record.cohort.id))))
    db.connection().execute(insert(Run), rows)
    outbox.owe(db, runs.MEASURE, record.cohort.id)
    return sum((row["member_id"], row["exercise_id"], row["ran_at"]) not in known for row in rows)
