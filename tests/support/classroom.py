"""Rows for tests, each committed at once. What they return is detached: use its columns, or load it again."""

from itertools import count

import pytest
from sqlalchemy import select

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.courses import Cohort, Course, Member, Role
from lti_grader.db.tables.exams import Exam, ExamMark
from lti_grader.db.tables.platforms import Platform
from lti_grader.formats.hand_ins import SourceFile
from lti_grader.services import changes
from lti_grader.services.assignments.submissions import store_attempt
from lti_grader.services.courses.settings import configure

_numbers = count(1)


class Classroom:
    """A course with a teacher. Unless one is given, its platform is an address where nothing listens."""

    def __init__(self, site, *, platform_id=None, title="Programming 1", **course_columns):
        self.site = site
        if platform_id is None:
            lms = "http://127.0.0.1:9"
            urls = {f"{name}_url": f"{lms}/{name}" for name in ("auth", "token", "jwks")}
            platform_id = self.add(Platform(issuer=lms, client_id=f"client-{next(_numbers)}", **urls)).id
        course_columns.setdefault("context_id", f"context-{next(_numbers)}")
        self.course = self.add(Course(platform_id=platform_id, title=title, **course_columns))
        self.cohort = self.add(Cohort(course_id=self.course.id))
        self.teacher = self.member("teacher", role=Role.TEACHER)
        self.url = f"/courses/{self.course.id}"

    def add(self, row):
        with self.site.database.write() as db:
            db.add(row)
        return row

    def rows(self, table, **where):
        with self.site.database.read() as db:
            return db.scalars(select(table).filter_by(**where)).all()

    def member(self, key=None, **columns):
        key = key or f"student-{next(_numbers)}"
        return self.add(
            Member(**{"cohort_id": self.cohort.id, "key": key, "user_id": key, "name": key, **columns})
        )

    def assignment(self, key=None, *, exercises=({},), **columns):
        """It is open to students, with or without tests. ``exercises`` holds each exercise's columns."""
        key = key or f"lab-{next(_numbers)}"
        made = [
            Exercise(**{"key": str(index + 1), "position": index, **one})
            for index, one in enumerate(exercises)
        ]
        columns = {
            "cohort_id": self.cohort.id,
            "key": key,
            "title": key,
            "published": True,
            "opens_untested": True,
            **columns,
        }
        return self.add(Assignment(exercises=made, **columns))

    def hand_in(self, member, exercise, source="print(input())\n", *, name="main.py", **options):
        options.setdefault("submitted_at", now())
        with self.site.database.write() as db:
            members, files = [db.get_one(Member, member.id)], [SourceFile(name, source.encode(), source)]
            return store_attempt(db, db.get_one(Exercise, exercise.id), members, files, **options)

    def exam(self, key, marks, **columns):
        """``marks`` is by member."""
        exam = self.add(
            Exam(**{"cohort_id": self.cohort.id, "key": key, "title": key, "maximum": 10, **columns})
        )
        with self.site.database.write() as db:
            db.add_all(
                ExamMark(exam_id=exam.id, member_id=who.id, low=mark, high=mark)
                for who, mark in marks.items()
            )
            changes.marks_changed(db, self.cohort)
        return exam

    def configure(self, **settings):
        with self.site.database.write() as db:
            configure(db, db.get_one(Course, self.course.id), self.teacher, **settings)


@pytest.fixture
def classroom(site):
    return Classroom(site)
