"""SQLite plans without statistics, so a plan that is slow for a large class shows in a small one."""

import re

from sqlalchemy import event

from lti_grader.jobs.runner import run_owed
from lti_grader.services import changes
from tests.support.term import Term


def steps_of(site, *kinds):
    """Run these jobs, and return each step of their queries' plans."""
    steps = []

    @event.listens_for(site.database.engine, "before_cursor_execute")
    def explain(_connection, cursor, statement, parameters, _context, many):
        if statement.startswith(("SELECT", "WITH")) and not many:
            plan = cursor.connection.execute(f"EXPLAIN QUERY PLAN {statement}", parameters)
            steps.extend(row[3] for row in plan)

    run_owed(site, *kinds)
    event.remove(site.database.engine, "before_cursor_execute", explain)
    return steps


def test_one_upload_walks_nobody_elses_work(site, classroom):
    term = Term(classroom)
    run_owed(site)
    classroom.hand_in(term.students[0], term.exercises[0], "print(1)\n")
    steps = steps_of(site, changes.MEASURE, changes.ASSESS_STUDENTS)
    assert any("files" in step for step in steps)
    everyones = re.compile(r"SCAN (attempts|credits|files)|SEARCH attempts .*\(exercise_id=\?\)")
    assert list(filter(everyones.match, steps)) == []


def test_counting_errors_reaches_files_through_their_attempts(site, classroom):
    Term(classroom)
    with site.database.write() as db:
        changes.class_changed(db, classroom.cohort)
    (step,) = [step for step in steps_of(site, changes.TALLY) if " files " in step]
    assert "(attempt_id=?)" in step
