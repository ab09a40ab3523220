"""Delivering grades."""

from datetime import timedelta

from lti_grader.db.tables.courses import Course
from lti_grader.jobs.registry import Lane, Queue, task
from lti_grader.services.gradebook import postings
from lti_grader.services.gradebook.delivery import job

task(postings.DELIVER, Queue.PLATFORM, about=Course, lane=Lane.DELIVERY)(job.deliver)
task(job.SWEEP, Queue.QUICK, every=timedelta(minutes=1))(job.sweep)
