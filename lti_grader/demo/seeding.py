"""Filling the demo's course through the import services."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import select

from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.courses import Cohort
from lti_grader.db.tables.imports import ImportKind
from lti_grader.demo.marking_team import share_latest_lab
from lti_grader.demo.sample.exam import add_midterm
from lti_grader.demo.sample.labs import Lab
from lti_grader.demo.script import Script
from lti_grader.demo.stage import RunningDemo
from lti_grader.formats.course_folder import CourseContents
from lti_grader.services.assignments import evaluating
from lti_grader.services.imports import drafts
from lti_grader.services.imports.from_folder import incoming_course
from lti_grader.services.imports.incoming import Work
from lti_grader.services.imports.options import ImportOptions
from lti_grader.services.imports.write_plan import complete_plan
from lti_grader.services.launching import resource_links

PAST_TERM = "Last year (generated)"


class TermContents:
    """One term's contents, read once so that they can go in piece by piece."""

    def __init__(self, stage: RunningDemo, contents: CourseContents, name: str | None = None) -> None:
        self._stage, self._name = stage, name
        self._incoming = incoming_course(contents)
        self.work = self._incoming.read_work(lambda done, total: None)
        complete_plan(self._incoming.plan, self.work, self._incoming.people)

    def student_of(self, work: Work) -> str:
        return self._incoming.people[work.people[0]].login

    def load(self, work: Sequence[Work], *, with_marks: bool) -> int:
        """Import the plan, the people and this much work. Returns the cohort's id."""
        site = self._stage.tool.site
        with site.database.read() as db:
            cohort = db.get_one(Cohort, self._stage.cohort_id)
            record = drafts.new_import(db, cohort, ImportKind.COURSE, "Demo", self._name)
        marks = self._incoming.marks if with_marks else {}
        part = replace(self._incoming, marks=marks, read_work=lambda progress: list(work))
        return drafts.import_now(site, record, part, ImportOptions(add_unmatched=True)).cohort_id


def seed(stage: RunningDemo, script: Script) -> None:
    """Bring in everything at once. The workers then measure, mark and train."""
    term = TermContents(stage, script.this_term)
    term.load(term.work, with_marks=True)
    if script.past_term:
        past = TermContents(stage, script.past_term, PAST_TERM)
        past.load(past.work, with_marks=True)
    add_activities(stage, script.labs)
    if script.labs:
        with stage.tool.site.database.write() as db:
            share_latest_lab(db, db.get_one(Cohort, stage.cohort_id))
            midterm = add_midterm(db, db.get_one(Cohort, stage.cohort_id))
        _add_activity(stage, midterm, is_graded=True)


def _add_activity(stage: RunningDemo, assignment: Assignment, *, is_graded: bool) -> None:
    """The teacher opens it once, which is how the tool learns of it and of its column."""
    maximum, custom = assignment.maximum if is_graded else None, resource_links.parameters(assignment)
    link = stage.lms.add_link(stage.dashboard.course, assignment.title, maximum, custom)
    stage.launch(stage.teacher, link).close()


def add_activities(stage: RunningDemo, labs: Sequence[Lab]) -> None:
    """Give each assignment an activity in the LMS, as deep linking would, and each lab its tests."""
    by_key, database = {lab.key: lab for lab in labs}, stage.tool.site.database
    ordered = select(Assignment).filter_by(cohort_id=stage.cohort_id).order_by(Assignment.position)
    with database.read() as db:
        assignments = db.scalars(ordered).all()
    for assignment in assignments:
        _add_activity(stage, assignment, is_graded=assignment.key in by_key)
    with database.write() as db:
        for assignment in db.scalars(ordered.where(Assignment.key.in_(by_key))).all():
            for exercise, sample in zip(assignment.exercises, by_key[assignment.key].exercises, strict=True):
                exercise.statement = sample.statement
                exercise.criteria = sample.criteria.model_dump(mode="json")
            db.flush()
            evaluating.owe_unmarked(db, assignment)
