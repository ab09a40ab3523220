"""Marking attempts, checking references and refreshing marks."""

from lti_grader.jobs.registry import Queue, task
from lti_grader.services.marking import attempts, authoring, marks

task(attempts.MARK, Queue.MARKING)(attempts.mark_in_turn)
task(attempts.MARK_SLOW, Queue.MARKING)(attempts.mark)
task(authoring.CHECK, Queue.MARKING)(authoring.check_references)
task(marks.REFRESH, Queue.QUICK)(marks.refresh_class)
