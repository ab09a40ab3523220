"""Previewing regrades."""

from lti_grader.db.tables.assignments import Exercise
from lti_grader.jobs.registry import Queue, task
from lti_grader.services.assignments.reviewing import regrades

task(regrades.PREVIEW, Queue.MARKING, about=Exercise)(regrades.judge_some)
