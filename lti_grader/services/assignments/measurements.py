"""Each stored file's metric record."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from lti_grader.db.outbox import Progress
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt, Credit, File
from lti_grader.db.tables.courses import Cohort
from lti_grader.languages import languages_of
from lti_grader.metrics import METRICS_VERSION, Measurement, measure_many
from lti_grader.services import changes
from lti_grader.services.site import Site

BATCH = 10_000

_UNMEASURED = File.metrics_version < METRICS_VERSION
"""Files that are new, or were measured under earlier definitions."""
# In a join, SQLite would start from the cohort's many files and not from the few that wait.
_COHORT_OF_FILE = (
    select(Assignment.cohort_id).join(Exercise).join(Attempt).where(Attempt.id == File.attempt_id)
).scalar_subquery()


def measurement_of(file: File) -> Measurement | None:
    """A file's metrics, or None while it waits to be measured."""
    if file.measurement is None or file.metrics_version != METRICS_VERSION:
        return None
    return Measurement.from_bytes(file.measurement)


def measurement_columns(measurement: Measurement) -> dict[str, bytes | int]:
    return {"measurement": measurement.to_bytes(), "metrics_version": METRICS_VERSION}


def cohorts_waiting(db: Session) -> Sequence[int]:
    """The ids of the cohorts that have files to measure."""
    return db.scalars(select(_COHORT_OF_FILE).select_from(File).where(_UNMEASURED).distinct()).all()


def _starters(db: Session, files: Sequence[Any]) -> dict[int, str]:
    exercises = db.scalars(select(Exercise).where(Exercise.id.in_({file.exercise_id for file in files})))
    return {exercise.id: exercise.starter_text for exercise in exercises}


def measure_waiting(site: Site, cohort_id: int, progress: Progress) -> None:
    """Measure what waits now, outside any transaction, and have its authors reassessed."""
    with site.database.read() as db:
        waiting = db.scalars(select(File.id).where(_UNMEASURED, _COHORT_OF_FILE.in_([cohort_id]))).all()

    def report(earlier: int, done: int, _: int) -> None:
        progress(earlier + done, len(waiting))

    for start in range(0, len(waiting), BATCH):
        ids = waiting[start : start + BATCH]
        inputs = select(File.id, File.attempt_id, Attempt.exercise_id).join(Attempt).where(File.id.in_(ids))
        with site.database.read() as db:
            files = db.execute(inputs.add_columns(File.source, File.name)).all()
            starters = _starters(db, files)
        measured = measure_many(
            [file.source.decode() for file in files],
            [starters[file.exercise_id] for file in files],
            partial(report, start),
            languages_of([(file.attempt_id, file.name) for file in files]),
        )
        with site.database.write() as db:
            # Meanwhile a file may have been erased, and its id reused, or its starter code changed.
            current = set(map(tuple, db.execute(inputs)))
            unchanged = {key for key, text in _starters(db, files).items() if text == starters[key]}
            rows = [
                {"id": file.id, **measurement_columns(one)}
                for file, one in zip(files, measured, strict=True)
                if (file.id, file.attempt_id, file.exercise_id) in current and file.exercise_id in unchanged
            ]
            if not rows:
                continue
            db.execute(update(File), rows)
            cohort = db.get_one(Cohort, cohort_id)
            authors = select(Credit.member_id).join(File, File.attempt_id == Credit.attempt_id)
            changes.students_changed(db, cohort, db.scalars(authors.where(File.id.in_(ids)).distinct()).all())
