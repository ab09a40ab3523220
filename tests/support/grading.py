"""Changing an exercise's criteria, and reading which work the assessment counts."""

from lti_grader.db.tables.assignments import Exercise
from lti_grader.db.tables.courses import Cohort
from lti_grader.jobs.runner import run_owed
from lti_grader.services.assignments import authoring, evaluating, marks
from lti_grader.services.assignments.reviewing import regrades
from lti_grader.services.forecasting.cohort_records import CohortRecords


def settle(site):
    """Run the jobs that lead from an upload or an edit to a mark and its evidence."""
    run_owed(site, *evaluating.KINDS, authoring.CHECK, marks.REFRESH, regrades.PREVIEW, "measure")


def put_into_effect(classroom, exercise, **changed):
    """Edit the criteria and, where there is work, preview and apply the regrade."""
    site = classroom.site
    with site.database.write() as db:
        authoring.edit(db, db.get_one(Exercise, exercise.id), classroom.teacher, **changed)
    settle(site)
    with site.database.write() as db:
        if db.get_one(Exercise, exercise.id).draft is None:
            return
        regrades.start_preview(db, db.get_one(Exercise, exercise.id))
    settle(site)
    with site.database.write() as db:
        stored = db.get_one(Exercise, exercise.id)
        regrades.apply(db, stored, classroom.teacher, regrades.digest(stored))
    settle(site)


def counted_work(classroom, member):
    """By exercise key, the record of the attempt that the assessment counts."""
    settle(classroom.site)
    with classroom.site.database.read() as db:
        work = CohortRecords(db, db.get_one(Cohort, classroom.cohort.id), [member.id]).course.work
    in_order = sorted(work, key=lambda one: one.submitted_at or one.existed_by)
    return {one.exercise: one for one in in_order if one.counts}
