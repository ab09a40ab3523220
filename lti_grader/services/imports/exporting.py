"""A cohort as a course folder, which imports to the same assessments."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lti_grader.db.outbox import Progress
from lti_grader.db.tables.assignments import Accommodation, Assignment, Exercise
from lti_grader.db.tables.attempts import Attachment, Attempt, Credit, File, Mark, Result
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.exams import Exam, ExamMark
from lti_grader.db.tables.workspace import Run
from lti_grader.formats.course_folder import CourseContents, Student
from lti_grader.formats.course_plan import (
    POLICY_KEYS,
    AssignmentPlan,
    CoursePlan,
    Dates,
    ExamPlan,
    ExercisePlan,
)
from lti_grader.formats.hand_ins import AttachedFile
from lti_grader.formats.marks import MarkInterval
from lti_grader.formats.pseudonyms import pseudonymise
from lti_grader.formats.submissions import Submission
from lti_grader.marking.policy import is_solved
from lti_grader.messages import msg
from lti_grader.services import audit
from lti_grader.services.assignments import availability
from lti_grader.services.assignments.evaluating import attached_files
from lti_grader.services.assignments.exercise_scores import homework_of
from lti_grader.services.assignments.rules import policy_of
from lti_grader.services.exams import absences
from lti_grader.services.exercises import downloading
from lti_grader.services.forecasting import models
from lti_grader.services.forecasting.cohort_records import learned_from
from lti_grader.services.imports.statements import PORTABLE_SETTINGS
from lti_grader.services.workspace import runs


def course_contents(
    db: Session,
    cohort: Cohort,
    *,
    pseudonymous: bool = False,
    with_exercises: bool = True,
    progress: Progress = lambda done, total: None,
) -> CourseContents:
    """What an export of the cohort holds.

    Its submissions are read as they are written out, so the session must stay open until then.
    """
    query = select(Member).where(learned_from(cohort.id)).order_by(Member.key)
    members = {member.id: member for member in db.scalars(query)}
    assignments = homework_of(db, cohort.id)
    exams = db.scalars(select(Exam).filter_by(cohort_id=cohort.id).order_by(Exam.id)).all()
    settings, never_open = cohort.course.settings, availability.never_open(db, cohort.id)
    plan = CoursePlan(
        title=cohort.course.title,
        time_zone=settings.time_zone,
        concepts=list(settings.concepts),
        assignments=[_assignment_plan(db, one, members, one.key not in never_open) for one in assignments],
        exams=[_exam_plan(db, exam, members) for exam in exams],
        target=settings.target,
        marked_at=_marked_at(db, cohort, exams),
        started={member.key: member.joined_at for member in members.values() if member.joined_at},
        left={member.key: member.left_at for member in members.values() if member.left_at},
        settings=settings.model_dump(mode="json", include=set(PORTABLE_SETTINGS)),
    )

    def submissions() -> Iterator[Submission]:
        for done, (assignment, planned) in enumerate(zip(assignments, plan.assignments, strict=True), 1):
            yield from _submissions(db, assignment, planned, members)
            progress(done, len(assignments))

    contents = CourseContents(
        roster=[
            Student(member.key, member.section, member.name or None, member.email, member.id_number)
            for member in members.values()
        ],
        submissions=submissions(),
        marks={exam.key: _marks(db, exam, members) for exam in exams},
        plan=plan,
        runs=_runs(db, cohort),
        exercises=downloading.folders(downloading.whole_assignments(db, cohort)) if with_exercises else {},
    )
    return pseudonymise(contents) if pseudonymous else contents


def _marked_at(db: Session, cohort: Cohort, exams: Sequence[Exam]) -> datetime | None:
    if (model := models.in_use(db, cohort.course)) is None:
        return None
    dates = (exam.marked_at for exam in exams if exam.held_at is None and exam.key in model.target)
    return max(filter(None, dates), default=None)


def _assignment_plan(
    db: Session, assignment: Assignment, members: Mapping[int, Member], opened: bool
) -> AssignmentPlan:
    query = select(Accommodation).filter_by(assignment_id=assignment.id).order_by(Accommodation.member_id)
    own = {members[row.member_id].key: row for row in db.scalars(query) if row.member_id in members}
    overrides = select(Mark.member_id, Mark.override).filter_by(assignment_id=assignment.id)
    return AssignmentPlan(
        id=assignment.key,
        title=assignment.title,
        opens_at=assignment.opens_at,
        due_at=assignment.due_at,
        exercises=[
            ExercisePlan(id=each.key, title=each.title, concepts=each.concepts, starter=each.starter)
            for each in assignment.exercises
        ],
        sections={
            row.section: Dates(opens_at=row.opens_at, due_at=row.due_at) for row in assignment.section_dates
        },
        extensions={student: row.due_at for student, row in own.items() if row.due_at},
        own_due_at={student: row.lms_due_at for student, row in own.items() if row.has_lms_due_at},
        excused=[student for student, row in own.items() if row.exempt],
        overrides={
            members[member].key: override
            for member, override in db.execute(overrides.order_by(Mark.member_id))
            if member in members and override is not None
        },
        opened=opened,
        **policy_of(assignment).model_dump(include=set(POLICY_KEYS)),
    )


def _exam_plan(db: Session, exam: Exam, members: Mapping[int, Member]) -> ExamPlan:
    return ExamPlan(
        id=exam.key,
        title=exam.title,
        minimum=exam.minimum,
        maximum=exam.maximum,
        held_at=exam.held_at,
        sections={section: datetime.fromisoformat(at) for section, at in exam.held_at_by_section.items()},
        shown=exam.shown,
        absent=sorted(members[member].key for member in absences.absent(db, exam) & members.keys()),
    )


def _marks(db: Session, exam: Exam, members: Mapping[int, Member]) -> dict[str, MarkInterval]:
    rows = db.scalars(select(ExamMark).filter_by(exam_id=exam.id))
    return {
        members[row.member_id].key: MarkInterval(row.low, row.high)
        for row in rows
        if row.member_id in members
    }


def _submissions(
    db: Session, assignment: Assignment, planned: AssignmentPlan, members: Mapping[int, Member]
) -> Iterator[Submission]:
    """Each attempt with what it earned. Late penalties and overrides are in the plan."""
    deadlines = {each.id: planned.dates_for(each.section, each.key).due_at for each in members.values()}
    for exercise in assignment.exercises:
        of_exercise = Attempt.exercise_id == exercise.id
        authors = defaultdict(list)
        files: dict[int, list[tuple[str | None, str | None]]] = defaultdict(list)
        for attempt, member in db.execute(
            select(Attempt.id, Credit.member_id).join(Credit).where(of_exercise)
        ):
            if member in members:
                authors[attempt].append(member)
        sources = select(Attempt.id, File.name, File.source).join(File).where(of_exercise).order_by(File.id)
        for attempt, filename, source in db.execute(sources):
            files[attempt].append((filename, source.decode()))
        with_attachments = set(db.scalars(select(Attempt.id).join(Attachment).where(of_exercise)))
        tested = func.coalesce(Result.test_score, Attempt.known_score)
        query = select(
            Attempt.id, Attempt.submitted_at, Attempt.known_tries, Result.error, Result.score, tested
        )
        rows = db.execute(query.outerjoin(Result).where(of_exercise).order_by(Attempt.id)).all()
        any_final = any(row.score is not None for row in rows)
        for attempt, submitted_at, tries, error, final, test_score in rows:
            score = test_score if final is None else final
            solved = is_solved(score, test_score)
            attached = attached_files(db, attempt) if attempt in with_attachments else {}
            attachments = tuple(AttachedFile(*one) for one in sorted(attached.items()))
            for member in sorted(authors[attempt]):
                for place, (name, text) in enumerate(files[attempt] or [(None, None)]):
                    yield Submission(
                        members[member].key,
                        assignment.key,
                        exercise.key or None,
                        tuple(exercise.concepts),
                        name,
                        text,
                        submitted_at,
                        deadlines[member],
                        score,
                        tries,
                        f"g{attempt}" if len(authors[attempt]) > 1 else None,
                        error,
                        attachments=() if place else attachments,
                        solved=None if solved == (score == 1) else solved,
                        provisional=True if any_final and final is None and score is not None else None,
                    )


def _runs(db: Session, cohort: Cohort) -> Iterator[Submission]:
    query = select(Member.key, Assignment.key, Exercise.key, Run.ran_at, Run.files, Run.error)
    query = (
        query.select_from(Run)
        .join(Member)
        .join(Exercise, Exercise.id == Run.exercise_id)
        .join(Assignment, Assignment.id == Exercise.assignment_id)
    )
    rows = db.execute(
        query.where(runs.of(learned_from(cohort.id)), Assignment.exam_rules.is_(None)).order_by(Run.id)
    ).yield_per(2000)
    for student, assignment, exercise, ran_at, files, error in rows:
        name, source = (next(iter(files)), runs.as_one_text(files)) if files else (None, None)
        yield Submission(student, assignment, exercise or None, (), name, source, ran_at, error=error)


def record_export(db: Session, cohort: Cohort, actor: Member | None, pseudonymous: bool) -> None:
    event = (
        msg("Exported the course with pseudonyms") if pseudonymous else msg("Exported the course with names")
    )
    audit.record(db, cohort.course_id, actor, event, term=cohort.name)
