"""Marking attempts, checking references and refreshing marks."""

from datetime import timedelta

from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt
from lti_grader.jobs.registry import Lane, Queue, task
from lti_grader.services.assignments import authoring, deletion, evaluating, marks

task(evaluating.MARK, Queue.MARKING, about=Attempt, lane=Lane.HAND_INS)(evaluating.mark_in_turn)
task(evaluating.MARK_SLOW, Queue.MARKING, about=Attempt)(evaluating.mark)
task(evaluating.SWEEP, Queue.QUICK, every=timedelta(minutes=15))(evaluating.sweep)
task(authoring.CHECK, Queue.MARKING, about=Exercise, lane=Lane.HAND_INS)(authoring.check_references)
task(marks.REFRESH, Queue.QUICK, about=Assignment)(marks.refresh_class)
task(deletion.FORGET_COLUMNS, Queue.QUICK, every=timedelta(hours=1))(deletion.forget_cleared_columns)
