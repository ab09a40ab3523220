"""A cohort as a course folder, which imports to the same assessments."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from lti_grader.db.outbox import Progress
from lti_grader.db.tables.assignments import Accommodation, Assignment, Exercise
from lti_grader.db.tables.attempts import Attachment, Attempt, Credit, File
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.exams import Exam, ExamMark
from lti_grader.db.tables.workspace import Run
from lti_grader.formats.course_folder import CourseContents, Student
from lti_grader.formats.course_plan import AssignmentPlan, CoursePlan, Dates, ExamPlan, ExercisePlan
from lti_grader.formats.hand_ins import AttachedFile
from lti_grader.formats.marks import MarkInterval
from lti_grader.formats.pseudonyms import pseudonymise
from lti_grader.formats.submissions import Submission
from lti_grader.messages import msg
from lti_grader.services import audit
from lti_grader.services.assignments.evaluating import attached_files
from lti_grader.services.assignments.exercise_scores import exercise_scores, homework_of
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
    settings = cohort.course.settings
    plan = CoursePlan(
        title=cohort.course.title,
        time_zone=settings.time_zone,
        concepts=list(settings.concepts),
        assignments=[_assignment_plan(db, assignment, members) for assignment in assignments],
        exams=[_exam_plan(db, exam, members) for exam in exams],
        target=settings.target,
        marked_at=_marked_at(db, cohort, exams),
        started={member.key: member.joined_at for member in members.values() if member.joined_at},
        left={member.key: member.left_at for member in members.values() if member.left_at},
        settings=settings.model_dump(mode="json", include=set(PORTABLE_SETTINGS)),
    )

    def submissions() -> Iterator[Submission]:
        scores = {
            (one.member_id, attempt.attempt_id): attempt.score
            for one in exercise_scores(db, assignments, learned_from(cohort.id))
            for attempt in one.attempts
        }
        for done, (assignment, planned) in enumerate(zip(assignments, plan.assignments, strict=True), 1):
            yield from _submissions(db, assignment, planned, members, scores)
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


def _assignment_plan(db: Session, assignment: Assignment, members: Mapping[int, Member]) -> AssignmentPlan:
    query = select(Accommodation).filter_by(assignment_id=assignment.id).order_by(Accommodation.member_id)
    own = {members[row.member_id].key: row for row in db.scalars(query) if row.member_id in members}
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
        counted=policy_of(assignment).counted,
        excused=[student for student, row in own.items() if row.exempt],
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
    db: Session,
    assignment: Assignment,
    planned: AssignmentPlan,
    members: Mapping[int, Member],
    scores: Mapping[tuple[int, int | None], float | None],
) -> Iterator[Submission]:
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
        attempts = select(Attempt.id, Attempt.submitted_at, Attempt.known_tries)
        for attempt, submitted_at, tries in db.execute(
            attempts.where(of_exercise).order_by(Attempt.id)
        ).all():
            earned = {member: scores.get((member, attempt)) for member in sorted(authors[attempt])}
            # A group's lines have one score, so partners whom an override sets apart stand alone.
            is_shared = len(earned) > 1 and len(set(earned.values())) == 1
            attached = attached_files(db, attempt) if attempt in with_attachments else {}
            attachments = tuple(AttachedFile(*one) for one in sorted(attached.items()))
            for member, score in earned.items():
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
                        f"g{attempt}" if is_shared else None,
                        attachments=() if place else attachments,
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
