"""A course that exists both in the tool and in a practice LMS, for tests of grade delivery."""

from datetime import timedelta

import pytest
from sqlalchemy import select, update

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.gradebook import Grade, GradeColumn
from lti_grader.db.tables.operations import Job
from lti_grader.demo.lms import Role
from lti_grader.jobs.runner import run_owed
from lti_grader.lti.platform import Registration
from lti_grader.services.gradebook import postings
from lti_grader.services.gradebook.delivery import status
from lti_grader.services.platforms import registrations
from tests.support.classroom import Classroom
from tests.support.web import wait_until


class GradedCourse:
    """Students, and one activity whose column is out of 10. The tool's key set must be served."""

    def __init__(self, site, lms, students=1, beside=None):
        """``beside`` is another course of the same platform."""
        self.site, self.lms = site, lms
        self.tool = beside.tool if beside else lms.add_tool(site.settings.url)
        platform_id = beside.classroom.course.platform_id if beside else self._register()
        self.course = lms.add_course()
        lineitems_url = lms.columns_url(self.course, self.tool)
        self.classroom = Classroom(site, platform_id=platform_id, lineitems_url=lineitems_url)
        self.users, self.members = [], []
        self.enrol(students)
        self.assignment = self.classroom.assignment()
        self.lms_column = lms.add_link(self.course, maximum=10).columns[0]
        self.column = self.ensure_column(self.assignment, url=lms.column_url(self.course, self.lms_column))

    def _register(self):
        details = self.lms.details(self.tool)
        deployments = (details.pop("deployment_id"),)
        with self.site.database.write() as db:
            wanted = Registration(**details, deployment_ids=deployments, family=self.lms.rules.family)
            return registrations.add(db, self.site, wanted).id

    def enrol(self, count):
        users = [self.lms.add_user(self.course, Role.STUDENT) for _ in range(count)]
        cohort_id = self.classroom.cohort.id
        members = [Member(cohort_id=cohort_id, key=u.username, user_id=u.id, name=u.name) for u in users]
        with self.site.database.write() as db:
            db.add_all(members)
        self.users += users
        self.members += members

    def ensure_column(self, assignment, label="Lab", maximum=10, url=None):
        with self.site.database.write() as db:
            cohort = db.get_one(Cohort, self.classroom.cohort.id)
            assignment = assignment and db.get_one(Assignment, assignment.id)
            return postings.ensure_column(db, cohort, assignment, label=label, maximum=maximum, url=url)

    def use_estimate_column(self, confirmed=True):
        """Switch to the continuous assessment's column, which the tool creates itself."""
        self.column = self.ensure_column(None, "Estimate")
        self.deliver()
        (self.lms_column,) = [column for column in self.course.columns.values() if not column.of_activity]
        if confirmed:
            self.change(GradeColumn, self.column.id, weight_confirmed_at=now())

    def change(self, table, row_id, **values):
        with self.site.database.write() as db:
            db.execute(update(table).filter_by(id=row_id).values(**values))

    def owe(self, *scores, **details):
        """A score for each of the first students."""
        owed = [
            postings.OwedGrade(member.id, score, **details)
            for member, score in zip(self.members, scores, strict=False)
        ]
        with self.site.database.write() as db:
            postings.owe_grades(db, db.get_one(GradeColumn, self.column.id), owed)

    def deliver(self):
        run_owed(self.site, postings.DELIVER)

    def skip_waits(self):
        """Bring every back-off to its end. A platform's pause stays."""
        with self.site.database.write() as db:
            for column in (Grade.send_at, GradeColumn.setup_at, Job.due_at):
                db.execute(
                    update(column.class_)
                    .where(column.is_not(None))
                    .values({column: now() - timedelta(seconds=1)})
                )

    def settle(self):
        """Deliver here and now, until no grade is waiting."""

        def settled():
            self.deliver()
            if not self.tally.waiting:
                return True
            return self.skip_waits()

        wait_until(settled)

    @property
    def grades(self):
        """What the LMS's gradebook shows."""
        return [self.lms_column.grade(user) for user in self.users]

    @property
    def grade_statuses(self):
        with self.site.database.read() as db:
            column = db.scalars(select(GradeColumn).filter_by(id=self.column.id)).one()
            return sorted(status.grade_statuses(db, column.cohort, column), key=lambda grade: grade.member.id)

    @property
    def tally(self):
        with self.site.database.read() as db:
            column = db.get_one(GradeColumn, self.column.id)
            return status.tally(db, column.cohort, column)


@pytest.fixture
def graded(site, tool_url, lms):
    return GradedCourse(site, lms)


@pytest.fixture
def any_graded(site, tool_url, any_lms):
    return GradedCourse(site, any_lms)


@pytest.fixture
def canvas_graded(site, tool_url, canvas):
    return GradedCourse(site, canvas)
