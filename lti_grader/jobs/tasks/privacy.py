"""Keeping data no longer than each course allows."""

from datetime import timedelta

from lti_grader.jobs.registry import Queue, task
from lti_grader.services.privacy import erasure

task(erasure.ENFORCE_RETENTION, Queue.SLOW, every=timedelta(hours=6))(erasure.enforce_retention)
