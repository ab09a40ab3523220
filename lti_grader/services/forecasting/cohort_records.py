"""A cohort's rows as the plain records that the assessment reads."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import groupby

from sqlalchemy import ColumnElement, case, func, select
from sqlalchemy.orm import Session

from lti_grader.assessment import records
from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Accommodation, Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt, Credit, File, Result
from lti_grader.db.tables.courses import Cohort, Member, Role
from lti_grader.db.tables.exams import Exam, ExamAbsence, ExamMark
from lti_grader.db.tables.workspace import Run
from lti_grader.metrics import METRICS_VERSION, Measurement, combine
from lti_grader.services.assignments import availability, untested
from lti_grader.services.assignments.exercise_scores import AttemptScore, exercise_scores, homework_of
from lti_grader.services.assignments.rules import dates_for, is_held
from lti_grader.services.exams import absences
from lti_grader.services.workspace import runs


def learned_from(cohort_id: int) -> ColumnElement[bool]:
    """The students to train on: the class, and those who left after an exam, whether or not they sat it."""
    exams = select(Exam.id).filter_by(cohort_id=cohort_id).correlate(None)
    sat = select(ExamMark.member_id).where(ExamMark.exam_id.in_(exams)).correlate(None)
    missed = select(ExamAbsence.member_id).where(ExamAbsence.exam_id.in_(exams)).correlate(None)
    last_exam = exams.with_only_columns(func.max(Exam.held_at)).scalar_subquery()
    stayed = Member.id.in_(sat) | Member.id.in_(missed) | (Member.left_at > last_exam)
    return (
        (Member.cohort_id == cohort_id) & (Member.role == Role.STUDENT) & (Member.left_at.is_(None) | stayed)
    )


class CohortRecords:
    """The whole class, or only some members, with what students have not been shown marked as such."""

    def __init__(
        self, db: Session, cohort: Cohort, member_ids: Collection[int] | None = None, *, leavers: bool = False
    ) -> None:
        """``leavers`` is for training: it adds those who left after an exam, and who missed each exam."""
        chosen = learned_from(cohort.id) if leavers else Member.studies_in(cohort.id)
        self._cohort = cohort
        if member_ids is not None:
            chosen &= Member.id.in_(member_ids)
        self._chosen: ColumnElement[bool] = chosen
        members = db.execute(
            select(Member.id, Member.key, Member.section, Member.joined_at).where(chosen).order_by(Member.key)
        ).all()
        self.member_ids = {member.key: member.id for member in members}
        self._keys = {member.id: member.key for member in members}
        assignments = homework_of(db, cohort.id)
        exams = db.scalars(select(Exam).filter_by(cohort_id=cohort.id).order_by(Exam.id)).all()
        self._held = {one.key for one in assignments if is_held(one)}
        self._marked_at = {exam.key: exam.marked_at for exam in exams}
        self._unshown = {exam.key for exam in exams if not exam.shown}
        exercises = {
            exercise.id: _exercise(assignment, exercise)
            for assignment in assignments
            for exercise in assignment.exercises
        }
        excused, deadlines = self._accommodations(db, assignments)
        never_open = availability.never_open(db, cohort.id)
        self.course = records.Course(
            students=[
                records.Student(
                    key, section or "", joined_at, frozenset(excused[key] | never_open), deadlines[key]
                )
                for _, key, section, joined_at in members
            ],
            exercises=list(exercises.values()),
            work=list(self._work(db, assignments, exercises)),
            exams=[self._exam(db, exam, absences.absent(db, exam) if leavers else ()) for exam in exams],
            runs=list(self._runs(db, exercises)),
            cohort=cohort_name(cohort),
            name=cohort.name or (f"{cohort.archived_at:%Y-%m-%d}" if cohort.archived_at else ""),
        )

    def as_shown(self, target: Collection[str]) -> records.Course:
        """The records without the marks that students have not seen.

        The target's stay, since they are not evidence.
        """
        course, hidden = self.course, self._unshown - set(target)
        return replace(
            course,
            exercises=[exercise for exercise in course.exercises if exercise.assignment not in self._held],
            work=[work for work in course.work if work.assignment not in self._held],
            runs=[run for run in course.runs if run.assignment not in self._held],
            exams=[
                replace(exam, marks={}, absent=frozenset()) if exam.name in hidden else exam
                for exam in course.exams
            ],
        )

    def aim_at(self, db: Session, target: Collection[str], scale: tuple[float, float]) -> None:
        """Put the target on the estimates' scale. With no date, it was sat by the time its marks came in."""
        exams, dates = [], list[datetime]()
        for exam in self.course.exams:
            if exam.name in target:
                held_at = exam.held_at or self._marked_at[exam.name]
                exam = _rescaled(replace(exam, held_at=held_at), scale)
                dates += filter(None, [held_at, *exam.section_dates.values()])
            exams.append(exam)
        # Undated work may be imported long after the exam. Only its deadline can show that it is later.
        sat_by = min(dates, default=now())
        later = {one.assignment for one in self.course.exercises if (one.window.due_at or sat_by) > sat_by}
        work = [
            one._replace(existed_by=min(one.existed_by, sat_by))
            if one.existed_by and one.assignment not in later
            else one
            for one in self.course.work
        ]
        self.course = replace(self.course, exams=exams, work=work)

    def date_other_exams(self, target: Collection[str]) -> None:
        """Take each undated exam as sat when its marks came in, and no later than the target.

        It corrects a new class's level by the work before it, so a later upload moves no classmate.
        """
        aimed = [exam for exam in self.course.exams if exam.name in target]
        latest = [date for exam in aimed for date in (exam.held_at, *exam.section_dates.values()) if date]
        exams = [
            replace(exam, held_at=min([marked_at, *latest]))
            if not exam.is_dated and (marked_at := self._marked_at[exam.name])
            else exam
            for exam in self.course.exams
        ]
        self.course = replace(self.course, exams=exams)

    def _accommodations(
        self, db: Session, assignments: Sequence[Assignment]
    ) -> tuple[dict[str, set[str]], dict[str, dict[str, datetime | None]]]:
        """What each student is excused from, and their own deadlines."""
        excused: dict[str, set[str]] = defaultdict(set)
        deadlines: dict[str, dict[str, datetime | None]] = defaultdict(dict)
        by_id = {one.id: one for one in assignments}
        query = select(Member.key, Member.section, Accommodation).join(Accommodation)
        for student, section, own in db.execute(
            query.where(self._chosen, Accommodation.assignment_id.in_(by_id))
        ):
            assignment = by_id[own.assignment_id]
            if own.exempt:
                excused[student].add(assignment.key)
            due_at = dates_for(assignment, section, own).due_at
            if due_at != dates_for(assignment, section, None).due_at:
                deadlines[student][assignment.key] = due_at
        return excused, deadlines

    def _teams(self, db: Session) -> dict[int, list[str]]:
        """The students of each attempt that credits several."""
        own = select(Credit.attempt_id).join(Member).where(self._chosen)
        shared = select(Credit.attempt_id).where(Credit.attempt_id.in_(own)).group_by(Credit.attempt_id)
        query = select(Credit.attempt_id, Member.key).join(Member).order_by(Member.key)
        teams = defaultdict(list)
        for attempt_id, key in db.execute(
            query.where(Credit.attempt_id.in_(shared.having(func.count() > 1)))
        ):
            teams[attempt_id].append(key)
        return teams

    def _work(
        self, db: Session, assignments: Sequence[Assignment], exercises: dict[int, records.Exercise]
    ) -> Iterator[records.Work]:
        teams, waiting = self._teams(db), set(db.scalars(untested.attempts(self._cohort.id)))
        set_at = {one.key: one.created_at for one in assignments}
        scores: dict[tuple[int, int | None], AttemptScore] = {}
        for member_id, exercise_id, attempts in exercise_scores(db, assignments, self._chosen):
            scores |= {(member_id, one.attempt_id): one for one in attempts}
            if attempts[0].attempt_id is None and member_id in self._keys:
                marked = exercises[exercise_id]
                due_at = marked.window.due_at
                yield records.Work(
                    self._keys[member_id],
                    marked.assignment,
                    marked.name,
                    score=attempts[0].score,
                    solved=attempts[0].solved,
                    existed_by=due_at if due_at and due_at < now() else set_at[marked.assignment],
                )
        rows = db.connection().execute(
            select(
                Credit.member_id, Credit.attempt_id, Attempt.exercise_id, Attempt.submitted_at, Result.error
            )
            .add_columns(Attempt.known_tries, File.metrics_version, File.measurement)
            .add_columns(case((Attempt.submitted_at.is_(None), Attempt.received_at)))
            .select_from(Credit)
            .join(Attempt)
            .outerjoin(Result)
            .outerjoin(File)
            .where(Credit.member_id.in_(select(Member.id).where(self._chosen)))
            .order_by(Credit.member_id, Credit.attempt_id, File.id)
            .execution_options(yield_per=5000)
        )
        for (member_id, attempt_id), group in groupby(rows, key=lambda row: row[:2]):
            files = list(group)
            _, _, exercise_id, submitted_at, error, tries, version, _, received_at = files[0]
            measured = [Measurement.from_bytes(file[7]) for file in files if file[6] == METRICS_VERSION]
            student, exercise = self._keys.get(member_id), exercises.get(exercise_id)
            # What is not measured or tested yet, or came in during this read, has a reassessment coming.
            unready = attempt_id in waiting or (version is not None and len(measured) < len(files))
            scored = scores.get((member_id, attempt_id))
            if student is None or exercise is None or scored is None or unready:
                continue
            yield records.Work(
                student,
                exercise.assignment,
                exercise.name,
                submitted_at,
                scored.score,
                tries,
                combine(measured) if measured else None,
                tuple(partner for partner in teams.get(attempt_id, ()) if partner != student),
                existed_by=received_at and min(received_at, exercise.window.due_at or received_at),
                counts=scored.counts,
                solved=scored.solved,
                error=error,
            )

    def _runs(self, db: Session, exercises: dict[int, records.Exercise]) -> Iterator[records.Run]:
        current = case((Run.metrics_version == METRICS_VERSION, Run.measurement))
        query = select(Run.member_id, Run.exercise_id, Run.ran_at, Run.error, current)
        query = query.where(runs.of(self._chosen)).order_by(Run.id).execution_options(yield_per=5000)
        for member_id, exercise_id, ran_at, error, measured in db.connection().execute(query):
            if (student := self._keys.get(member_id)) and (exercise := exercises.get(exercise_id)):
                code = Measurement.from_bytes(measured) if measured else None
                yield records.Run(student, exercise.assignment, exercise.name, ran_at, code, error)

    def _exam(self, db: Session, exam: Exam, absent: Collection[int]) -> records.Exam:
        query = select(Member.key, ExamMark.low, ExamMark.high).join(Member).order_by(Member.key)
        marks = db.execute(query.where(ExamMark.exam_id == exam.id, self._chosen))
        return records.Exam(
            exam.key,
            {key: records.Interval(low, high) for key, low, high in marks},
            (exam.minimum, exam.maximum),
            exam.held_at,
            {section: datetime.fromisoformat(date) for section, date in exam.held_at_by_section.items()},
            frozenset(self._keys[one] for one in absent if one in self._keys),
        )


def cohort_name(cohort: Cohort) -> str:
    return f"cohort {cohort.id}"


def _exercise(assignment: Assignment, exercise: Exercise) -> records.Exercise:
    return records.Exercise(
        assignment.key,
        exercise.key,
        tuple(exercise.concepts),
        records.Window(assignment.opens_at, assignment.due_at),
        {
            dates.section: records.Window(
                dates.opens_at or assignment.opens_at, dates.due_at or assignment.due_at
            )
            for dates in assignment.section_dates
        },
    )


def _rescaled(exam: records.Exam, scale: tuple[float, float]) -> records.Exam:
    if exam.scale is None or exam.scale == scale:
        return exam
    bottom = exam.scale[0]
    factor = (scale[1] - scale[0]) / (exam.scale[1] - bottom)
    marks = {
        student: records.Interval(*(scale[0] + (end - bottom) * factor for end in mark))
        for student, mark in exam.marks.items()
    }
    return replace(exam, marks=marks, scale=scale)
