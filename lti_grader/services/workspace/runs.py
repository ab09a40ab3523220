"""The history of students' runs, which the model and "What to reteach" read."""

from collections.abc import Mapping, Sequence

from sqlalchemy import ColumnElement, bindparam, func, select, update
from sqlalchemy.orm import Session

from lti_grader.db import outbox
from lti_grader.db.outbox import Progress
from lti_grader.db.tables.assignments import Exercise
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.workspace import Run, TrialRequest
from lti_grader.languages import PYTHON, is_source_name, language_of_files
from lti_grader.marking.results import Problem
from lti_grader.metrics import METRICS_VERSION, measure
from lti_grader.services import changes
from lti_grader.services.site import Site

MEASURE = "measure_runs"
MAX_KEPT_CHARACTERS = 20_000
"""A longer program's run is kept without its code."""

_MEASURE_AFTER_SECONDS = 5
_BATCH = 1000
_runs = Run.__table__.alias()
_UNMEASURED = Run.metrics_version < METRICS_VERSION
# In a join, SQLite would start from the cohort's many runs and not from the few that wait.
_COHORT_OF_RUN = select(Member.cohort_id).where(Member.id == Run.member_id).scalar_subquery()


def record(db: Session, asked: TrialRequest, files: Mapping[str, str], problems: Sequence[Problem]) -> int:
    """Keep a run, or how it went on once it had more input. Returns its id."""
    cohort_id = asked.exercise.assignment.cohort_id
    run = db.get(Run, asked.run_id) if asked.run_id else None
    if run is None:
        sources = {name: text for name, text in files.items() if is_source_name(name)}
        fits = sum(map(len, sources.values())) <= MAX_KEPT_CHARACTERS
        run = Run(member_id=asked.member_id, exercise_id=asked.exercise_id, ran_at=asked.requested_at)
        run.files = sources if fits else None
        db.add(run)
        outbox.owe(db, MEASURE, cohort_id, after=_MEASURE_AFTER_SECONDS)
    if stopped_by := next((problem for problem in problems if problem.error), None):
        run.error, run.explanation = stopped_by.error, stopped_by.message
        outbox.owe(db, changes.TALLY, cohort_id, after=changes.TALLY_SECONDS)
    db.flush()
    return run.id


def as_one_text(files: Mapping[str, str]) -> str:
    """A run's program, as a course folder holds it."""
    return "\n".join(files.values())


def of(members: ColumnElement[bool]) -> ColumnElement[bool]:
    """Chooses these members' runs, and of one that several imports state, the first copy."""
    own = select(func.min(_runs.c.id)).where(
        _runs.c.member_id.in_(select(Member.id).where(members).correlate(None))
    )
    return Run.id.in_(own.group_by(_runs.c.member_id, _runs.c.exercise_id, _runs.c.ran_at))


def cohorts_waiting(db: Session) -> Sequence[int]:
    """The ids of the cohorts that have runs to measure."""
    return db.scalars(select(_COHORT_OF_RUN).select_from(Run).where(_UNMEASURED).distinct()).all()


def measure_some(site: Site, cohort_id: int, _: Progress) -> None:
    """Measure a batch of the cohort's runs that have no current measurement, and queue again for the rest."""
    query = select(Run.id, Run.files, Run.exercise_id, Run.import_id)
    query = query.where(_UNMEASURED, _COHORT_OF_RUN.in_([cohort_id]))
    with site.database.read() as db:
        rows = db.execute(query.limit(_BATCH)).all()
        starters = {id: db.get_one(Exercise, id).starter_text for id in {row.exercise_id for row in rows}}
    if not rows:
        return
    measured = [{"run": id, "measurement": _measurement(files, starters[key])} for id, files, key, _ in rows]
    with site.database.write(shared=True) as db:
        stored = update(Run).where(Run.id == bindparam("run")).values(metrics_version=METRICS_VERSION)
        db.connection().execute(stored, measured)
        if len(rows) == _BATCH:
            outbox.owe(db, MEASURE, cohort_id)
        if any(row.import_id for row in rows) and (cohort := db.get(Cohort, cohort_id)):
            # These led up to work that has been assessed, or learned from, without their code.
            changes.class_changed(db, cohort.course.cohort)
            changes.marks_changed(db, cohort, after=_MEASURE_AFTER_SECONDS)


def _measurement(files: Mapping[str, str] | None, starter: str) -> bytes | None:
    if not files:
        return None
    return measure(as_one_text(files), starter, language_of_files(files) or PYTHON).to_bytes()
