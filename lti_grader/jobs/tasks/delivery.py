"""Delivering grades."""

from datetime import timedelta

from lti_grader.jobs.registry import Queue, task
from lti_grader.services import gradebook
from lti_grader.services.delivery import rounds

task(gradebook.DELIVER, Queue.PLATFORM)(rounds.deliver)
task(rounds.SWEEP, Queue.QUICK, every=timedelta(minutes=1))(rounds.sweep)
