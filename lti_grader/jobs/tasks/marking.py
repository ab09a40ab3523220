"""Marking attempts, checking references and refreshing marks."""

from datetime import timedelta

from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt
from lti_grader.jobs.registry import Queue, task
from lti_grader.services.marking import attempts, authoring, deletion, marks

task(attempts.MARK, Queue.MARKING, about=Attempt)(attempts.mark_in_turn)
task(attempts.MARK_SLOW, Queue.MARKING, about=Attempt)(attempts.mark)
task(attempts.SWEEP, Queue.QUICK, every=timedelta(minutes=15))(attempts.sweep)
task(authoring.CHECK, Queue.MARKING, about=Exercise)(authoring.check_references)
task(marks.REFRESH, Queue.QUICK, about=Assignment)(marks.refresh_class)
task(deletion.FORGET_COLUMNS, Queue.QUICK, every=timedelta(hours=1))(deletion.forget_cleared_columns)
