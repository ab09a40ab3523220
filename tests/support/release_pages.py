"""Releasing estimates through the pages, with a practice LMS or with none."""

import re
from datetime import timedelta

from sqlalchemy import select, update

from lti_grader.db.base import now
from lti_grader.db.tables.courses import Course, Member
from lti_grader.db.tables.gradebook import Grade, GradeColumn
from lti_grader.db.tables.operations import Job
from lti_grader.demo.lms import Role
from lti_grader.jobs.runner import run_owed
from lti_grader.services import changes
from lti_grader.services.forecasting import refreshing
from lti_grader.services.gradebook import postings
from lti_grader.services.platforms import registrations
from tests.support.connection import registration_of, words
from tests.support.forms import form_in
from tests.support.releasing import catch_up
from tests.support.web import wait_until


def confirm_column(classroom, teacher):
    teacher.post(f"{classroom.url}/release/column")
    with classroom.site.database.write() as db:
        db.execute(update(GradeColumn).values(url="http://127.0.0.1:9/column"))
    teacher.post(f"{classroom.url}/release/weight", data={"confirmed": "y"})


def previewed_token(classroom, teacher):
    return re.search(r'name="token" value="(\w+)"', teacher.get(f"{classroom.url}/release").text)[1]


def release_estimates(classroom, teacher):
    confirm_column(classroom, teacher)
    form = {"token": previewed_token(classroom, teacher)}
    return teacher.post(f"{classroom.url}/release/publish", data=form, follow_redirects=True)


class Released:
    """A trained class in a practice LMS, driven through its pages. The tool's key set must be served."""

    def __init__(self, classroom, lms, visit, students):
        self.classroom, self.lms, self.visit, self.url = classroom, lms, visit, classroom.url
        self.site = classroom.site
        tool, self.course = lms.add_tool(self.site.settings.url), lms.add_course()
        self.users = {one.id: lms.add_user(self.course, Role.STUDENT) for one in students}
        with self.site.database.write() as db:
            course = db.get_one(Course, classroom.course.id)
            course.platform_id = registrations.add(db, self.site, registration_of(lms, tool)).id
            course.lineitems_url = lms.columns_url(self.course, tool)
            for member_id, user in self.users.items():
                db.get_one(Member, member_id).user_id = user.id
        self.teacher = visit(classroom.teacher, locale="en")
        self.teacher.post(f"{self.url}/release/column")
        self.deliver()
        (self.column,) = (
            one for one in self.course.columns.values() if one.resource_id == postings.column_key(None)
        )

    def press(self, path, button, **typed):
        """Send a form of the teacher's, and return the text of the page that it leads to."""
        response = form_in(self.teacher, self.url + path, button).send(**typed)
        return words(self.teacher.get(response.location) if response.location else response)

    def confirm_weight(self):
        return self.press("/release", "Confirm the weight", confirmed="y")

    def release(self):
        self.press("/release", "Release ")
        self.deliver()

    def withdraw(self):
        self.press("/release", "Yes, withdraw them")
        self.deliver()

    def save_settings(self, **typed):
        said = self.press("/settings", "Save the settings", **typed)
        self.catch_up()
        return said

    def catch_up(self):
        catch_up(self.classroom)
        run_owed(self.site, changes.REWRITE_COMMENTS)
        self.deliver()

    def deliver(self):
        """Send all that is owed or, if the LMS is down, try it once."""

        def done():
            self._skip_waits()
            run_owed(self.site, postings.DELIVER)
            with self.site.database.read() as db:
                grades = db.scalars(self._own(Grade).where(Grade.send_at.is_not(None))).all()
            return all(one.cause for one in grades) if self.lms.faults.error_share else not grades

        wait_until(done)

    def _own(self, table):
        columns = select(GradeColumn.id).filter_by(cohort_id=self.classroom.cohort.id)
        return select(table).where((Grade.column_id if table is Grade else table.id).in_(columns))

    def _skip_waits(self):
        """End the back-offs, and age each cell: an LMS takes one grade a second for it."""
        age = timedelta(seconds=10)
        with self.site.database.write() as db:
            for grade in db.scalars(self._own(Grade).where(Grade.send_at.is_not(None))):
                grade.send_at, grade.sent_timestamp = (
                    now(),
                    grade.sent_timestamp and grade.sent_timestamp - age,
                )
            for column in db.scalars(self._own(GradeColumn).where(GradeColumn.cause.is_not(None))):
                column.setup_at, column.check_at = column.setup_at and now(), column.check_at and now()
            db.execute(update(Job).filter_by(kind=postings.DELIVER).values(due_at=now()))
        for column in self.course.columns.values():
            for cell in column.cells.values():
                cell.modified = cell.modified and cell.modified - age

    def an_hour_passes(self):
        refreshing.refresh(self.site, 0, None)
        self.catch_up()

    def edit_in_lms(self, student, grade):
        self.lms.edit_grade(self.column, self.users[student.id], grade)

    def cell(self, student):
        return self.column.grade(self.users[student.id])

    def page(self, path):
        return words(self.teacher.get(self.url + path))

    def student_reads(self, student):
        return words(self.visit(student).get(f"{self.url}/progress"))
