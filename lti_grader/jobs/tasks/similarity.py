"""Finding work that is alike."""

from lti_grader.db.outbox import Progress
from lti_grader.db.tables.courses import Course
from lti_grader.jobs.registry import Queue, task
from lti_grader.services import changes
from lti_grader.services.similarity import comparing
from lti_grader.services.site import Site


@task(changes.COMPARE, Queue.SLOW, about=Course)
def compare_work(site: Site, course_id: int, progress: Progress) -> None:
    comparing.compare_course(site, course_id, progress)
