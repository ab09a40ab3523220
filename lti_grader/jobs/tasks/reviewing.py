"""Previewing regrades."""

from lti_grader.jobs.registry import Queue, task
from lti_grader.services.reviewing import regrades

task(regrades.PREVIEW, Queue.MARKING)(regrades.judge_some)
