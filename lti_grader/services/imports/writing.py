"""Writing an import. It all happens in the caller's one transaction."""

from collections import Counter
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.courses import Cohort
from lti_grader.db.tables.imports import Import, ImportKind, ImportNote, ImportState
from lti_grader.messages import msg
from lti_grader.services import changes
from lti_grader.services.assignments.evaluating import owe_unmarked
from lti_grader.services.imports.existing import load_existing
from lti_grader.services.imports.incoming import Incoming, Note, Work
from lti_grader.services.imports.options import ImportOptions
from lti_grader.services.imports.placing import Placement, PlacementKind, place_people, refuse_clashes
from lti_grader.services.imports.statements import Statements
from lti_grader.services.imports.write_exams import date_marks, write_exams
from lti_grader.services.imports.write_people import Members, remember_choices, write_members
from lti_grader.services.imports.write_plan import complete_plan, folder_settings, write_assignments
from lti_grader.services.imports.write_runs import write_runs
from lti_grader.services.imports.write_work import write_work

MOST_NOTES = 10_000


def write_import(
    db: Session, record: Import, incoming: Incoming, work: Sequence[Work], options: ImportOptions
) -> None:
    course = record.cohort.course
    if record.new_cohort:
        record.cohort = _past_cohort(db, course.id, record.new_cohort)
    cohort = record.cohort
    known = load_existing(db, course, cohort)
    placements = place_people(record.kind, incoming, known, options)
    refuse_clashes(incoming, placements, known)
    # An export's marks keep the time when they first came in.
    statements = Statements(db, record, incoming.plan.marked_at)

    members = write_members(db, statements, known, placements, incoming.plan)
    remember_choices(db, record, placements, members, options)
    counts = Counter[str](placement.fate.value for placement in placements)
    complete_plan(incoming.plan, work, incoming.people)
    exercises = write_assignments(db, statements, cohort, incoming.plan, members)
    exact_times = record.kind != ImportKind.ARCHIVES
    counts += write_work(db, statements, work, exercises, members, exact_times=exact_times)
    new_runs = write_runs(db, record, incoming.runs, exercises, members)
    counts += write_exams(db, statements, incoming, members)
    if known.is_past:
        # Past terms are ranked by their start, whichever order they are imported in.
        dates = [each.submitted_at for each in work] + [exam.held_at for exam in incoming.plan.exams]
        statements.state(cohort, {}, {"starts_at": min(filter(None, dates), default=None)})
    elif settings := folder_settings(incoming.plan):
        statements.state(course, settings)
    statements.save()
    date_marks(db, cohort.id)
    _write_notes(db, record, incoming, placements, members)

    changed = statements.changes + counts["attempts"] + new_runs
    # A pull with no changes is not kept, so one that states anything new must count it.
    counts["changes"] = statements.recorded if record.kind == ImportKind.PULL else changed
    record.counts, record.state, record.finished_at = dict(counts), ImportState.DONE, now()
    record.options, record.files = None, []
    if changed:
        redo_marks(db, cohort)
        changes.files_added(db, cohort.id)
        changes.class_changed(db, course.cohort)
        if record.kind != ImportKind.PULL or counts["marks"] or counts["marks_removed"]:
            changes.marks_changed(db, cohort)


def redo_marks(db: Session, cohort: Cohort) -> None:
    """Work out again the marks that imported work and sections bear on, in assignments marked here."""
    for assignment in marked_assignments(db, cohort.id):
        owe_unmarked(db, assignment)


def marked_assignments(db: Session, cohort_id: int) -> Sequence[Assignment]:
    marked = Assignment.exercises.any(Exercise.criteria.is_not(None))
    return db.scalars(select(Assignment).filter_by(cohort_id=cohort_id).where(marked)).all()


def find_past_cohort(db: Session, course_id: int, name: str) -> Cohort | None:
    """The past term of this name, ignoring case and spacing."""
    past = db.scalars(select(Cohort).filter_by(course_id=course_id).where(Cohort.archived_at.is_not(None)))
    alike = [each for each in past if each.name.casefold().split() == name.casefold().split()]
    return next((each for each in alike if each.name == name), alike[0] if alike else None)


def _past_cohort(db: Session, course_id: int, name: str) -> Cohort:
    cohort = find_past_cohort(db, course_id, name) or Cohort(
        course_id=course_id, name=name, archived_at=now()
    )
    db.add(cohort)
    db.flush()
    return cohort


def _write_notes(
    db: Session,
    record: Import,
    incoming: Incoming,
    placements: list[Placement],
    members: Members,
) -> None:
    causes = {
        PlacementKind.UNMATCHED: msg("Nobody in the class matches, so this was left out."),
        PlacementKind.UNCONFIRMED: msg(
            "This has only a name, and was not confirmed as a student, so it was left out."
        ),
        PlacementKind.AMBIGUOUS: msg(
            "It is not certain who this is, so this was left out. Import again to choose."
        ),
    }
    notes = [Note(each.person.label, causes[each.fate]) for each in placements if each.fate in causes]
    notes += [note for note in incoming.notes if note.person is None or note.person in members]
    db.add_all(
        ImportNote(
            import_id=record.id, member_id=members[person][0] if person else None, place=place, cause=cause
        )
        for place, cause, person in notes[:MOST_NOTES]
    )
