"""Writing an import. It all happens in the caller's one transaction."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.database import lock
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.exams import Exam, ExamMark
from lti_grader.db.tables.imports import Import, ImportKind, ImportNote, ImportState, RememberedMatch
from lti_grader.formats.people import Person
from lti_grader.messages import msg
from lti_grader.services import changes
from lti_grader.services.importing.incoming import Incoming, Note, Work
from lti_grader.services.importing.journal import Journal
from lti_grader.services.importing.known import Known, load_known
from lti_grader.services.importing.options import Options
from lti_grader.services.importing.placing import Fate, Placement, place_people
from lti_grader.services.importing.write_plan import complete_plan, folder_settings, write_assignments
from lti_grader.services.importing.write_work import write_work
from lti_grader.services.marking.attempts import owe_unmarked

MOST_NOTES = 10_000

Members = dict[str, tuple[int, ...]]


def write_import(
    db: Session, record: Import, incoming: Incoming, work: Sequence[Work], options: Options
) -> None:
    course = record.cohort.course
    lock(db, course)  # Two imports at once would each find the other's rows missing.
    if record.new_cohort:
        record.cohort = _past_cohort(db, course.id, record.new_cohort)
    cohort = record.cohort
    known = load_known(db, course, cohort)
    placements = place_people(record.kind, incoming, known, options)
    journal = Journal(db, record)

    members = _write_members(db, journal, known, placements, incoming)
    _remember(db, cohort, placements, members, options)
    counts = Counter[str](placement.fate.value for placement in placements)
    complete_plan(incoming.plan, work, incoming.people)
    exercises = write_assignments(db, journal, cohort, incoming.plan, members)
    exact_times = record.kind != ImportKind.ARCHIVES
    counts += write_work(db, journal, work, exercises, members, exact_times=exact_times)
    counts += _write_exams(db, journal, incoming, members)
    if not known.is_past and (settings := folder_settings(incoming.plan)):
        journal.configure(cohort, **settings)
    journal.save()
    _write_notes(db, record, incoming, placements, members)

    counts["changes"] = len(journal.changes) + journal.added + counts["attempts"]
    record.counts, record.state = dict(counts), ImportState.DONE
    # This ends the evidence for an undated exam, so an export's marks keep the time when they first came in.
    record.finished_at = incoming.plan.marked_at or now()
    record.options, record.files = None, []
    if known.is_past and cohort.starts_at is None:
        # Past terms are ranked by their start, whichever order they are imported in.
        dates = [each.submitted_at for each in work] + [exam.held_at for exam in incoming.plan.exams]
        cohort.starts_at = min(filter(None, dates), default=None)
    if counts["changes"]:
        redo_marks(db, cohort)
        changes.files_added(db, cohort.id)
        changes.class_changed(db, course.cohort)
        if record.kind != ImportKind.PULL or counts["marks"] or counts["marks_removed"]:
            changes.marks_changed(db, cohort)


def redo_marks(db: Session, cohort: Cohort) -> None:
    """Where this term's assignments are marked here, imported work and sections bear on real marks."""
    if cohort.archived_at is None:
        for assignment in marked_assignments(db, cohort.id):
            owe_unmarked(db, assignment)


def marked_assignments(db: Session, cohort_id: int) -> Sequence[Assignment]:
    marked = Assignment.exercises.any(Exercise.criteria.is_not(None))
    return db.scalars(select(Assignment).filter_by(cohort_id=cohort_id).where(marked)).all()


def find_past_cohort(db: Session, course_id: int, name: str) -> Cohort | None:
    return db.scalar(
        select(Cohort).filter_by(course_id=course_id, name=name).where(Cohort.archived_at.is_not(None))
    )


def _past_cohort(db: Session, course_id: int, name: str) -> Cohort:
    cohort = find_past_cohort(db, course_id, name) or Cohort(
        course_id=course_id, name=name, archived_at=now()
    )
    db.add(cohort)
    db.flush()
    return cohort


def _write_members(
    db: Session, journal: Journal, known: Known, placements: list[Placement], incoming: Incoming
) -> Members:
    record = journal.record
    taken = set(db.scalars(select(Member.key).filter_by(cohort_id=record.cohort_id)))
    added = {}
    for key, person, match, fate in placements:
        joined_at = incoming.plan.started.get(key)
        if fate is Fate.NEW:
            # A folder's ids are kept, since they decide the folds.
            member_key = person.login if record.kind == ImportKind.COURSE else key[:12]
            while member_key in taken:
                member_key += "+"
            taken.add(member_key)
            added[key] = Member(
                cohort_id=record.cohort_id,
                key=member_key,
                joined_at=joined_at,
                left_at=incoming.plan.left.get(key),
                **_details(person),
            )
            if record.kind != ImportKind.COURSE and not person.name and not person.number:
                added[key].name = person.label
        elif len(match.students) == 1:
            member = known.members[match.students[0]]
            if member.user_id is None and not person.namesake_at:
                _fill_in(journal, member, person)
            if record.kind in (ImportKind.SECTIONS, ImportKind.COURSE):
                journal.update(member, section=person.section, joined_at=joined_at)
            elif not member.section:
                journal.update(member, section=person.section)
    for member in added.values():
        journal.add(member)
    db.flush()
    matched = {
        placement.key: placement.match.students for placement in placements if placement.match.students
    }
    return matched | {key: (member.id,) for key, member in added.items()}


def _details(person: Person) -> dict[str, str]:
    details = {
        "name": person.name,
        "email": person.email,
        "id_number": person.number,
        "lms_id": person.lms_id,
        "section": person.section,
    }
    return {column: value for column, value in details.items() if value}


def _fill_in(journal: Journal, member: Member, person: Person) -> None:
    """An archive gives only a name, or one run together. The gradebook that follows gives the rest."""
    details = {column: value for column, value in _details(person).items() if not getattr(member, column)}
    if " " in person.name and " " not in member.name:
        details["name"] = person.name
    journal.update(member, **details)


def _remember(
    db: Session, cohort: Cohort, placements: list[Placement], members: Members, options: Options
) -> None:
    """New students are remembered too, so that the same file finds them again whatever it calls them."""
    keys = [each.key for each in placements if each.key in options.choices or each.fate is Fate.NEW]
    db.execute(delete(RememberedMatch).filter_by(cohort_id=cohort.id).where(RememberedMatch.person.in_(keys)))
    db.add_all(
        RememberedMatch(cohort_id=cohort.id, person=key, member_id=member)
        for key in keys
        for member in members.get(key, (None,))
    )


def _write_exams(db: Session, journal: Journal, incoming: Incoming, members: Members) -> Counter[str]:
    cohort_id = journal.record.cohort_id
    counts: Counter[str] = Counter()
    for planned in incoming.plan.exams:
        values = planned.model_dump(include={"minimum", "maximum", "held_at", "shown"})
        values["held_at_by_section"] = {
            name: at.astimezone(UTC).isoformat() for name, at in planned.sections.items()
        }
        exam = db.scalar(select(Exam).filter_by(cohort_id=cohort_id, key=planned.id))
        if exam is None:
            exam = Exam(
                cohort_id=cohort_id,
                key=planned.id,
                title=planned.title or planned.id,
                **values,
            )
            journal.add(exam)
            db.flush()
        else:
            journal.update(exam, **values)
        stored = {mark.member_id: mark for mark in db.scalars(select(ExamMark).filter_by(exam_id=exam.id))}
        # Where the teacher gave two rows to one student, a mark outweighs an absence.
        rows = sorted(incoming.marks.get(planned.id, {}).items(), key=lambda row: row[1] is not None)
        for member, mark in {member: mark for key, mark in rows for member in members.get(key, ())}.items():
            ends = {"low": mark.low, "high": mark.high} if mark else None
            if journal.put(ExamMark, {"exam_id": exam.id, "member_id": member}, stored.get(member), ends):
                counts["marks" if mark else "marks_removed"] += 1
            elif mark:
                counts["marks_known"] += 1
    return counts


def _write_notes(
    db: Session,
    record: Import,
    incoming: Incoming,
    placements: list[Placement],
    members: Mapping[str, tuple[int, ...]],
) -> None:
    causes = {
        Fate.UNMATCHED: msg("Nobody in the class matches, so this was left out."),
        Fate.AMBIGUOUS: msg("It is not certain who this is, so this was left out. Import again to choose."),
    }
    notes = [Note(each.person.label, causes[each.fate]) for each in placements if each.fate in causes]
    notes += [note for note in incoming.notes if note.person is None or note.person in members]
    db.add_all(
        ImportNote(
            import_id=record.id, member_id=members[person][0] if person else None, place=place, cause=cause
        )
        for place, cause, person in notes[:MOST_NOTES]
    )
