"""Imports."""

from datetime import timedelta

from lti_grader.db.tables.courses import Cohort
from lti_grader.db.tables.imports import Import
from lti_grader.jobs.registry import Queue, task
from lti_grader.services.imports import api_connections, drafts, pulling

task(drafts.IMPORT, Queue.SLOW, about=Import)(drafts.run_import)
task(drafts.DROP_DRAFTS, Queue.SLOW, every=timedelta(hours=6))(drafts.drop_old_drafts)
task(api_connections.PULL, Queue.SLOW, about=Cohort)(pulling.pull)
