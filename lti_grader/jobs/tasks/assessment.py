"""Measuring, training and assessing."""

from lti_grader.jobs.registry import Queue, task
from lti_grader.services import changes, measurements

task(changes.MEASURE, Queue.QUICK)(measurements.measure_waiting)
