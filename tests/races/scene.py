"""A small course in the practice LMS for writers to race in, and what must hold in it afterwards."""

from datetime import timedelta
from functools import cached_property

from sqlalchemy import delete, select

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment, Exercise, GroupMembership
from lti_grader.db.tables.attempts import Attempt, Mark
from lti_grader.db.tables.courses import Cohort, Member, Role
from lti_grader.db.tables.gradebook import Delivery, Grade, GradeColumn
from lti_grader.db.tables.operations import Job
from lti_grader.demo.lms.records import Cell
from lti_grader.jobs.registry import all_tasks
from lti_grader.jobs.runner import run_owed
from lti_grader.marking.criteria import Criteria, Weights
from lti_grader.services import changes
from lti_grader.services.assignments import availability
from lti_grader.services.assignments.grading import marks_of
from lti_grader.services.gradebook import postings
from lti_grader.services.imports import api_connections
from tests.support.classroom import Classroom
from tests.support.connection import Connection
from tests.support.exams import ExamRoom
from tests.support.releasing import catch_up
from tests.support.term import Term
from tests.support.uploads import Importer, zip_of

REFERENCE = "def double(number):\n    return number * 2\n"
# Marked by structure and by hand, so that no program has to run.
CRITERIA = Criteria(references=[REFERENCE], weights=Weights(tests=0, structure=1))
BY_HAND = CRITERIA.model_copy(update={"weights": Weights(tests=0, structure=1, manual=1)})


class Scene:
    """Ada, Bo and Cy, and their teacher. Each assignment is made when a writer first asks for it."""

    def __init__(self, site, lms, visit):
        self.site, self.visit, self.connection = site, visit, Connection(site, lms)
        self.users = [self.connection.student, self.connection.enrol(), self.connection.enrol()]
        self.connection.launch(self.connection.teacher)
        self.connection.sync_roster()
        self.room = self.connection.classroom()
        self.url = self.room.url
        self.ada, self.bo, self.cy = map(self.connection.member, self.users)
        self.receipts = []
        """The attempts that were acknowledged, each with its author."""

    def teacher(self):
        return self.visit(self.room.teacher)

    def run(self, *kinds):
        run_owed(self.site, *kinds)

    @cached_property
    def lab(self):
        """The exercise behind the LMS's activity. It is past due, and nobody has handed it in."""
        with self.site.database.write() as db:
            query = select(Assignment).filter_by(cohort_id=self.room.cohort.id).order_by(Assignment.id)
            assignment = db.scalars(query).first()
            assignment.due_at = now() - timedelta(hours=1)
            (exercise,) = assignment.exercises
            exercise.criteria = CRITERIA.model_dump(mode="json")
            for student in (self.ada, self.bo, self.cy):
                availability.record_launch(db, assignment, student)
        return exercise

    @cached_property
    def untested(self):
        """An exercise that collects work, and has no criteria yet."""
        return self.room.assignment(exercises=[{"criteria": None}]).exercises[0]

    @cached_property
    def paired(self):
        """An exercise that Ada and Bo do together, and that is marked partly by hand."""
        exercises = [{"criteria": BY_HAND.model_dump(mode="json")}]
        assignment = self.room.assignment(exercises=exercises, policy={"group_size": 3})
        for student in (self.ada, self.bo):
            self.room.add(GroupMembership(assignment_id=assignment.id, member_id=student.id, code="PAIR42"))
        return assignment.exercises[0]

    @cached_property
    def exam(self):
        """An exam that a fourth student is sitting, with a draft saved."""
        exam = ExamRoom(self.room, self.visit, name="Di")
        exam.start()
        exam.save()
        return exam

    @cached_property
    def imported(self):
        """An import of Bo's work, and the exercise that it made."""
        archive = zip_of({f"{self.bo.name}_12_assignsubmission_file/b.py": "b = 1\n"})
        record = Importer(self.room, self.teacher()).archives({"CS1-Old lab-41.zip": archive})
        (exercise,) = self.room.rows(Exercise, import_id=record.id)
        with self.site.database.write() as db:
            db.get_one(Assignment, exercise.assignment_id).published = True
        return record, exercise

    @cached_property
    def old_import(self):
        """An import of work into a term that ended two years ago."""
        archive = zip_of({"Ed Old_12_assignsubmission_file/e.py": "e = 1\n"})
        record = Importer(self.room, self.teacher()).archives({"CS1-Old lab-41.zip": archive}, "Long ago")
        with self.site.database.write() as db:
            db.get_one(Cohort, record.cohort_id).archived_at = now() - timedelta(days=730)
        return record

    @cached_property
    def pulled(self):
        """The LMS has a lab of its own with Ada's work, and an exam. A pull of both is due."""
        lms, course = self.connection.lms, self.connection.course
        self.site.settings.allow_lms_api = True
        lab, quiz = (lms.add_column(course, None, title, 10) for title in ("Own lab", "Own quiz"))
        lab.takes_files = True
        lms.hand_in(lab, self.users[0], {"a.py": b"a = 1\n"}, now())
        quiz.cells[self.users[0].id] = Cell(7, modified=now())
        api_connections.connect(self.site, self.room.cohort.id, lms.api_token, None)
        with self.site.database.write() as db:
            cohort = db.get_one(Cohort, self.room.cohort.id)
            items = api_connections.connection_of(db, cohort).items
            uses = {key: "homework" if item["takes_files"] else "exam" for key, item in items.items()}
            api_connections.choose(db, cohort, uses, 6, None)
        return uses

    def other_course(self, **columns):
        """Another of the teacher's courses, with an assignment."""
        ours = {name: getattr(self.room.course, name) for name in ("platform_id", "deployment_id")}
        other = Classroom(self.site, **ours, **columns)
        other.teacher = other.member(user_id=self.room.teacher.user_id, role=Role.TEACHER)
        other.assignment(exercises=[{"criteria": CRITERIA.model_dump(mode="json")}])
        return other

    @cached_property
    def estimated(self):
        """Last year's class has taught a model, and this one's estimates wait to be released."""
        self.room.configure(model_kind="index")
        last_year = self.room.add(Cohort(course_id=self.room.course.id, name="Last year", archived_at=now()))
        Term(self.room, size=16, cohort=last_year, weeks=4).exam()
        Term(self.room, size=3, students=[self.ada, self.bo, self.cy], seed=1, weeks=4)
        catch_up(self.room)
        teacher = self.teacher()
        teacher.post(f"{self.url}/release/column")
        self.run(postings.DELIVER)
        teacher.post(f"{self.url}/release/weight", data={"confirmed": "y"})
        return last_year

    def check(self):
        """Let the workers finish, and assert that nothing is lost, ownerless, unmarked or out of step."""
        self.run(*all_tasks().keys() - {changes.TRAIN})
        with self.site.database.write() as db:
            assert [(job.kind, str(job.cause)) for job in db.scalars(select(Job)) if job.failed] == []
            db.execute(delete(Job))
            for attempt_id, author in self.receipts:
                if student := db.get(Member, author.id):
                    attempt = db.get(Attempt, attempt_id)
                    assert attempt, "an acknowledged upload was lost"
                    assert student in attempt.members
            in_course = select(Assignment).join(Cohort).where(Cohort.course_id == self.room.course.id)
            for assignment in db.scalars(in_course).all():
                _check_attempts(db, assignment)
                _check_marks(db, assignment)


def _check_attempts(db, assignment):
    for attempt in db.scalars(select(Attempt).join(Exercise).where(Exercise.assignment == assignment)):
        assert attempt.members, "an attempt has no owner"
        assert {member.cohort_id for member in attempt.members} == {assignment.cohort_id}
        assert attempt.result or attempt.exercise.criteria is None, "an attempt was never marked"
        assert all(file.metrics_version for file in attempt.files), "a file was never measured"


def _check_marks(db, assignment):
    def scored(pairs):
        return {member_id: round(score, 4) for member_id, score in pairs if score is not None}

    right = scored((member_id, mark.score) for member_id, mark in marks_of(db, assignment).items())
    assert (
        scored(db.execute(select(Mark.member_id, Mark.score).filter_by(assignment_id=assignment.id))) == right
    )
    column = db.scalar(select(GradeColumn).filter_by(assignment_id=assignment.id))
    if column and not (assignment.cohort.archived_at or assignment.is_exam):
        grades = db.scalars(select(Grade).filter_by(column_id=column.id)).all()
        assert scored((one.member_id, one.score and one.score / one.maximum) for one in grades) == right
        assert Delivery.FAILED not in {grade.state for grade in grades}
