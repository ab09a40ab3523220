"""Handing in when an exam's time ends, and recording its marks."""

from lti_grader.db.tables.assignments import Assignment
from lti_grader.jobs.registry import Queue, task
from lti_grader.services import changes
from lti_grader.services.exams import recording, taking

task(taking.COLLECT, Queue.QUICK, about=Assignment)(taking.collect)
task(changes.RECORD_EXAM, Queue.QUICK, about=Assignment)(recording.record)
